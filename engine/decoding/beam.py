"""The one beam search: batched over prompts, in groups that are pushed apart for variety."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

import torch

Tokens = tuple[int, ...]
# Enough that a beam still has a next token after the rules have struck some out.
_SPARE_CHOICES = 6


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
    # What a beam pays to open with the same tokens as one of an earlier group.
    diversity: float = 100.0
    diverse_tokens: int = 1
    # No run of so many tokens comes twice in a reply. 0 allows any.
    no_repeat: int = 3
    # Stop a prompt's last beams once so many have ended. None waits for all.
    enough: int | None = None

    @property
    def room(self) -> int:
        return self.groups * self.width * self.max_tokens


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
    _users: dict[str, int] = field(default_factory=dict)

    def allow(self, tokens: Tokens, group: int) -> bool:
        if any(tokens[-len(run) :] == run for run in self.runs):
            return False
        used = (self._users.get(name, group) for name in self._just_said(tokens))
        return tokens not in self.openings and all(user == group for user in used)

    def note(self, beam: Beam) -> None:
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
    live = [(p, Beam(p, group)) for p in range(len(logits)) for group in range(search.groups)]
    while True:
        count = min(search.groups * search.width + _SPARE_CHOICES, logits.shape[1])
        scores, tokens = logits.log_softmax(-1).topk(count)
        choices = [
            list(zip(*row, strict=True))
            for row in zip(tokens.tolist(), scores.tolist(), strict=True)
        ]
        extended: list[tuple[int, Beam]] = []
        for prompt, beams in groupby(live, key=lambda each: each[1].prompt):
            extended += _advance(list(beams), choices, results[prompt], end, search, limits[prompt])
        if not extended:
            return [sorted(each, key=lambda b: -b.mean_log_probability) for each in results]
        logits = decoding.step([row for row, _ in extended], [b.tokens[-1] for _, b in extended])
        live = [(row, beam) for row, (_, beam) in enumerate(extended)]


def _advance(
    live: list[tuple[int, Beam]],
    choices: list[list[tuple[int, float]]],
    done: list[Beam],
    end: int,
    search: Search,
    limits: Limits,
) -> list[tuple[int, Beam]]:
    """One prompt's next beams, each with its parent's row. Those that stop move to `done`."""
    extended: list[tuple[int, Beam]] = []
    for group, beams in groupby(live, key=lambda each: each[1].group):
        taken = {b.tokens for _, b in extended if len(b.tokens) <= search.diverse_tokens}
        options = [
            (beam.log_probability + score, row, beam, token)
            for row, beam in beams
            for token, score in choices[row]
            if _allowed(beam.tokens, token, end, search)
            and limits.allow((*beam.tokens, token), group)
        ]
        options.sort(key=lambda o: search.diversity * ((*o[2].tokens, o[3]) in taken) - o[0])
        places = search.width - sum(b.group == group for b in done)
        for total, row, beam, token in options[:places]:
            if token == end:
                done.append(Beam(beam.prompt, group, beam.tokens, total, ended=True))
            elif len(beam.tokens) + 1 == search.max_tokens:
                done.append(Beam(beam.prompt, group, (*beam.tokens, token), total))
            else:
                extended.append((row, Beam(beam.prompt, group, (*beam.tokens, token), total)))
                limits.note(extended[-1][1])
    return [] if search.enough and len(done) >= search.enough else extended


def _allowed(tokens: Tokens, token: int, end: int, search: Search) -> bool:
    if token == end:
        return len(tokens) >= search.min_tokens
    longer, size = (*tokens, token), search.no_repeat
    return not size or all(
        longer[i : i + size] != longer[-size:] for i in range(len(longer) - size)
    )
