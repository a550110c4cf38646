"""How a query is told who and where. Ids reach the tables only hashed or sealed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chat:
    platform: str
    key: bytes
    id: int = field(repr=False)


@dataclass(frozen=True)
class Sender:
    """A member in one place."""

    chat: Chat
    direct: bool
    channel: bytes
    channel_id: int = field(repr=False)
    thread: bytes
    # None for an anonymous sender.
    member: bytes | None

    @property
    def who(self) -> bytes:
        """A chat's anonymous senders count as one."""
        return self.member or self.chat.key
