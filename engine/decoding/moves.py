"""Ways of answering that the model may never try by itself, and so could never learn to prefer."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from engine.decoding.diversity import Tokens
from engine.models.chat_format import ChatFormat

# "Oh no!" is no answer, so the first sentence runs to four words at least.
_FIRST_SENTENCE = re.compile(r"(?:\S+ ){3,}?\S*[.!?]")


@dataclass(frozen=True)
class Move:
    """The model takes the likeliest of the words that it is given, and writes the rest freely."""

    first_words: tuple[str, ...] = ()
    second_sentence_words: tuple[str, ...] = ()
    one_sentence: bool = False

    def next_tokens(self, chat: ChatFormat, tokens: Tokens) -> Collection[int]:
        """What may follow `tokens`. Empty for anything."""
        if not tokens:
            return {chat.encode(word)[0] for word in self.first_words}
        text = chat.decode(tokens)
        if not (sentence := _FIRST_SENTENCE.match(text)) or sentence.end() < len(text):
            return ()
        if self.one_sentence:
            return {chat.end}
        return {chat.encode_within(word)[0] for word in self.second_sentence_words}


MOVES = {
    "ask": Move(second_sentence_words=("How", "Did", "Are", "Is", "Which", "Would", "Where")),
    "address": Move(first_words=("You", "Your")),
    "be brief": Move(one_sentence=True),
    "suggest": Move(second_sentence_words=("Maybe", "Try", "Let")),
}
