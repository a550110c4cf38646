"""What can be counted of the seminar's aims, message by message."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from statistics import fmean

from engine.affect.constants import ETA, VAD
from engine.affect.words import Norms
from engine.evaluation.statistics import Figure, mean
from engine.recurrent.results import Losses, diversity, exponential, token_shares
from engine.recurrent.vocabulary import split


class Measures:
    """Distances in VAD. Marks count as neutral words, as they do in the losses."""

    def __init__(self, norms: Norms) -> None:
        self._w2av = cache(norms.w2av)

    def content(self, reply: str) -> float:
        """What L_AC raises: the mean distance of a word from η."""
        return fmean(math.dist(vad, ETA) for vad in self._words(reply))

    def dissonance(self, one: str, other: str) -> float:
        """What L_DMIN lowers and L_DMAX raises: the distance between two texts' mean W2AV."""
        return math.dist(*(map(fmean, zip(*self._words(t), strict=True)) for t in (one, other)))

    def spread(self, replies: Sequence[str]) -> float:
        """The mean dissonance between two replies of a set."""
        return fmean([self.dissonance(*pair) for pair in combinations(replies, 2)] or [0])

    def _words(self, text: str) -> list[VAD]:
        return [self._w2av(word) for word in split(text)] or [ETA]


@dataclass(frozen=True)
class Answers:
    """One arm's answers to the test messages."""

    measures: Measures
    messages: Sequence[str]
    # Each message's replies, likeliest first.
    sets: Sequence[Sequence[str]]
    losses: Losses

    @property
    def replies(self) -> list[str]:
        return [replies[0] for replies in self.sets]

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """One for each message, so that two arms can be compared in pairs."""
        measures = self.measures
        return {
            "length": [len(split(reply)) for reply in self.replies],
            "content": list(map(measures.content, self.replies)),
            "dissonance": list(map(measures.dissonance, self.messages, self.replies)),
            "set_distinct_1": [diversity(replies)[0].value for replies in self.sets],
            "set_distinct_2": [diversity(replies)[1].value for replies in self.sets],
            "spread": list(map(measures.spread, self.sets)),
        }

    @cached_property
    def figures(self) -> dict[str, Figure]:
        figures = [
            exponential(mean("perplexity", token_shares(self.losses))),
            *diversity(self.replies),
            *(mean(name, values) for name, values in self.values.items()),
        ]
        return {figure.name: figure for figure in figures}
