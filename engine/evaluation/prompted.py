"""The baseline to beat: a reply model's backbone with its kind system prompt, and nothing else."""

from collections.abc import Sequence
from typing import Self

from engine.decoding.beam import Search
from engine.decoding.judge import Judge
from engine.emotion.classifier import Classifier
from engine.messages import Reply, Request
from engine.models.catalog import model_folder
from engine.models.pretrained import PretrainedEEM, read_design
from engine.responder import Responder

_GREEDY = Search(groups=1, max_tokens=96, no_repeat=0)


class Prompted(Responder):
    """Its replies pass no filter, so they are for raters only."""

    @classmethod
    def load(cls, model: str | None = None, helplines: str | None = None) -> Self:
        # New adapters change nothing.
        generator = PretrainedEEM(read_design(model_folder(model)))
        return cls(generator, Classifier.load(), Judge.load(), helplines)

    def reply(self, requests: Sequence[Request], *, choosing: bool = False) -> list[Reply]:
        readings = self.read([request.text for request in requests])
        backbone = self.generator.design.backbone
        return [
            Reply(draft.text, "generated", request.lam, reading, backbone, "prompted")
            for request, reading, [draft] in zip(
                requests, readings, self.drafts(requests, _GREEDY), strict=True
            )
        ]
