"""Sets of replies, and a model's candidates as such."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from bot.inference.models import Responder
from bot.studies.inputs import same
from engine.decoding.methods import Method
from engine.messages import Reply, Request

if TYPE_CHECKING:
    from engine import responder


def as_item(replies: Iterable[str]) -> str:
    """Sorted, so that the order says nothing of the arm and equal sets are rated once."""
    return "\n".join(sorted(replies))


class Drafter:
    """In a worker, in place of a responder. Its reply is every candidate, the likeliest first."""

    def __init__(self, load: Callable[[], Responder], method: Method) -> None:
        from engine.decoding.searches import searches

        self._model = model = cast("responder.Responder", load())
        self.description, self.read, self.adapt = model.description, model.read, model.adapt
        # Every beam is waited for, so that a set can be as large as the search is wide.
        self._search = replace(searches(method, model.generator)[0], enough=None)

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        readings = self.read([request.text for request in requests])
        requests = [replace(q, lam=q.lam_for(r)) for q, r in zip(requests, readings, strict=True)]
        drafts = self._model.drafts(requests, self._search)
        texts = ("\n".join(filter(None, (same(d.text) for d in own))) for own in drafts)
        return [
            Reply(text, "generated", request.lam, reading, "", "")
            for text, request, reading in zip(texts, requests, readings, strict=True)
        ]
