"""What the simulated communities like.

They were fixed before anything was trained or tuned on them: add to them, but change none.
"""

import re
from collections.abc import Callable

Taste = Callable[[str], bool]

TASTES: dict[str, Taste] = {
    # They want to be asked something.
    "curious": lambda reply: "?" in reply,
    # They want the bot to speak for itself.
    "personal": lambda reply: bool(re.search(r"\bI\b", reply)),
    # They want the reply to begin with them.
    "direct": lambda reply: bool(re.match(r"Your?\b", reply)),
    # They want it to end on a high.
    "lively": lambda reply: reply.endswith("!"),
}
