"""The positivity of emoji that stand alone, as reactions do. The values are model-labelled.

The classifier reads an emoji by its name, and names such as "thumbs down" tell it little.
"""

import re
from statistics import fmean

_LEVELS = {
    0.1: "😡🤬🖕💔😠🤮",
    0.15: "👎😢👿💢😖💩🤢😩😫",
    0.2: "😭😞😔😰😨😣😿😾😥😓😱😦😧🥀",
    0.25: "🙄😒😤🤦😟🙁☹🤡❌⛔🚫🚩🗑🙅🚮🍅📉🤕🤒",
    0.35: "😕😬🥱😑🤨🫠🫤🥴😵🥺🥲💤😴",
    0.45: "😐😶🤷🤐😳❓❔",
    0.5: "🤔🧐👀🗿😮😯😲🤯❗➡📎✍💊",
    0.6: "👋🙈🙉🙊🤓💀☠😅😏🫡🙏🙃😈👻",
    0.7: "🙂😌👌✅✔☑🆗🆒🤝✨⭐🌟😋😉😜🤪🤭🫂",
    0.8: "👍😊😁😄😀😃😆😂🤣😸😹😇🤗👏💪💯🔥😎😘🥹☺🏆🥇🫶",
    0.85: "❤🧡💛💚💙💜🤍🩷♥💕💖💗💓💞💘😻🙌",
    0.9: "😍🥰🤩🥳🎉🎊🍾🥂",
}
_POSITIVITY = {picture: level for level, pictures in _LEVELS.items() for picture in pictures}
# Skin tones, genders and styles change no meaning.
_ORNAMENTS = re.compile("[\\s\U0001f3fb-\U0001f3ff\ufe0e\ufe0f]|\u200d[♀♂]")


def emoji_positivity(text: str) -> float | None:
    """The mean, if `text` is nothing but known emoji."""
    pictures = _ORNAMENTS.sub("", text)
    if not pictures or not _POSITIVITY.keys() >= set(pictures):
        return None
    return fmean(_POSITIVITY[picture] for picture in pictures)
