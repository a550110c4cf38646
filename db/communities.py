"""Each community's settings, and the record of who changed them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ScalarSelect, delete, insert, select, update

from db.database import Transaction
from db.keys import Chat, Sender
from db.tables import audit, blocked_phrases, channels, communities

HAS_SETTINGS = communities.c.lam.is_not(None) | communities.c.persona.is_not(None)


@dataclass(frozen=True)
class Rules:
    """What moderators have set for one channel."""

    community_lam: float | None = None
    channel_lam: float | None = None
    paused: bool = False
    enabled: bool = True
    persona: str | None = None

    def lam(self, default: float) -> float:
        return next(x for x in (self.channel_lam, self.community_lam, default) if x is not None)


def id_of(chat: Chat) -> ScalarSelect[int]:
    return select(communities.c.id).where(communities.c.key == chat.key).scalar_subquery()


async def ensure(tx: Transaction, sender: Sender) -> int:
    """The id of the sender's community, which is created if need be."""
    lookup = select(id_of(sender.chat))
    if (found := (await tx.execute(lookup)).scalar()) is not None:
        return found
    await tx.insert_new(
        communities,
        key=sender.chat.key,
        platform=sender.chat.platform,
        chat_id=None if sender.direct else tx.vault.seal(str(sender.chat.id)),
        owner=sender.member if sender.direct else None,
    )
    return (await tx.execute(lookup)).scalar_one()


async def rules(tx: Transaction, sender: Sender) -> Rules:
    here = (channels.c.community_id == communities.c.id) & (channels.c.key == sender.channel)
    result = await tx.execute(
        select(communities, channels.c.lam.label("own_lam"), channels.c.enabled.label("own"))
        .select_from(communities.outerjoin(channels, here))
        .where(communities.c.key == sender.chat.key)
    )
    if (row := result.first()) is None:
        return Rules()
    enabled = row.enabled if row.own is None else row.own
    return Rules(row.lam, row.own_lam, row.paused, enabled, row.persona)


async def configure(tx: Transaction, sender: Sender, **settings: object) -> None:
    community_id = await ensure(tx, sender)
    await tx.execute(update(communities).where(communities.c.id == community_id).values(settings))


async def configure_channel(tx: Transaction, sender: Sender, **settings: object) -> None:
    await tx.execute(
        tx.insert(channels)
        .values(
            community_id=await ensure(tx, sender),
            key=sender.channel,
            channel_id=tx.vault.seal(str(sender.channel_id)),
            **settings,
        )
        .on_conflict_do_update(index_elements=["community_id", "key"], set_=settings)
    )


async def enable_all_channels(tx: Transaction, sender: Sender, enabled: bool) -> None:
    await configure(tx, sender, enabled=enabled)
    await tx.execute(
        update(channels).where(channels.c.community_id == id_of(sender.chat)).values(enabled=None)
    )


async def phrases(tx: Transaction, chat: Chat) -> tuple[str, ...]:
    result = await tx.execute(
        select(blocked_phrases.c.phrase).where(blocked_phrases.c.community_id == id_of(chat))
    )
    return tuple(sorted(tx.vault.unseal(row.phrase) for row in result))


async def block(tx: Transaction, sender: Sender, phrase: str) -> None:
    await tx.insert_new(
        blocked_phrases,
        community_id=await ensure(tx, sender),
        key=tx.vault.digest("phrase", phrase),
        phrase=tx.vault.seal(phrase),
    )


async def unblock(tx: Transaction, chat: Chat, phrase: str) -> bool:
    result = await tx.execute(
        delete(blocked_phrases).where(
            blocked_phrases.c.community_id == id_of(chat),
            blocked_phrases.c.key == tx.vault.digest("phrase", phrase),
        )
    )
    return result.rowcount > 0


async def record_change(
    tx: Transaction, sender: Sender, action: str, value: str, at: datetime, in_channel: bool
) -> None:
    await tx.execute(
        insert(audit).values(
            community_id=await ensure(tx, sender),
            channel=sender.channel if in_channel else None,
            member=sender.member,
            action=action,
            value=tx.vault.seal(value),
            at=at,
        )
    )
