"""Reads a message as it arrives. Every later event waits for that, so each member has a ration."""

from datetime import datetime

from bot.conversation.limits import RateLimit
from bot.inference.service import BusyError, Inference
from bot.inference.worker import InferenceError
from engine.messages import Reading

# A minute's ration, in short messages. A long one counts once more for every so many bytes.
LEAST_RATION = 60
_BYTES_A_MESSAGE = 100


class Reader:
    def __init__(self, inference: Inference, member_rate: int) -> None:
        self._inference = inference
        self._ration = RateLimit(max(LEAST_RATION, 3 * member_rate))

    async def read(self, who: bytes, text: str, written_at: datetime) -> Reading | None:
        """None beyond the ration, or if the model fails. Unread text must not be stored."""
        if not self._ration.allow(who, written_at, 1 + len(text.encode()) // _BYTES_A_MESSAGE):
            return None
        return await self.read_late(who, text)

    async def read_late(self, who: bytes, text: str) -> Reading | None:
        """With no ration, for where nobody else waits for it. None if the model fails."""
        try:
            return await self._inference.read(who, text)
        except (BusyError, InferenceError):
            return None
