import math
from collections import Counter

import pytest
import torch

from engine.decoding.beam import Search, beam_search
from engine.decoding.diversity import Hamming, Opening, SentenceAffect, WordAffect
from tests.engine.test_search import END, Table

# Lengths 3, 3, 7 and 9, so that the cosines can be worked on paper.
W2AV = torch.tensor([[2.0, 1, 2], [1, 2, 2], [2, 3, 6], [8, 4, 1]])


def test_hamming_charges_for_each_earlier_beam_that_took_the_token_at_this_step():
    costs = Hamming(0.5).costs([(0,), (2,)], [(2, 1), (0, 1), (1, 3)], 4)
    assert costs.tolist() == [[0, 1, 0, 0.5]] * 2


def test_opening_charges_for_the_first_token_alone():
    assert Opening().costs([()], [(1,), (3,)], 4).tolist() == [[0, 100, 0, 100]]
    assert Opening().costs([(2,)], [(1, 1)], 4) is None


def test_word_affect_sums_the_cosines_with_the_tokens_just_taken():
    [costs] = WordAffect(W2AV, 2).costs([(3,)], [(2, 0), (2, 1)], 4).tolist()
    worked = [1 + 8 / 9, 8 / 9 + 1, 19 / 21 + 20 / 21, 22 / 27 + 18 / 27]
    assert costs == pytest.approx([2 * each for each in worked])


def test_sentence_affect_sums_the_cosines_of_whole_beams():
    # The earlier Ψ are (3, 3, 4) and (10, 7, 7).
    costs = SentenceAffect(W2AV, 3).costs([(0,), (2,)], [(0, 1), (3, 2)], 4)
    # Ψ = (4, 2, 4), and then (10, 7, 7).
    assert costs[0, 0] == pytest.approx(3 * (34 / 6 / math.sqrt(34) + 82 / 6 / math.sqrt(198)))
    assert costs[1, 3] == pytest.approx(3 * (79 / math.sqrt(34 * 198) + 1))


@pytest.mark.parametrize("penalty", [WordAffect(W2AV), SentenceAffect(W2AV)])
def test_an_output_that_is_no_token_pays_the_most(penalty):
    [costs] = penalty.costs([(1,)], [(1, 0), (2, 3)], 6)
    assert costs[4] == costs[5] == costs.max()


def cosine(one, other):
    dot = sum(a * b for a, b in zip(one, other, strict=True))
    return dot / math.hypot(*one) / math.hypot(*other)


def by_the_slides(model, kind, table, weight, groups, width, length):
    """Every extension of every beam is scored, in plain Python."""

    def psi(tokens):
        return [sum(table[token][axis] for token in tokens) for axis in range(3)]

    alike = {
        "hamming": lambda y, other: y[-1] == other[-1],
        "word": lambda y, other: cosine(table[y[-1]], table[other[-1]]),
        "sentence": lambda y, other: cosine(psi(y), psi(other)),
    }[kind]
    logs = model.table.log_softmax(1).tolist()
    beams = [[()] for _ in range(groups)]
    for _ in range(length):
        for g in range(groups):
            merits = {
                y: sum(logs[a][b] for a, b in zip((END, *y), y, strict=False))
                - weight * sum(alike(y, other) for group in beams[:g] for other in group)
                for y in ((*beam, token) for beam in beams[g] for token in range(1, len(table)))
            }
            beams[g] = sorted(merits, key=merits.get, reverse=True)[:width]
    return Counter((g, tokens) for g, group in enumerate(beams) for tokens in group)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["hamming", "word", "sentence"])
def test_the_search_agrees_with_the_slides_worked_exhaustively(kind, seed):
    model = Table(seed, size=40, prompts=2)
    table = 1 + 8 * torch.rand(40, 3, generator=torch.Generator().manual_seed(seed))
    penalty = {
        "hamming": Hamming(1.5),
        "word": WordAffect(table, 20),
        "sentence": SentenceAffect(table, 40),
    }[kind]
    search = Search(3, 2, min_tokens=4, max_tokens=4, no_repeat=0, penalties=(penalty,))
    expected = by_the_slides(model, kind, table.tolist(), penalty.weight, 3, 2, 4)
    for beams in beam_search(model, END, search):
        assert Counter((beam.group, beam.tokens) for beam in beams) == expected
        for beam in beams:
            assert beam.log_probability == pytest.approx(
                model.log_probability(beam.tokens), abs=1e-4
            )


@pytest.mark.parametrize("kind", [WordAffect, SentenceAffect])
def test_a_penalty_promotes_the_least_likely_token_of_all(kind):
    model, table = Table(0, size=500), torch.tensor([[5.0, 1, 5]] * 500)
    model.table[:] = torch.linspace(0, -2, 500)
    table[499] = torch.tensor([1.0, 9, 1])
    search = Search(2, min_tokens=1, max_tokens=1, penalties=(kind(table, 4),))
    assert [beam.tokens for beam in beam_search(model, END, search)[0]] == [(1,), (499,)]


def test_penalties_add_up():
    def found(*penalties):
        return beam_search(Table(1, size=30), END, Search(max_tokens=8, penalties=penalties))

    assert found(Hamming(1), Hamming(2)) == found(Hamming(3)) != found(Hamming(1))
    assert len({beam.tokens for beam in found()[0]}) == 1


@pytest.mark.parametrize("kind", [WordAffect, SentenceAffect])
def test_a_bound_holds_back_a_token_that_is_too_unlikely(kind):
    model, table = Table(0, size=500), torch.tensor([[5.0, 1, 5]] * 500)
    model.table[:] = torch.linspace(0, -4, 500)
    table[[200, 499]] = torch.tensor([[3.0, 6, 3], [1.0, 9, 1]])

    def second(*bound):
        search = Search(2, min_tokens=1, max_tokens=1, penalties=(kind(table, 100, *bound),))
        return beam_search(model, END, search)[0][1].tokens

    assert (second(), second(2), second(1)) == ((499,), (200,), (1,))
