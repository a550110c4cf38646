"""Changing a loaded model's adapters. The backbone and the cached prompts stay as they are."""

from safetensors import SafetensorError
from safetensors.torch import load, save

from engine.messages import Adapters
from engine.models.pretrained import PretrainedEEM
from engine.recurrent.model import RecurrentEEM


def serialise(model: PretrainedEEM) -> bytes:
    """In float16, as the shipped adapters are."""
    return save({name: t.half().cpu().contiguous() for name, t in model.state_dict().items()})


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
