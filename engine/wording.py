"""Wording that messages share."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 turn" or "1,200 turns". `many` is for a plural that adds no plain s."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
