"""The operator's files of messages, and of replies to them."""

import re
import unicodedata
from collections import defaultdict

from bot.errors import UserError
from bot.studies.files import File, read_table

_MESSAGE = {"message": ("message", "text", "u1")}
_REPLY = {"reply": ("reply", "response", "r1")}
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".jsonl", ".ndjson", ".json")
# A terminal's colours, and control characters other than spacing.
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f]")


def same(text: str) -> str:
    """One form for texts that a reader could not tell apart."""
    return " ".join(unicodedata.normalize("NFC", _UNSEEN.sub("", text)).split())


def read_messages(file: File) -> dict[str, str]:
    """Each distinct message, with where it stands."""
    if file.suffix in _TABLES:
        found = [(r.cells["message"], r.where) for r in read_table(file, _MESSAGE, ["message"])]
    else:
        found = [(line, f"{file.name}, line {n}") for n, line in enumerate(file.lines(), 1)]
    messages: dict[str, str] = {}
    for text, where in found:
        if text := same(text):
            messages.setdefault(text, where)
    if not messages:
        raise UserError(f"{file.name} holds no messages.")
    return messages


def read_replies(file: File) -> dict[str, str]:
    """The reply to each message."""
    replies: dict[str, str] = {}
    for message, reply, where in _pairs(file):
        if replies.setdefault(message, reply) != reply:
            raise UserError(
                f"{where} gives a second reply to one message. Keep one, or have them rated as "
                "a set (--scales diversity)."
            )
    return replies


def read_sets(file: File) -> dict[str, list[str]]:
    """Each message's replies, in the file's order. Repeats stay: they are a lack of diversity."""
    replies = defaultdict(list)
    for message, reply, _ in _pairs(file):
        replies[message].append(reply)
    return dict(replies)


def _pairs(file: File) -> list[tuple[str, str, str]]:
    """Each message with a reply, and where they stand."""
    pairs = []
    for row in read_table(file, _MESSAGE | _REPLY, ["message", "reply"]):
        if (message := same(row.cells["message"])) and (reply := same(row.cells["reply"])):
            pairs.append((message, reply, row.where))
    if not pairs:
        raise UserError(f"{file.name} holds no message with a reply.")
    return pairs
