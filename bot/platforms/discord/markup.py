"""Between plain text and Discord's markup."""

import re

from bot.platforms.base import MAX_TEXT_LENGTH

# A link is left whole. `discord.utils.escape_markdown` misses indented lists and `<…>` tags.
_SPECIAL = re.compile(r"(https?://[^\s<]+)|([\\*_~|`\[<])|^([ \t]*)([>#-])", re.MULTILINE)
_ESCAPED = re.compile(r"\\([\\*_~|`\[<>#-])")
# Ids mean nothing to the model, and other members' are not the writer's to give away.
_TAGS = (
    (re.compile(r"<@[!&]?\d+>"), "@someone"),
    (re.compile(r"<#\d+>"), "#channel"),
    (re.compile(r"<a?(:\w+:)\d+>"), r"\1"),
)


def escape(text: str) -> str:
    """Make Discord show `text` as it is."""
    escaped = _SPECIAL.sub(lambda m: m[1] or f"{m[3] or ''}\\{m[2] or m[4]}", text)
    # Backslashes count toward the limit. Stray italics do less harm than a lost ending.
    return escaped if len(escaped) <= MAX_TEXT_LENGTH else text


def unescape(content: str) -> str:
    return _ESCAPED.sub(r"\1", content)


def mentions(content: str, user_id: int) -> bool:
    return f"<@{user_id}>" in content or f"<@!{user_id}>" in content


def plain(content: str, bot_id: int) -> str:
    """A member's words, without the bot's mention or any id."""
    text = re.sub(rf" *<@!?{bot_id}> *", " ", content)
    for tag, replacement in _TAGS:
        text = tag.sub(replacement, text)
    return text.strip()
