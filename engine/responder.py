"""From a member's message to the reply: score, draft at λ, filter, choose."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Self

from engine.act.personas import PERSONAS
from engine.affect.sentences import SentenceEPA
from engine.decoding.beam import GUIDED, Beam, Limits, Search, Tokens, beam_search
from engine.decoding.chooser import STOCK_PHRASES, Draft, leans_low, sendable, staleness
from engine.decoding.exploration import Pick, draw_move, pick
from engine.decoding.judge import Judge
from engine.decoding.methods import DEFAULT_METHOD, Method
from engine.decoding.searches import SEARCH, searches
from engine.decoding.steering import Judged, Steering
from engine.emotion.classifier import Classifier
from engine.errors import EngineError
from engine.language import is_foreign
from engine.learning.weights import AdapterSlot
from engine.messages import Adapters, Reading, Reply, ReplyKind, Request
from engine.models.catalog import SIZES, model_folder
from engine.models.pretrained import PretrainedEEM
from engine.recurrent.model import RecurrentEEM, load_replier
from engine.safety import fixed_replies
from engine.safety.rules import asks_after_the_bot

# More chats at once would be little faster, and each holds an attention cache.
_CHATS_AT_ONCE = 8
# A reply may not open with as many of the same tokens as one of the bot's recent ones.
_REPEATED_OPENING = 5
_RECENT_REPLIES = 8
_CLAUSE_START = re.compile(r"(?:[.!?]|, and) ([\w']+ [\w']+)")


class Responder:
    def __init__(
        self,
        generator: PretrainedEEM | RecurrentEEM,
        classifier: Classifier,
        judge: Judge,
        helplines: str | None = None,
    ) -> None:
        self.generator, self.classifier, self.judge = generator, classifier, judge
        self._referral = fixed_replies.referral(helplines)
        self._slot = AdapterSlot(generator)
        self._stock = {
            generator.format.encode_within(spelling): phrase
            for phrase in STOCK_PHRASES
            for spelling in (phrase, phrase.capitalize())
        }
        self.searches = searches(DEFAULT_METHOD, generator)
        self.dice = random.Random()

    @classmethod
    def load(cls, model: str | None = None, helplines: str | None = None) -> Self:
        """`model` is `standard`, `small`, a folder made by `eem train`, or None for what fits."""
        folder = model_folder(model)
        generator = load_replier(folder) or PretrainedEEM.load(folder)
        return cls(generator, Classifier.load(), Judge.load(), helplines)

    @property
    def retrainable(self) -> PretrainedEEM:
        if isinstance(self.generator, RecurrentEEM):
            raise EngineError(
                "A recurrent model has no adapters to retrain. Set EEM_RETRAIN_NIGHTLY=false."
            )
        return self.generator

    @property
    def description(self) -> str:
        backbone = self.generator.design.backbone
        size = next((name for name, size in SIZES.items() if size.backbone == backbone), "custom")
        return f"{size} ({backbone}, adapters {self.generator.version})"

    @cached_property
    def steering(self) -> Steering:
        """Made for the first request with a persona: its emoji head suits one classifier only."""
        return Steering(SentenceEPA(self.classifier))

    def adapt(self, changes: Sequence[Adapters | None]) -> list[str]:
        """Swap adapters; None is the base's. Returns the version in use after each change."""
        return [self._slot.use(adapters) for adapters in changes]

    def search_by(self, method: Method) -> None:
        self.searches = searches(method, self.generator)

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return self.classifier.read(texts)

    def reply(self, requests: Sequence[Request], *, choosing: bool = True) -> list[Reply]:
        """Without `choosing`, the likeliest draft is returned unchecked: for research only."""
        if any(not 0 <= request.lam <= 1 for request in requests):
            raise EngineError("λ must be from 0 to 1.")
        if any(request.persona not in (None, *PERSONAS) for request in requests):
            raise EngineError(f"A persona must be one of: {', '.join(PERSONAS)}.")
        return [
            reply
            for start in range(0, len(requests), _CHATS_AT_ONCE)
            for reply in self._reply_together(requests[start : start + _CHATS_AT_ONCE], choosing)
        ]

    def drafts(self, requests: Sequence[Request], search: Search = SEARCH) -> list[list[Draft]]:
        """Each request's candidates at its λ, likeliest first."""
        chat = self.generator.format
        prompts = [chat.prompt(request.turns) for request in requests]
        decoding = self.generator.decoding(prompts, [r.lam for r in requests], search.room)
        results = beam_search(decoding, chat.end, search, [self._limits(r) for r in requests])

        def draft(beam: Beam) -> Draft:
            text = chat.decode(beam.tokens)
            stale = staleness(text, requests[beam.prompt])
            return Draft(text, beam.mean_log_probability, beam.ended, stale, beam.group == GUIDED)

        return [[draft(beam) for beam in beams] for beams in results]

    def judged(self, requests: Sequence[Request], drafts: Sequence[list[Draft]]) -> list[Judged]:
        """Each request's drafts with the judge's verdicts, from one batch."""
        pairs = [(r.turns, d.text) for r, own in zip(requests, drafts, strict=True) for d in own]
        verdicts = iter(self.judge.verdicts(pairs))
        return [dict(zip(own, islice(verdicts, len(own)), strict=True)) for own in drafts]

    def _reply_together(self, requests: Sequence[Request], choosing: bool) -> list[Reply]:
        reader = self.steering if any(request.persona for request in requests) else self
        readings = reader.read([request.text for request in requests])
        lows = [leans_low(q, r) for q, r in zip(requests, readings, strict=True)]
        requests = [replace(q, lam=q.lam_for(r)) for q, r in zip(requests, readings, strict=True)]
        draws: dict[int, tuple[float, str | None]] = {}
        answers = [self._fixed(*each) for each in zip(requests, readings, strict=True)]
        for search in self.searches:
            if waiting := [index for index, answer in enumerate(answers) if answer is None]:
                asked = [requests[index] for index in waiting]
                drafts = self.drafts(asked, search)
                chosen: Sequence[Pick | None] = (
                    self._choose(asked, drafts, [lows[index] for index in waiting])
                    if choosing
                    else [Pick(each[0], 1.0) for each in drafts]
                )
                for index, picked in zip(waiting, chosen, strict=True):
                    if picked:
                        answers[index] = picked.draft.text, "generated"
                        draws[index] = picked.propensity, picked.rival
        model = self.generator.design.backbone, self.generator.version
        return [
            Reply(*(answers[i] or _fallback(q, reading)), q.lam, reading, *model, *draws.get(i, ()))
            for i, (q, reading) in enumerate(zip(requests, readings, strict=True))
        ]

    def _fixed(self, request: Request, reading: Reading) -> tuple[str, ReplyKind] | None:
        if reading.crisis:
            return self._referral, "crisis"
        if not request.text.strip():
            return fixed_replies.EMPTY, "fallback"
        if is_foreign(request.text, self.generator.format.encode):
            return fixed_replies.OTHER_LANGUAGE, "fallback"
        return None

    def _choose(
        self, requests: Sequence[Request], drafts: Sequence[list[Draft]], lows: Sequence[bool]
    ) -> list[Pick | None]:
        kept = [
            [draft for draft in own if sendable(draft, request, low)]
            for request, own, low in zip(requests, drafts, lows, strict=True)
        ]
        judged = self.judged(requests, kept)
        if any(request.persona for request in requests):
            judged = self.steering.steer(requests, judged)
        return [
            pick(list(own), list(own.values()), r.lam, r.explore, self.dice)
            for r, own in zip(requests, judged, strict=True)
        ]

    def _limits(self, request: Request) -> Limits:
        learns = request.explore and isinstance(self.generator, PretrainedEEM)
        move = draw_move(self.dice) if learns else None
        guide = partial(move.next_tokens, self.retrainable.format) if move else None
        return Limits(self._openings(request), self._stock, self._clauses(request), guide)

    def _openings(self, request: Request) -> set[Tokens]:
        encode = self.generator.format.encode
        recent = request.history[-_RECENT_REPLIES:]
        return {tuple(encode(exchange.reply)[:_REPEATED_OPENING]) for exchange in recent}

    def _clauses(self, request: Request) -> set[Tokens]:
        """How the later clauses of the last replies began: the model would copy them for ever."""
        return {
            self.generator.format.encode_within(spelling)
            for exchange in request.context
            for start in _CLAUSE_START.findall(exchange.reply)
            for spelling in (start[0].lower() + start[1:], start[0].upper() + start[1:])
        }


def _fallback(request: Request, reading: Reading) -> tuple[str, ReplyKind]:
    if asks_after_the_bot(request.text):
        return fixed_replies.NO_LIFE, "fallback"
    said = [exchange.reply for exchange in request.history]
    return fixed_replies.fallback(reading, said, request.blocked_phrases), "fallback"
