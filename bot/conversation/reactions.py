"""An emoji on a reply, or a press of its 👍 or 👎, as the U2 of a triplet."""

import asyncio

from bot.conversation.services import Services
from bot.inference.service import READ_BATCH
from bot.platforms.base import Reaction
from db import triplets, turns


class Reactions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._scoring = asyncio.Lock()

    async def apply(self, reaction: Reaction, source: triplets.EmojiSource) -> bool:
        """Whether it counts: only that of the member answered does, and if they had opted in."""
        services, community = self._services, reaction.community
        member = services.identities.member(community, reaction.member_id)
        reply_key = services.identities.message(community, reaction.message_id)
        await services.outbox.settled(services.identities.chat(community).key, member)
        async with services.database.transaction() as tx:
            turn = await turns.by_reply(tx, reply_key)
            if turn is None or turn.member != member or not turn.keeps_text:
                return False
            if reaction.added:
                await triplets.add_emoji(tx, turn, reaction.emoji, source, services.now())
            else:
                await triplets.remove_emoji(tx, turn, reaction.emoji)
        if reaction.added:
            services.background.start(self.score_waiting)
        return True

    async def score_waiting(self) -> None:
        """Score every emoji that has no score, those left by a crash included."""
        database, inference = self._services.database, self._services.inference
        async with self._scoring:
            while True:
                async with database.transaction(read_only=True) as tx:
                    waiting = await triplets.unscored(tx, READ_BATCH)
                if not waiting:
                    return
                readings = await asyncio.gather(*(inference.read(None, e) for _, _, e in waiting))
                async with database.transaction() as tx:
                    for (triplet_id, key, _), reading in zip(waiting, readings, strict=True):
                        await triplets.set_score(
                            tx, triplet_id, key, reading.positivity, reading.classifier_version
                        )
