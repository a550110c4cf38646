"""W2AV: a word's valence, arousal and dominance, from the norms of Warriner et al. (2013)."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import torch
from tokenizers import Tokenizer

from engine.affect.constants import ETA, VAD
from engine.errors import EngineError
from engine.extras import research_extra
from engine.tables import File, read_table

_SCALE = (1, 9)
_AXES = ("V.Mean.Sum", "A.Mean.Sum", "D.Mean.Sum")
_COLUMNS = {name: (name,) for name in ("Word", *_AXES)}
# How byte-level and SentencePiece vocabularies write the space before a word.
_SPACES = "Ġ▁"


class Norms:
    def __init__(self, ratings: Mapping[str, VAD]) -> None:
        with research_extra():
            from simplemma import Lemmatizer

        self._lemmatizer = Lemmatizer()
        # "Pepsi" serves for "pepsi", but "AIDS" does not displace "aids".
        self._ratings = {word.lower(): vad for word, vad in ratings.items()} | dict(ratings)
        self.version = hashlib.sha256(repr(sorted(ratings.items())).encode()).hexdigest()[:12]

    @classmethod
    def read(cls, path: Path) -> Self:
        ratings: dict[str, VAD] = {}
        for row in read_table(File.read(path), _COLUMNS, _COLUMNS):
            word, vad = row.cells["Word"], tuple(row.number(axis, *_SCALE) for axis in _AXES)
            if not word:
                raise EngineError(f"{row.where}: the word is blank.")
            if ratings.setdefault(word, vad) != vad:
                raise EngineError(f"{row.where}: {word[:40]!r} has other ratings further up.")
        if not ratings:
            raise EngineError(f"{path} holds no words.")
        return cls(ratings)

    def w2av(self, word: str) -> VAD:
        """A word that was rated itself keeps that rating: "stunning" is not "stun"."""
        if not word:
            return ETA
        forms = (word, word.lower(), self._lemmatizer.lemmatize(word.lower(), "en").lower())
        return next((self._ratings[form] for form in forms if form in self._ratings), ETA)

    def table(self, words: Iterable[str]) -> torch.Tensor:
        """(words, 3), for a vocabulary of whole words."""
        return torch.tensor([self.w2av(word) for word in words])

    def piece_table(self, tokenizer: Tokenizer) -> torch.Tensor:
        """(tokens, 3), for a backbone's vocabulary of word pieces."""
        pieces = map(tokenizer.id_to_token, range(tokenizer.get_vocab_size()))
        return self.table(_word_begun(piece or "") for piece in pieces)


def _word_begun(piece: str) -> str:
    """Nothing for a piece from inside a word: the "king" of "tal|king" is no king."""
    return piece.lstrip(_SPACES) if piece.startswith(tuple(_SPACES)) or piece.istitle() else ""
