"""A bounded queue in which a loud chat cannot crowd out a quiet one."""

from collections import deque
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class FairQueue(Generic[T]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        # In the order of their next turn. None is empty.
        self._chats: dict[Hashable, deque[T]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._chats.values()))

    def put(self, chat: Hashable, item: T) -> T | None:
        """Add an item. If that is one too many, the longest line's newest is returned."""
        own = self._chats.setdefault(chat, deque())
        own.append(item)
        if len(self) <= self._capacity:
            return None
        longest = max(self._chats, key=lambda c: (len(self._chats[c]), c == chat))
        refused = self._chats[longest].pop()
        if not self._chats[longest]:
            del self._chats[longest]
        return refused

    def take(self) -> T:
        """The oldest item of the chat whose turn it is."""
        chat = next(iter(self._chats))
        line = self._chats.pop(chat)
        item = line.popleft()
        if line:
            self._chats[chat] = line
        return item
