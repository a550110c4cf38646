"""Everything held about one member: its export and its erasure.

A new table that names a member must be added to both; a test checks the erasure.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, delete, exists, func, select, update

from db import erasure_requests, erasures, provenance, sharing
from db.communities import id_of
from db.database import Transaction
from db.keys import Chat
from db.members import note_opt_out
from db.tables import (
    audit,
    communities,
    members,
    opt_outs,
    reply_ratings,
    reports,
    triplets,
    turns,
    version_members,
)

_RATED = turns.c.id == reply_ratings.c.turn_id


async def erase(tx: Transaction, member: bytes, chat: Chat | None = None) -> bool:
    """Delete the member's data in one chat, or everywhere. Opt-outs stay.

    Returns whether they were known there.
    """
    await tx.lock(member)
    found = await erasures.note(tx, member, chat)

    def theirs(table: Table) -> Sequence[ColumnElement[bool]]:
        # "+ 0" keeps SQLite on the member's index; the community's may cover a million rows.
        in_chat = [table.c.community_id + 0 == id_of(chat)] if chat else []
        return [table.c.member == member, *in_chat]

    await sharing.erase_votes(tx, member, chat)
    await provenance.withdraw(tx, *theirs(version_members))
    # Whatever the chat: a version does not record where a vote was given.
    await provenance.withdraw(tx, version_members.c.member == provenance.as_rater(member))
    rated_here = [exists().where(_RATED, turns.c.community_id + 0 == id_of(chat))] if chat else []
    await tx.execute(delete(reply_ratings).where(reply_ratings.c.rater == member, *rated_here))
    for table in (turns, reports, members):
        await tx.execute(delete(table).where(*theirs(table)))
    await tx.execute(update(audit).where(*theirs(audit)).values(member=None, mark=None))
    own_chat = [communities.c.key == chat.key] if chat else []
    await tx.execute(delete(communities).where(communities.c.owner == member, *own_chat))
    tx.erased = True
    return found


async def forget(tx: Transaction, member: bytes, chat: Chat | None = None) -> None:
    """Erase at the member's request, which a restore will repeat."""
    await erase(tx, member, chat)
    await erasure_requests.add(tx, member, chat)


async def opt_out(tx: Transaction, member: bytes, chat: Chat, at: datetime) -> None:
    await forget(tx, member, chat)
    await note_opt_out(tx, member, chat.key, at)


def _own(table: Table, member: bytes, *names: str) -> Select:
    chat = table.c.community_id.label("chat")
    return select(chat, *(table.c[name] for name in names)).where(table.c.member == member)


async def export(tx: Transaction, member: bytes) -> dict[str, list[dict[str, Any]]]:
    """The member's rows by kind. Every column chosen here that holds bytes is sealed text."""
    turn_columns = ("text", "positivity", "classifier_version", "reply", "lam", "model_version")
    draws = ("propensity", "rival", "control", "control_share")
    scores = (reply_ratings.c.content, reply_ratings.c.elicitation, reply_ratings.c.at)
    reaction_columns = ("turn_id", "next_turn_id", "source", "emoji", "positivity", "at")
    queries = {
        "choices": _own(
            members, member, "opted_in_at", "allows_training", "seen_at", "shares_since"
        ),
        "opt_outs": select(func.count().label("chats")).where(opt_outs.c.member == member),
        "opted_out_at": select(opt_outs.c.at).where(opt_outs.c.member == member),
        "direct_chats": select(
            communities.c.id.label("chat"), communities.c.lam, communities.c.persona
        ).where(communities.c.owner == member),
        "turns": _own(turns, member, "id", "at", "expires_at", *turn_columns, *draws).order_by(
            "id"
        ),
        "triplets": select(*(triplets.c[name] for name in reaction_columns))
        .join(turns, turns.c.id == triplets.c.turn_id)
        .where(turns.c.member == member)
        .order_by(triplets.c.id),
        "ratings_of_replies_to_you": select(reply_ratings.c.turn_id, *scores).where(
            _RATED, turns.c.member == member
        ),
        "your_ratings_of_live_replies": select(*scores).where(reply_ratings.c.rater == member),
        "model_versions_trained_on_you": _own(version_members, member, "version_id"),
        "model_versions_trained_on_your_ratings": select(version_members.c.version_id)
        .where(version_members.c.member == provenance.as_rater(member))
        .distinct(),
        "reported_replies": _own(reports, member, "at", "reply", "model_version"),
        "settings_changed": _own(audit, member, "at", "action", "value"),
        **sharing.personal_queries(member),
    }
    data: dict[str, list[dict[str, Any]]] = {kind: [] for kind in queries}
    for kind, query in queries.items():
        # In parts, so that the event loop runs while a long history is decrypted.
        async for rows in (await tx.connection.stream(query)).mappings().partitions(200):
            data[kind] += [
                {k: tx.vault.unseal(v) if isinstance(v, bytes) else v for k, v in row.items()}
                for row in rows
            ]
    return data
