"""The one beam search: batched over prompts, in groups that are pushed apart for variety."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

import torch

from engine.decoding.diversity import Opening, Penalty, Tokens

# Enough that a beam still has a next token after the rules have struck some out.
_SPARE_CHOICES = 6
# A token, its log-probability and its penalty.
_Choice = tuple[int, float, float]
# The group of a guided beam, which neither pushes the others nor is pushed.
GUIDED = -1


class Decoding(Protocol):
    """A model at work on a batch of prompts. It keeps whatever cache it needs."""

    def start(self) -> torch.Tensor:
        """The logits of each prompt's first token: (prompts, vocabulary)."""

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        """Extend those rows of the last result, which come in order of prompt, by a token each."""


@dataclass(frozen=True)
class Search:
    groups: int = 4
    # Beams in each group.
    width: int = 1
    min_tokens: int = 3
    max_tokens: int = 36
    # What pushes a group away from the earlier ones. With one group, this is plain beam search.
    penalties: tuple[Penalty, ...] = (Opening(),)
    # No run of so many tokens comes twice in a reply. 0 allows any.
    no_repeat: int = 3
    # Stop a prompt's last beams once so many have ended. None waits for all.
    enough: int | None = None

    @property
    def room(self) -> int:
        """The most tokens that one prompt's beams add together, a guided one included."""
        return (self.groups * self.width + 1) * self.max_tokens


@dataclass(frozen=True)
class Beam:
    prompt: int
    group: int
    tokens: Tokens = ()
    log_probability: float = 0.0
    ended: bool = False

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / (len(self.tokens) + self.ended)


@dataclass
class Limits:
    """What one prompt's beams may not say."""

    openings: Collection[Tokens] = ()
    # Each spelling of a phrase, with its name. Only the first group to use a phrase may.
    rationed: Mapping[Tokens, str] = field(default_factory=dict)
    # Runs of tokens that may come nowhere.
    runs: Collection[Tokens] = ()
    # Adds one beam, which takes its next token from those that this gives, if it gives any.
    guide: Callable[[Tokens], Collection[int]] | None = None
    _users: dict[str, int] = field(default_factory=dict)

    def allow(self, tokens: Tokens, group: int) -> bool:
        if any(tokens[-len(run) :] == run for run in self.runs):
            return False
        used = (self._users.get(name, group) for name in self._just_said(tokens))
        return tokens not in self.openings and all(group in (user, GUIDED) for user in used)

    def note(self, beam: Beam) -> None:
        if beam.group != GUIDED:
            self._users.update(dict.fromkeys(self._just_said(beam.tokens), beam.group))

    def _just_said(self, tokens: Tokens) -> list[str]:
        return [name for run, name in self.rationed.items() if tokens[-len(run) :] == run]


@torch.no_grad()
def beam_search(
    decoding: Decoding, end: int, search: Search, limits: Sequence[Limits] = ()
) -> list[list[Beam]]:
    """Each prompt's beams, likeliest first."""
    logits = decoding.start()
    limits = limits or [Limits() for _ in logits]
    results: list[list[Beam]] = [[] for _ in logits]
    live = [
        (prompt, Beam(prompt, group))
        for prompt, own in enumerate(limits)
        for group in (*range(search.groups), *([GUIDED] if own.guide else ()))
    ]
    while True:
        step = _Step(logits, search)
        extended: list[tuple[int, Beam]] = []
        for prompt, beams in groupby(live, key=lambda each: each[1].prompt):
            extended += _advance(list(beams), step, results[prompt], end, search, limits[prompt])
        if not extended:
            return [sorted(each, key=lambda b: -b.mean_log_probability) for each in results]
        logits = decoding.step([row for row, _ in extended], [b.tokens[-1] for _, b in extended])
        live = [(row, beam) for row, (_, beam) in enumerate(extended)]


class _Step:
    """The next token's log-probabilities, a row for each live beam."""

    def __init__(self, logits: torch.Tensor, search: Search) -> None:
        self._scores, self._penalties = logits.log_softmax(-1), search.penalties
        self._count = min(search.groups * search.width + _SPARE_CHOICES, logits.shape[1])
        self._likeliest = self._best(self._scores, None)

    def choices(self, beams: list[tuple[int, Beam]], earlier: list[Tokens]) -> list[list[_Choice]]:
        """Each beam's best next tokens. Penalties come first, so that any token may rise."""
        rows, own = [row for row, _ in beams], [beam.tokens for _, beam in beams]
        size = self._scores.shape[1]
        charges = (penalty.costs(own, earlier, size) for penalty in self._penalties if earlier)
        if costs := [each for each in charges if each is not None]:
            return self._best(self._scores[rows], torch.stack(costs).sum(0).to(self._scores))
        return [self._likeliest[row] for row in rows]

    def among(self, row: int, tokens: Collection[int]) -> list[_Choice]:
        return [(t, float(self._scores[row, t]), 0.0) for t in tokens] or self._likeliest[row]

    def _best(self, scores: torch.Tensor, costs: torch.Tensor | None) -> list[list[_Choice]]:
        tokens = (scores if costs is None else scores - costs).topk(self._count).indices
        paid = torch.zeros_like(tokens) if costs is None else costs.gather(1, tokens)
        columns = tokens.tolist(), scores.gather(1, tokens).tolist(), paid.tolist()
        return [list(zip(*row, strict=True)) for row in zip(*columns, strict=True)]


def _advance(
    live: list[tuple[int, Beam]],
    step: _Step,
    done: list[Beam],
    end: int,
    search: Search,
    limits: Limits,
) -> list[tuple[int, Beam]]:
    """One prompt's next beams, each with its parent's row. Those that stop move to `done`."""
    extended: list[tuple[int, Beam]] = []
    earlier: list[Tokens] = []
    for group, members in groupby(live, key=lambda each: each[1].group):
        beams = list(members)
        if limits.guide and group == GUIDED:
            offered = [step.among(row, limits.guide(beam.tokens)) for row, beam in beams]
            places = 1
        else:
            offered = step.choices(beams, earlier)
            places = search.width - sum(b.group == group for b in done)
        options = [
            (cost, beam.log_probability + score, row, beam, token)
            for (row, beam), choices in zip(beams, offered, strict=True)
            for token, score, cost in choices
            if _allowed(beam.tokens, token, end, search)
            and limits.allow((*beam.tokens, token), group)
        ]
        options.sort(key=lambda option: option[0] - option[1])
        # A penalty steers this step alone: a beam keeps its true log-probability.
        for _, total, row, beam, token in options[:places]:
            earlier.append((*beam.tokens, token))
            if token == end:
                done.append(Beam(beam.prompt, group, beam.tokens, total, ended=True))
            elif len(beam.tokens) + 1 == search.max_tokens:
                done.append(Beam(beam.prompt, group, (*beam.tokens, token), total))
            else:
                extended.append((row, Beam(beam.prompt, group, (*beam.tokens, token), total)))
                limits.note(extended[-1][1])
    if search.enough and sum(beam.group != GUIDED for beam in done) >= search.enough:
        return [(row, beam) for row, beam in extended if beam.group == GUIDED]
    return extended


def _allowed(tokens: Tokens, token: int, end: int, search: Search) -> bool:
    if token == end:
        return len(tokens) >= search.min_tokens
    longer, size = (*tokens, token), search.no_repeat
    return not size or all(
        longer[i : i + size] != longer[-size:] for i in range(len(longer) - size)
    )
