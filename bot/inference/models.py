"""What the bot needs of the engine, and how to load it. Torch is imported only on loading."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.decoding.methods import DEFAULT_METHOD, Method
from engine.learning.learner import Learner
from engine.messages import Adapters, Reading, Reply, Request


class Reader(Protocol):
    def read(self, texts: Sequence[str]) -> list[Reading]: ...


class Scorer(Protocol):
    def read_with_epa(self, texts: Sequence[str]) -> list[tuple[Reading, list[float]]]: ...


class Responder(Reader, Protocol):
    """`read` is called from a second thread, while the other methods run."""

    @property
    def description(self) -> str: ...

    def reply(self, requests: Sequence[Request]) -> list[Reply]: ...

    def adapt(self, changes: Sequence[Adapters | None]) -> list[str]: ...


class ResponderLoader(Protocol):
    """It is sent to the worker, so it must be importable by name."""

    def __call__(
        self, model: str | None, helplines: str | None, method: Method = DEFAULT_METHOD
    ) -> Responder: ...


def load_responder(
    model: str | None, helplines: str | None, method: Method = DEFAULT_METHOD
) -> Responder:
    from engine import responder

    loaded = responder.Responder.load(model, helplines)
    loaded.search_by(method)
    return loaded


def load_classifier() -> Reader:
    from engine.emotion.classifier import Classifier

    return Classifier.load()


def load_scorer() -> Scorer:
    from engine.affect.sentences import SentenceEPA

    return SentenceEPA.load()


@dataclass(frozen=True)
class Models:
    responder: ResponderLoader = load_responder
    classifier: Callable[[], Reader] = load_classifier
    scorer: Callable[[], Scorer] = load_scorer
    learner: Callable[[str | None], Learner] = Learner
