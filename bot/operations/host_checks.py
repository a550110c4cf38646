"""The doctor's look at the models, and at whether this machine has room for them."""

import hashlib
import json
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import psutil
from huggingface_hub import constants, try_to_load_from_cache

from bot import storage
from bot.errors import UserError
from bot.operations.storage_checks import nearest_existing
from bot.platforms.checkup import Finding
from bot.settings import Settings
from db import inspection, schema, versions
from db.errors import SetupError, UnavailableError
from engine.decoding.methods import NEED_NORMS
from engine.errors import EngineError
from engine.models.catalog import SHIPPED, SIZES, default_size, model_folder

_GB = 1e9
# The standard backbone, the encoder, and the quantised copies made of them, rounded up.
_ROOM_FOR_MODELS = 7 * _GB
_LEAST_ROOM = 0.1 * _GB


def _folders(settings: Settings) -> dict[str, Path]:
    replies = model_folder(settings.chosen_model)
    return {"reply model": replies, **{name: SHIPPED / name for name in ("classifier", "judge")}}


def _metadata(folder: Path) -> dict[str, Any]:
    """Not through the engine, which would load torch on a machine that may lack the memory."""
    try:
        return json.loads((folder / "model.json").read_bytes())
    except (OSError, ValueError):
        raise EngineError(f"{folder} holds no readable model.json. Check EEM_MODEL.") from None


def _backbone(folder: Path) -> str:
    metadata = _metadata(folder)
    if backbone := metadata.get("design", metadata).get("backbone"):
        return backbone
    raise EngineError(f"{folder} is no folder of adapters. Check EEM_MODEL.")


def _is_here(backbone: str) -> bool:
    if Path(backbone).is_dir():
        return True
    try:
        config = try_to_load_from_cache(backbone, "config.json")
    except ValueError:
        raise EngineError(f"The backbone's folder {backbone} is gone. Put it back.") from None
    return isinstance(config, str) and any(Path(config).parent.glob("model*.safetensors"))


def _to_download(settings: Settings) -> list[str]:
    return sorted(b for b in set(map(_backbone, _folders(settings).values())) if not _is_here(b))


def _of_weights(name: str, folder: Path) -> Finding:
    backbone, version = _backbone(folder), _metadata(folder).get("version", "")
    digests = (hashlib.sha256(f.read_bytes()).hexdigest() for f in folder.glob("*.safetensors"))
    # A version is the start of its weights' hash.
    if not any(digest.startswith(version) for digest in digests):
        fix = "Install EEM again." if folder.parent == SHIPPED else "Copy or train them again."
        return Finding("problem", f"The weights in {folder} are missing or damaged.", fix)
    return Finding("ok", f"The {name} is whole: adapters {version} on {backbone}.")


async def models(settings: Settings) -> AsyncIterator[Finding]:
    for name, folder in _folders(settings).items():
        yield _of_weights(name, folder)
    for backbone in _to_download(settings):
        yield Finding(
            "problem" if constants.HF_HUB_OFFLINE else "note",
            f"{backbone} is not downloaded yet.",
            "With a connection to the Hugging Face hub, `eem reply hello` fetches it.",
        )
    if settings.search in NEED_NORMS:
        yield Finding("ok", f"The word norms are at {settings.search_method.norms_file()}.")


async def version(settings: Settings) -> AsyncIterator[Finding]:
    url = storage.url(settings)
    try:
        base = _metadata(model_folder(settings.chosen_model)).get("version")
        if await inspection.revision(url) != schema.revisions()[0]:
            return  # Opening it would migrate it.
        unrotated = settings.model_copy(update={"previous_secret_key": None})
        async with (
            storage.open_database(unrotated) as opened,
            opened.transaction(read_only=True) as tx,
        ):
            active = await versions.active(tx)
    except (EngineError, SetupError, UnavailableError, UserError):  # Another check has said why.
        return
    if active is None:
        yield Finding("ok", "No retrained version is active, so the base model answers.")
    elif active.base != base:
        text = f"{active.name} was built on other adapters, so the base model answers."
        yield Finding("note", text, "Run `eem retrain`, or wait for the nightly one.")
    elif active.withdrawn:
        text = f"{active.name} answers, and holds data that a member has withdrawn."
        yield Finding("note", text, "Run `eem retrain`, or wait for the nightly one.")
    else:
        yield Finding("ok", f"{active.name} answers.")


async def memory(settings: Settings) -> AsyncIterator[Finding]:
    size = (settings.chosen_model or default_size()).lower()
    here = psutil.virtual_memory()
    have = f"{here.available / _GB:.1f} of {here.total / _GB:.1f} GB are free"
    if size not in SIZES:
        yield Finding("ok", f"{have}. What your own model needs is not known.")
        return
    needed = SIZES[size].gigabytes
    text = f"{have}, and `{size}` needs {needed:g} GB to serve and retrain."
    # `default_size` also knows a container's limit.
    if here.total >= needed * _GB and size in ("small", default_size()):
        yield Finding("ok", text)
        return
    lighter = "Set EEM_MODEL_SIZE=small" if size != "small" else "Set EEM_RETRAIN_NIGHTLY=false"
    fix = f"{lighter}, or give the machine or container more memory."
    yield Finding("problem" if settings.retrain_nightly else "note", text, fix)


async def disk(settings: Settings) -> AsyncIterator[Finding]:
    file = inspection.file_of(storage.url(settings))
    size = file.stat().st_size if file and file.is_file() else 0
    free = _free(file or settings.data_dir)
    text = f"{free / _GB:.1f} GB are free for data; the database takes {size / _GB:.1f} GB there."
    if free < _LEAST_ROOM:
        yield Finding("problem", text, "Free some, or the bot cannot record messages.")
    elif free < 3 * size:
        yield Finding("note", text, "Free some: a restore needs three times the database's size.")
    else:
        yield Finding("ok", text)
    try:
        downloads = _to_download(settings)
    except EngineError:  # The models' check has said why.
        return
    if downloads and (room := _free(Path(constants.HF_HUB_CACHE))) < _ROOM_FOR_MODELS:
        text = f"{room / _GB:.1f} GB are free for models, of up to {_ROOM_FOR_MODELS / _GB:g} GB."
        yield Finding("note", text, "Free some, or point HF_HOME at another disk.")


def _free(path: Path) -> int:
    return shutil.disk_usage(nearest_existing(path)).free
