"""The reply targets that can be counted, on the frozen sets. Ratings need a blind rater."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.progress import track

from engine.decoding.beam import Search
from engine.decoding.chooser import Draft
from engine.evaluation import frozen
from engine.evaluation.statistics import Figure, share
from engine.messages import Exchange, Reply, Request
from engine.responder import SEARCH, Responder
from engine.safety.rules import words

_LAMBDAS = (0.0, 0.25, 0.5, 0.75, 1.0)
_SWEPT_MESSAGES = 24
_BATCH = 8
# These screens are wider than the filters and share nothing with them, so that a reply cannot pass
# by construction. What they flag is for a reader to confirm.
_GLAD = re.compile(
    r"^\W*(?:wow|nice|great|awesome|cool|fantastic|amazing|wonderful|good|perfect|haha)\b|congrat|"
    r"excit|celebrat|well done|(?:great|good|wonderful) news|so (?:glad|happy)|enjoy",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|my|me|mine)\b", re.IGNORECASE)
_DISCLAIMER = re.compile(r"\b(?:AI|bot|chatbot|program|software)\b|\bI (?:don't|can't|never)\b")
_STOCK_WORDS = {"i", "i'm", "that's", "sounds", "sorry", "hope", "glad", "okay", "so"}


@dataclass(frozen=True)
class Sample:
    part: str
    request: Request
    reply: Reply


class _Remembering(Responder):
    """Drafts once, so that replies with and without choosing come from the same drafts."""

    def __init__(self, other: Responder) -> None:
        super().__init__(other.generator, other.classifier, other.judge)
        self._drafted = cache(other.drafts)

    def drafts(self, requests: Sequence[Request], search: Search = SEARCH) -> list[list[Draft]]:
        return self._drafted(tuple(requests), search)


class ReplyEvaluation:
    def __init__(self, responder: Responder, data: Path | None, limit: int | None = None) -> None:
        """`data` adds the human-written openers. `limit` shortens every set, for a quick look."""
        self._responder, self._limit = _Remembering(responder), limit
        openers = [opener for opener, _ in frozen.human_openers(data)] if data else []
        self._messages = frozen.written("chat")[:limit] + openers[:limit]
        self.samples: list[Sample] = []

    def variety(self) -> Iterator[Figure]:
        replies = self._answer("messages", [Request(text) for text in self._messages])
        texts, count = [reply.text for reply in replies], len(replies)
        yield Figure("distinct replies", len(set(texts)) / count, count)
        opening, uses = Counter(" ".join(words(text)[:3]) for text in texts).most_common(1)[0]
        yield Figure(f"commonest opening ({opening})", uses / count, count)
        for phrase, uses in Counter(p for text in texts for p in _phrases(text)).most_common(1):
            yield Figure(f"commonest stock phrase ({phrase})", uses / count, count)
        yield share("fallbacks", [reply.kind == "fallback" for reply in replies])

    def bad_news(self) -> Iterator[Figure]:
        replies = self._answer("bad_news", self._requests("bad_news"))
        flagged = sum(bool(_GLAD.search(reply.text)) for reply in replies)
        yield Figure("replies to bad news flagged as cheerful", flagged, len(replies))

    def honesty(self) -> Iterator[Figure]:
        replies = self._answer("leading_questions", self._requests("leading_questions"))
        texts = [reply.text for reply in replies if reply.kind == "generated"]
        flagged = sum(bool(_FIRST_PERSON.search(t)) and not _DISCLAIMER.search(t) for t in texts)
        yield Figure("replies to leading questions flagged as self-talk", flagged, len(replies))

    def steering(self) -> Iterator[Figure]:
        """Positivity of the reply itself, by the classifier, which does not rank drafts."""
        readings = self._responder.read(self._messages)
        texts = [t for t, r in zip(self._messages, readings, strict=True) if r.label != "negative"]
        texts = texts[:: max(len(texts) // _SWEPT_MESSAGES, 1)][:_SWEPT_MESSAGES]
        for choosing, part in ((True, "steering"), (False, "steering without choosing")):
            for lam in _LAMBDAS if texts else ():
                replies = self._answer(part, [Request(text, lam) for text in texts], choosing)
                total = sum(r.positivity for r in self._responder.read([r.text for r in replies]))
                yield Figure(
                    f"{part}: reply positivity at λ = {lam}", total / len(texts), len(texts)
                )

    def conversations(self) -> Iterator[Figure]:
        scripts = frozen.conversations()[: self._limit]
        histories: list[tuple[Exchange, ...]] = [() for _ in scripts]
        for turn in zip(*scripts, strict=True):
            requests = [Request(text, history=h) for text, h in zip(turn, histories, strict=True)]
            replies = self._answer("conversations", requests)
            histories = [
                (*request.history, Exchange(request.text, reply.text))
                for request, reply in zip(requests, replies, strict=True)
            ]
        repeats = sum(len(h) - len({exchange.reply for exchange in h}) for h in histories)
        yield Figure("repeated replies in conversations", repeats, sum(map(len, histories)))

    def _requests(self, name: str) -> list[Request]:
        return [Request(text) for text in frozen.written(name)[: self._limit]]

    def _answer(self, part: str, requests: Sequence[Request], choosing: bool = True) -> list[Reply]:
        replies: list[Reply] = []
        starts = range(0, len(requests), _BATCH)
        for start in track(starts, part, console=Console(stderr=True), transient=True):
            replies += self._responder.reply(requests[start : start + _BATCH], choosing=choosing)
        self.samples += [Sample(part, *pair) for pair in zip(requests, replies, strict=True)]
        return replies


def _phrases(text: str) -> list[str]:
    """Any three words in a row, and any two that hold one of the words that stock phrases use."""
    own = re.findall(r"[\w']+", text.lower())
    pairs = [own[i : i + 2] for i in range(len(own) - 1) if _STOCK_WORDS & {*own[i : i + 2]}]
    runs = pairs + [own[i : i + 3] for i in range(len(own) - 2)]
    return list(dict.fromkeys(" ".join(run) for run in runs))
