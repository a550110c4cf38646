"""λ as people type it."""

import re

FORMS = "a number from 0 to 1, such as 0.8, 0,8 or 80%"
_NUMBER = re.compile(r"([0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)\s*(%?)")


def parse_lambda(text: str) -> float:
    if match := _NUMBER.fullmatch(text.strip()):
        value = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
        if value <= 1:
            return round(value, 4)
    raise ValueError(f"must be {FORMS}")
