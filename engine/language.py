"""Whether a message is in another language than English, which is all that the models speak."""

import re
from collections.abc import Callable, Sequence

# In log-likelihood. English chat slang ("kk i guess") seldom trails another language by more.
_MARGIN = 15


def is_foreign(text: str, encode: Callable[[str], Sequence[int]]) -> bool:
    """`encode` is an English model's tokenizer, which has most English words whole."""
    words = re.findall(r"[^\W\d_]+", text[:400].lower())
    too_short = len(words) < 3 and sum(len(word) for word in words if not word.isascii()) < 5
    if too_short or sum(len(encode(f"a {word}")) > 2 for word in words) <= len(words) / 2:
        return False
    # The identifier is large and slow to load, and most servers never get this far.
    import py3langid

    ranking = py3langid.rank(" ".join(words))
    return ranking[0][0] != "zxx" and ranking[0][1] - dict(ranking)["en"] > _MARGIN
