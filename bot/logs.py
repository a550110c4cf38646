"""Logging that keeps members' words and the operator's secrets out."""

import copy
import logging
import traceback
from collections.abc import Iterable
from typing import Any

_OURS = ("bot", "db", "engine")


def describe(error: BaseException | None) -> str:
    """A traceback without the exceptions' messages, which can quote what a member wrote."""
    parts: list[str] = []
    while error is not None and len(parts) < 5:
        kind = f"{type(error).__module__}.{type(error).__qualname__}"
        parts.append("".join(traceback.format_tb(error.__traceback__)) + kind)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\nwhich led to\n".join(reversed(parts))


class PrivateFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        # A mistyped one of a few letters is no secret, and would blot out ordinary words.
        secrets = [secret for secret in secrets if len(secret) >= 8]
        # A Telegram token also turns up in URLs with its colon escaped.
        self._secrets = [form for s in secrets for form in (s, s.replace(":", "%3A"))]

    def formatException(self, ei: Any) -> str:
        return describe(ei[1])

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None
        if record.name.partition(".")[0] not in _OURS:
            # A library may quote a whole update, so only its own wording and numbers are kept.
            args = record.args if isinstance(record.args, tuple) else (None,)
            wording = str(record.msg).partition("\n")[0]
            try:
                wording %= tuple(a if isinstance(a, int | float) else "…" for a in args)
            except (TypeError, ValueError):
                wording = wording.partition("%")[0]
            record.msg, record.args = f"{record.name}: {wording}", None
        line = super().format(record)
        for secret in self._secrets:
            line = line.replace(secret, "[secret]")
        return line


def configure(level: str, secrets: Iterable[str]) -> None:
    # A line that cannot be written, as on a full disk, would be printed with all it quotes.
    logging.raiseExceptions = False
    handler = logging.StreamHandler()
    handler.setFormatter(PrivateFormatter(secrets))
    # Below WARNING, libraries log payloads and URLs with tokens.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level)
