"""Turns a platform's ids into the keyed hashes that stand for them in storage and memory."""

from bot.platforms.base import Community, Place
from db.keys import Chat, Sender
from db.vault import Vault


class Identities:
    def __init__(self, vault: Vault) -> None:
        self._digest = vault.digest

    def chat(self, community: Community) -> Chat:
        key = self._digest("chat", community.platform, community.id)
        return Chat(community.platform, key, community.id)

    def member(self, community: Community, member_id: int) -> bytes:
        """The same in all of a platform's chats, so that one `/forget` reaches them all."""
        return self._digest("member", community.platform, member_id)

    def message(self, community: Community, message_id: int) -> bytes:
        return self._digest("message", community.platform, community.id, message_id)

    def sender(self, place: Place, member_id: int | None) -> Sender:
        community = place.community
        thread = (community.platform, community.id, place.channel_id, place.thread_id)
        return Sender(
            chat=self.chat(community),
            direct=place.direct,
            # Without the chat's id, so that a channel's settings survive a change of it.
            channel=self._digest("channel", community.platform, place.channel_id),
            channel_id=place.channel_id,
            thread=self._digest("thread", *thread),
            member=None if member_id is None else self.member(community, member_id),
        )
