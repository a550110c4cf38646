"""The replies that no model writes."""

from collections.abc import Sequence

from engine.messages import Reading
from engine.safety.rules import holds_phrase

HELPLINES = (
    "In the US or Canada, call or text 988. In the UK or Ireland, call Samaritans on 116 123. "
    "Elsewhere, findahelpline.com lists free lines."
)
EMPTY = "I didn't get any words there. What's on your mind?"
NO_LIFE = "I'm an AI, with no life of my own to tell about. I'd be glad to hear about yours."
OTHER_LANGUAGE = "Sorry, I only chat well in English. I'm glad to listen if you'd like to try it."

_FALLBACKS = {
    "negative": (
        "That's a lot to deal with, and I'm glad you told me. What's the hardest part?",
        "I'm sorry it's like this right now. Tell me more, if you'd like to.",
        "It makes sense that this is on your mind. I'm listening.",
    ),
    "neutral": (
        "I'm listening. Could you tell me a little more?",
        "I'm not sure I followed that. How would you put it another way?",
        "Go on, I'd like to understand.",
    ),
    "positive": (
        "Thanks for sharing that with me. Tell me more?",
        "I'd like to hear more about that.",
        "Go on, what stood out most?",
    ),
}


def referral(helplines: str | None) -> str:
    return (
        "I'm really glad you told me. Whether this is about you or someone you care about, it "
        "matters, and nobody should carry it alone. I'm an AI, so please talk to a person now: "
        f"someone you trust, or a helpline. {helplines or HELPLINES} "
        "If anyone is in danger right now, call your local emergency number."
    )


def fallback(reading: Reading, said: Sequence[str], blocked: Sequence[str]) -> str:
    """The plain reply for this mood that was said longest ago."""
    allowed = [
        text
        for text in _FALLBACKS[reading.label]
        if not any(holds_phrase(text, p) for p in blocked)
    ]
    last_said = {text: index for index, text in enumerate(said)}
    return min(allowed, key=lambda text: last_said.get(text, -1), default="…")
