"""The paper's filters and normalisation (its section 4.1)."""

import html
import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from engine.corpora.triplets import Triplet
from engine.messages import CONTEXT_EXCHANGES

# Far past any turn worth learning from. It bounds the patterns' work.
_LONGEST_TURN = 10_000
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛′´", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff\xad", "")
)
_ENTITY = re.compile(r"&#?\w{1,10};")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\((?:https?:|/)(?:[^()]|\([^()]*\))*\)")
_WEB_HINT = re.compile(r"[<@/*~`^\\\x00-\x08\x0e-\x1f\x7f]|[wW]{3}\.")
_WEB_SYMBOLS = re.compile(
    r"\b(?:https?://|www\.)\S+"
    r"|</?[a-z][a-z0-9]*(?: [\w-]+=[^<>]*| ?/)?>"  # Tags, and marks such as <url>.
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w/])(?:@|/?u/)\w[\w-]+:?"
    r"|\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(
    r"(?<![\w*])\*+(?=\w)|(?<=[\w.!?])\*+(?![\w*])"  # Around words, not within one.
    r"|~~|(?<!\w)`|`(?!\w)|\\(?=\S)|(?<![\w^])\^+(?=[^\W_]{2})"
)
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.!?;:]+(?: |$))")
_REPEATED = re.compile(r"([!?,]|\.\.\.)(?:(?<=\.)\.+|\1+)")


class Dropped(StrEnum):
    """Why a triplet is not in the corpus."""

    too_long = "too_long"
    not_ascii = "not_ascii"
    empty = "empty"
    bot = "bot"
    weight = "weight"
    duplicate = "duplicate"


@dataclass(frozen=True)
class Filters:
    """The defaults are the paper's, which has no context."""

    max_words: int = 20
    ascii_only: bool = True
    lowercase: bool = True
    context_exchanges: int = CONTEXT_EXCHANGES


class Cleaner:
    def __init__(self, filters: Filters) -> None:
        self._filters = filters
        # A conversation's turn comes up to nine times in a row.
        self._turn = lru_cache(maxsize=64)(self._clean_turn)

    def turns(self, triplet: Triplet) -> tuple[str, ...] | Dropped:
        """The newest exchanges of the context that pass, then U1, R1 and U2."""
        turns = tuple(map(self._turn, (triplet.u1, triplet.r1, triplet.u2)))
        for turn in turns:
            if type(turn) is Dropped:
                return turn
        for end in range(len(triplet.context), 0, -2)[: self._filters.context_exchanges]:
            exchange = self._turn(triplet.context[end - 2]), self._turn(triplet.context[end - 1])
            if Dropped in map(type, exchange):
                break
            turns = exchange + turns
        return turns

    def _clean_turn(self, text: str) -> str | Dropped:
        if len(text) > _LONGEST_TURN:
            return Dropped.too_long
        text = normalise(text)
        if not text:
            return Dropped.empty
        if text.count(" ") >= self._filters.max_words:
            return Dropped.too_long
        if self._filters.ascii_only and not text.isascii():
            return Dropped.not_ascii
        return text.lower() if self._filters.lowercase else text


def normalise(text: str) -> str:
    """Without web symbols, with plain punctuation and single spaces."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if not text.isascii():
        # Half an emoji, left where a text was cut, cannot be stored.
        text = text.encode(errors="ignore").decode()
        text = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    if _WEB_HINT.search(text):
        text = _EMPHASIS.sub("", _WEB_SYMBOLS.sub(" ", _MARKDOWN_LINK.sub(r"\1", text)))
    return _REPEATED.sub(r"\1", _SPACE_BEFORE_STOP.sub("", " ".join(text.split())))
