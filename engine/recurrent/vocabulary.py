"""Lower-case words and marks as numbers, and back to readable text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

UNKNOWN = 0
# Ends every turn, and is the decoder's first input.
END = 1
_SPECIAL = ("<unk>", "<end>")
# The paper's 20 words, with room for their marks.
LONGEST = 32
_TOKEN = re.compile(r"\w+(?:['-]\w+)*|\.\.\.|\S")
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,!?;:%)])|(?<=[($]) ")
_CAPITALS = re.compile(r"(?:^|(?<=[.!?] ))[a-z]|\b(?:i|ai)\b")


def split(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("’", "'"))


class Vocabulary:
    """It also has the members of a `ChatFormat` that the responder uses."""

    end = END

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def commonest(cls, texts: Iterable[str], size: int) -> Self:
        counts = Counter(word for text in texts for word in split(text))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls([*_SPECIAL, *ranked][:size])

    def __len__(self) -> int:
        return len(self.words)

    def turn(self, text: str) -> list[int]:
        """A turn as the model reads or writes it. One that is cut short has no end."""
        return [*(self._numbers.get(word, UNKNOWN) for word in split(text)), END][:LONGEST]

    def text(self, tokens: Sequence[int]) -> str:
        """In lower case, as the paper's corpus is."""
        words = (self.words[token] for token in tokens if token >= len(_SPECIAL))
        return _SPACE_BEFORE_MARK.sub("", " ".join(words))

    def prompt(self, turns: Sequence[str]) -> list[int]:
        """The paper's models read the last message alone."""
        return self.turn(turns[-1])

    def encode(self, text: str) -> list[int]:
        """An unknown word is a token a letter, which is how `is_foreign` knows a strange one."""
        spelt = (
            [self._numbers[w]] if w in self._numbers else [UNKNOWN] * len(w) for w in split(text)
        )
        return [token for tokens in spelt for token in tokens]

    def encode_within(self, phrase: str) -> tuple[int, ...]:
        return tuple(self.encode(phrase))

    def decode(self, tokens: Sequence[int]) -> str:
        """As a member should see it: with capitals, and with the stop that chat often omits."""
        text = _CAPITALS.sub(lambda found: found[0].upper(), self.text(tokens))
        return f"{text}." if text[-1:].isalnum() else text
