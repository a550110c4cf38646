"""Downloads and checks a publication, and saves it in the layout that `--data` expects."""

import codecs
import csv
import gzip
import hashlib
import json
import logging
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeGuard

from engine.corpora.locking import changing
from engine.corpora.publishers import Dialogues, Download, Lexicon
from engine.drafts import draft_of
from engine.errors import EngineError
from engine.extras import research_extra

with research_extra():
    import pooch

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)  # It has a handler of its own.

_MISREADINGS = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, csv.Error, EOFError),
    *(LookupError, ValueError, TypeError, AttributeError),
)


def fetch(name: str, publication: Dialogues | Lexicon, data: Path, copy: str | None) -> list[Path]:
    """`copy` is a file, or a folder or address with the publisher's files, to use in its place."""
    downloads = data / "downloads" / name
    with changing(data):
        files = [_obtain(download, downloads, copy) for download in publication.downloads]
        if len(set(files)) < len(files):
            names = ", ".join(download.name for download in publication.downloads)
            raise EngineError(f"{name} is several files. Give the folder that holds {names}.")
        try:
            if isinstance(publication, Lexicon):
                contents = {f"affect/lexicons/{publication.filename}": _csv(publication, files[0])}
            else:
                contents = dict(_splits(name, publication, files))
        except _MISREADINGS as error:
            # Such as a network's login page, which must not be taken for the file next time.
            for download in () if _is_local(copy) else publication.downloads:
                (downloads / download.name).unlink(missing_ok=True)
            where = copy or publication.downloads[0].url
            raise EngineError(f"{where} is not {name} as published ({error}).") from error
        return [_save(data / path, content) for path, content in contents.items()]


def _is_local(copy: str | None) -> TypeGuard[str]:
    return bool(copy and not re.match("https?://", copy))


def _obtain(download: Download, folder: Path, copy: str | None) -> Path:
    if _is_local(copy):
        given = Path(copy).expanduser()
        path = given / download.name if given.is_dir() else given
        if not path.is_file():
            raise EngineError(f"There is no file {path}.")
        if download.sha256 not in (None, pooch.file_hash(str(path))):
            raise EngineError(f"{path} is not the published {download.name}: its SHA-256 differs.")
        return path
    url = f"{copy.rstrip('/')}/{download.name}" if copy else download.url
    log.info("Getting %s", url)
    downloader = pooch.HTTPDownloader(chunk_size=2**16)
    try:
        return Path(pooch.retrieve(url, download.sha256, download.name, folder, None, downloader))
    except (OSError, ValueError) as error:
        if not hasattr(error, "response"):  # Only the HTTP library's errors have one.
            if isinstance(error, OSError):
                raise
            raise EngineError(
                f"{url} does not have the expected SHA-256, {download.sha256}. "
                "The download was damaged, or the file has changed."
            ) from error
        status = getattr(error.response, "status_code", None)
        raise EngineError(
            f"Could not download {url} ({f'HTTP {status}' if status else type(error).__name__}). "
            "Try again, or get the file another way and give it with --from."
        ) from error


def _csv(lexicon: Lexicon, file: Path) -> bytes:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            candidates = [archive.read(n) for n in archive.namelist() if n.endswith(".csv")]
    else:
        candidates = [file.read_bytes()]
    for content in candidates:
        # Git and editors change the ends of lines, and nothing else.
        published = re.sub(rb"\r?\n", b"\r\n", content.removeprefix(codecs.BOM_UTF8))
        if hashlib.sha256(published).hexdigest() == lexicon.sha256:
            return published
    raise ValueError(f"{lexicon.filename} must have the SHA-256 {lexicon.sha256}")


def _splits(name: str, dialogues: Dialogues, files: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    if dialogues.members:
        contents = dict(_members(files[0], dialogues.members))
    else:
        contents = {d.name: f.read_bytes() for d, f in zip(dialogues.downloads, files, strict=True)}
    texts = {path: contents.pop(path).decode("utf-8-sig", "replace") for path in sorted(contents)}
    lines = defaultdict(list)
    for split, conversation in dialogues.read(texts):
        if conversation["turns"]:
            lines[split].append(f"{json.dumps(conversation)}\n")
    if not lines:
        raise ValueError("it holds no conversation")
    for split, own in lines.items():
        yield f"dialogues/{name}.{split}.jsonl.gz", gzip.compress("".join(own).encode(), 6, mtime=0)


def _members(file: Path, pattern: str) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked to disk, so an archive's paths reach no file."""
    with tarfile.open(file, "r:gz") as archive:
        for member in archive:
            wanted = member.isfile() and re.search(pattern, member.name)
            if wanted and (content := archive.extractfile(member)):
                yield member.name, content.read()


def _save(path: Path, content: bytes) -> Path:
    with draft_of(path) as draft:
        draft.write_bytes(content)
    return path
