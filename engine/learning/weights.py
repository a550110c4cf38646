"""Changing a loaded model's adapters. The backbone and the cached prompts stay as they are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from engine.messages import Adapters
from engine.models.adapters import LowRank
from engine.models.pretrained import PretrainedEEM
from engine.recurrent.model import RecurrentEEM


def serialise(model: PretrainedEEM) -> bytes:
    """In float16, as the shipped adapters are."""
    return save({name: t.half().cpu().contiguous() for name, t in model.state_dict().items()})


@contextmanager
def positive_side_only(model: PretrainedEEM) -> Iterator[None]:
    """No other rank gets a gradient, so what members like cannot change the replies at λ = 0."""
    kept = model.positive_ranks()
    with ExitStack() as hooks:
        for update in model.updates.values():
            if isinstance(update, LowRank):
                hooks.enter_context(update.down.register_hook(kept.mul))
                hooks.enter_context(update.up.register_hook(kept[:, None].mul))
            else:  # Affective words serve both sides.
                for parameter in update.parameters():
                    hooks.enter_context(parameter.register_hook(torch.zeros_like))
        yield


class AdapterSlot:
    def __init__(self, model: PretrainedEEM | RecurrentEEM) -> None:
        self._model = model
        self._base: Adapters | None = None

    def use(self, adapters: Adapters | None) -> str:
        """Returns the version now in use: the base's, if `adapters` do not fit it."""
        model = self._model
        if self._base is None:  # Copied at the first call, as many processes make none.
            exact = save({name: t.cpu().contiguous() for name, t in model.state_dict().items()})
            self._base = Adapters(model.version, model.version, exact)
        if not (adapters and adapters.base == self._base.version and self._load(adapters)):
            self._load(self._base)
        return model.version

    def _load(self, adapters: Adapters) -> bool:
        try:
            self._model.load_state_dict(load(adapters.weights))
        except (SafetensorError, RuntimeError):
            return False
        self._model.version = adapters.version
        return True
