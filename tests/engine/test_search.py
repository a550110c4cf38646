import itertools

import pytest
import torch

from engine.decoding.beam import Limits, Search, beam_search
from engine.models.pretrained import Design, PretrainedEEM

END = 0


class Table:
    """A model whose next token depends on the last one alone."""

    def __init__(self, seed, size=5, prompts=1):
        self.table = 2 * torch.randn(size, size, generator=torch.Generator().manual_seed(seed))
        self.prompts, self.rows_stepped = prompts, []

    def start(self):
        return self.table[[END] * self.prompts]

    def step(self, parents, tokens):
        self.rows_stepped.append(len(tokens))
        return self.table[list(tokens)]

    def log_probability(self, tokens):
        steps = itertools.pairwise([END, *tokens])
        return sum(self.table[a].log_softmax(0)[b].item() for a, b in steps)


@pytest.mark.parametrize("seed", range(10))
def test_a_wide_search_finds_the_likeliest_sequence(seed):
    model = Table(seed)
    [beams] = beam_search(model, END, Search(1, 64, min_tokens=3, max_tokens=3, no_repeat=0))
    best = max(itertools.product(range(1, 5), repeat=3), key=model.log_probability)
    assert beams[0].tokens == best
    assert beams[0].log_probability == pytest.approx(model.log_probability(best), abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_every_rule_holds(seed):
    search = Search(groups=3, width=2, min_tokens=4, max_tokens=12, no_repeat=2)
    model = Table(seed, size=14, prompts=2)
    favourite = beam_search(Table(seed, size=14), END, search)[0][0].tokens
    free, barred = beam_search(model, END, search, [Limits(), Limits({favourite[:2]})])
    assert free[0].tokens == favourite
    assert all(beam.tokens[:2] != favourite[:2] for beam in barred)
    for beam in free + barred:
        pairs = list(itertools.pairwise(beam.tokens))
        assert len(pairs) == len(set(pairs))
        assert 4 <= len(beam.tokens) <= 12
        assert beam.ended == (len(beam.tokens) < 12)
    for one, other in itertools.combinations(free, 2):
        assert one.group == other.group or one.tokens[0] != other.tokens[0]


@pytest.mark.parametrize("seed", range(5))
def test_one_group_alone_may_use_a_rationed_phrase(seed):
    model = Table(seed, size=14)
    model.table[:, 5] += 8
    model.table[5, 6] += 30

    def users(limits):
        [beams] = beam_search(model, END, Search(max_tokens=8), [limits])
        return sum((5, 6) in itertools.pairwise(beam.tokens) for beam in beams)

    assert users(Limits(runs={(5, 6)})) == 0
    assert users(Limits()) > 1 == users(Limits(rationed={(5, 6): "five six"}))


def test_finished_beams_cost_nothing_more():
    model = Table(3, size=8)
    [beams] = beam_search(model, END, Search(min_tokens=1, max_tokens=30))
    assert len({len(beam.tokens) for beam in beams}) > 1
    assert sum(model.rows_stepped) == sum(len(b.tokens) - (not b.ended) for b in beams)


def test_cached_batched_search_scores_as_training_does(tiny_llama):
    model = PretrainedEEM(Design(tiny_llama, "Be kind."), "float32")
    for update in model.updates.values():
        update.up.data.normal_(std=0.1)
    search, lams = Search(groups=2, width=2, min_tokens=6, max_tokens=6), [0.0, 1.0, 0.4]
    chats = [["hi"], ["hi", "Hello!", "my cat is ill"], ["hi", "Hello!", "my dog is well"]]
    prompts = [model.format.prompt(turns) for turns in chats]
    # The second pass starts from the first one's cached prompt.
    for _ in range(2):
        results = beam_search(model.decoding(prompts, lams, search.room), model.format.end, search)
        for prompt, lam, beams in zip(prompts, lams, results, strict=True):
            for beam in beams:
                losses = model.reply_losses([prompt], [[list(beam.tokens)]], torch.tensor([lam]))
                assert -losses[:-1].sum().item() == pytest.approx(beam.log_probability, abs=2e-3)
