"""Takes contact details out of text. Names are not found."""

import re

_STREET = "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Way|Court|Ct|Place|Close"
_DOMAINS = "com|org|net|edu|gov|info|io|gg|app|dev|xyz|ru|de|uk|fr|ly"
# In order: an address holds a domain and something like a handle.
_DETAILS = {
    "[email]": r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "[link]": rf"(?i)\b(?:[a-z]{{2,9}}://|www\.)\S+"
    rf"|(?<![\w.-])(?:[\w-]+\.)+(?:[a-z]{{2,9}}/\S+|(?:{_DOMAINS})\b)",
    "[handle]": r"<[@#][!&]?\d+>|(?<!\w)@\w[\w.]*\w|\b\w{2,32}#\d{4}\b",
    # Seven digits or more, however grouped: phones, cards, accounts.
    "[number]": r"\+?\(?\d(?:[ .()/–-]{0,2}\d){6,}|\b\d{1,3}(?:\.\d{1,3}){3}\b",
    "[address]": rf"\b\d{{1,5}}[a-zA-Z]? (?:[A-Z][\w']+ ){{1,3}}(?:{_STREET})\b"
    r"|(?i:\b\d{1,5}[a-z]? (?:[a-z']+ ){1,2}(?:street|road|avenue|ave|boulevard|blvd)\b)",
}
_PATTERNS = {mark: re.compile(pattern) for mark, pattern in _DETAILS.items()}


def scrub(text: str) -> str:
    for mark, pattern in _PATTERNS.items():
        text = pattern.sub(mark, text)
    return text
