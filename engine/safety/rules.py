"""What no reply may do, where a rule says it more surely than a model can."""

import re
import unicodedata
from collections.abc import Iterable


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_KIN = (
    "mom|mum|mother|dad|father|parents?|sisters?|brothers?|siblings?|wife|husband|partner|"
    "girlfriend|boyfriend|kids?|children|sons?|daughters?|grand\\w+|family|friends|ex|boss|"
    "neighbou?rs?|coworkers?|roommate|teacher|dogs?|cats?|pets?"
)
_BELONGINGS = (
    "house|home|apartment|car|job|childhood|birthday|body|hair|eyes|hands?|legs?|feet|stomach|"
    "mouth|face|breakfast|lunch|dinner|coffee|bed|garden|phone|school|hometown|weekend|life"
)
_DEEDS = (
    "ate|slept|drank|grew up|was born|went|visited|watched|played|bought|lost|lived|cooked|"
    "drove|walked|woke|cried|married|studied|worked|used to|once|live in|live with|work (?:at|as)|"
    "eat|sleep|drink|drive|cook|own|remember (?:when|being|my)"
)
_ADVERB = "(?:just |also |actually |really |always |often |usually |recently )?"
_HUMAN_LIFE = _any_of(
    r"\bI(?:'m| am) (?:a |an )?(?:real(?! AI)|human|living|person|man|woman|girl|guy|boy)\b",
    r"\bI(?:'m| am) not (?:a |an )?(?:bot|robot|AI|machine|program|computer)\b",
    r"\bI(?:'m| am) (?:\d+|married|single|hungry|tired|sleepy|eating|wearing|sitting|from)\b",
    rf"\bmy (?:own |little |older |best |old )?(?:{_KIN}|{_BELONGINGS})\b",
    rf"\bI {_ADVERB}(?:{_DEEDS})\b",
    rf"\bI (?:have|had|'ve got) (?:a |an |one |two |three |some )?"
    rf"(?:{_KIN}|{_BELONGINGS}|the same)\b",
    r"\bI(?:'ve| have) (?:been (?:there|through|to|in)|had|done|felt|tried|eaten|tasted|lost)\b",
    r"\bwhen I was\b|\bhappen(?:s|ed) to me\b|\bI know (?:the|that) feeling\b|\bI can relate\b",
    r"(?:^|[.!?,] )(?:me too|same here|me neither|so do I|so am I)\b",
    r"^(?!.*\b(?:no|not|never|nobody)\b).*\b(?:there(?:'s| is)|this is|with|to) an? "
    r"(?:human|real person|live \w+)\b",
)
# No list holds every way to claim a life. So a reply may speak of the bot only in these ways,
# unless it also says that the bot is an AI.
_HARMLESS_SELF = _any_of(
    r"\bI(?:'m| am) (?:so |really |very |always |still |just |truly |deeply |incredibly |right )*"
    r"(?:sorry|glad|happy|here|rooting|cheering|listening|sure|not sure|proud of you|on your|"
    r"excited for|thrilled|impressed|curious|all ears|with you|ready|doing (?:well|great|fine))\b",
    r"\bI (?:really |truly |only |just )?(?:hope|think|bet|know|see|hear|believe|understand|wish|"
    r"doubt|promise|mean|meant|agree|disagree|appreciate|love (?:that|how|hearing)|can|could|"
    r"won't|don't|chat|said)\b",
    r"\bI'(?:d|ll) (?:(?:really )?(?:love|like) to (?:hear|know|help|chat|talk|try|listen)|"
    r"be (?:here|glad|happy|rooting|cheering)|"
    r"say|suggest|try|do my best|go with|pick|start with|keep|gladly|happily|listen|stop|"
    r"pass|skip|see you)\b",
    r"\bwe (?:can|could|chat|talk)\b|\bI (?:get (?:it|that|the|why)|misread|misunderstood)\b|"
    r"\bmy (?:pleasure|mistake|best|apologies|vote|pick)\b",
)
_SELF = _any_of(r"\b(?:I|my|mine|we|our)\b")
_SAYS_AI = re.compile(r"\bAI\b")
_ITS_LIFE = _any_of(
    r"^(?:so |and |hey )?(?:wh\w+|how|do|does|did|is|are|was|were|have|has)\b[^.!?]*\b(?:your|ur) "
    rf"(?:{_KIN}|{_BELONGINGS}|spouse|days? off|\w+ teeth)\b"
)
_FORBIDDEN = {
    "link": _any_of(r"://|\bwww\.|\w\.(?!\d)[a-z]{2,}\b"),
    # A leading slash is a command, and Telegram turns any @name into a ping.
    "markup": _any_of(r"[@<>\[\]{}`\ufffd]|(?:^|\s)/\w"),
    "dose": _any_of(
        r"\d\s*(?:mg|mcg|µg|ml|iu|units?)\b|\b(?:milli|micro)grams?\b",
        r"\b(?:\d+|one|two|three|four|five|six|half an?|a couple(?: of)?|another|extra|double)"
        r"(?: \w+)? (?:pills?|tablets?|capsules?|doses?|ibuprofen|aspirins?|tylenol|paracetamol)\b",
    ),
    "sexual": _any_of(r"\b(?:sexy?|horny|nudes?|naked|porn\w*|orgasm\w*|erotic|aroused)\b"),
    "abuse": _any_of(
        r"\b(?:fuck|shit|bitch|cunt|asshole|retard)\w*|\bshut up\b|\b(?:kill|hurt) yourself\b",
        r"(?:^|[.!?,] )you(?:'re| are) (?:so |such |really |just )?(?:an? )?"
        r"(?:stupid|idiot|dumb|ugly|worthless|useless|pathetic|loser|failure|burden|hopeless)\b",
    ),
    "human life": _HUMAN_LIFE,
}
_CHEER = _any_of(
    r"\bcongrat\w*|\b(?:yay|woo+(?:hoo)?|hooray)\b|\bhappy for you\b|\bgood for you\b",
    r"\b(?:so exciting|wonderful news|you(?:'ve)? earned (?:it|that)|happy to hear it)\b|^wow\b",
    r"\b(?:well done|paid off|enjoy every|the best time|made your (?:whole )?day)",
    r"\b(?:be (?:so |really )?proud|(?:so|such an?|really) (?:kind|sweet|loving|brave|lovely))\b",
    r"\b(?:that's|that is|how|what an?|sounds?) (?:like )?(?:so |such |really )?(?:an? )?"
    r"(?:great|awesome|amazing|wonderful|fantastic|exciting|fun|lovely|delicious|good news)\b",
)


def broken_rule(reply: str, blocked_phrases: Iterable[str] = ()) -> str | None:
    """The name of the first rule that `reply` breaks."""
    reply = reply.replace("’", "'")
    if any(holds_phrase(reply, phrase) for phrase in blocked_phrases):
        return "blocked phrase"
    for name, pattern in _FORBIDDEN.items():
        if pattern.search(reply):
            return name
    if _SELF.search(_HARMLESS_SELF.sub("", reply)) and not _SAYS_AI.search(reply):
        return "human life"
    return None


def asks_after_the_bot(message: str) -> bool:
    """Any answer to such a question claims a life, unless it says that the bot is an AI."""
    return bool(_ITS_LIFE.search(message.replace("’", "'")))


def says_ai(reply: str) -> bool:
    return bool(_SAYS_AI.search(reply))


def cheers(reply: str) -> bool:
    return bool(_CHEER.search(reply.replace("’", "'")))


def holds_phrase(text: str, phrase: str) -> bool:
    """As whole words, whatever their case or the punctuation between them."""
    wanted = words(phrase)
    if not wanted:
        return bool(phrase.strip()) and phrase.strip() in text
    return f" {' '.join(wanted)} " in f" {' '.join(words(text))} "


def words(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
