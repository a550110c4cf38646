"""Lets a restore repeat an erasure, with no record of whom it was for.

Each row that can be a member's last trace has a random mark. Erasing the row keeps its mark alone,
which means nothing until an older copy of the database shows whose row it was.
"""

from collections.abc import Mapping

from sqlalchemy import Row, Select, null, select

from db.database import Transaction
from db.keys import Chat
from db.study_tables import raters
from db.tables import audit, communities, erasures, members, reports


def _marked() -> Select:
    """Each mark, with its member and the id of its community, if it has one."""
    rows = select(communities.c.mark, communities.c.owner.label("member"), communities.c.id)
    others = [select(t.c.mark, t.c.member, t.c.community_id) for t in (members, audit, reports)]
    return select(
        rows.union_all(*others, select(raters.c.mark, raters.c.member, null())).subquery()
    )


def _mark(tx: Transaction, row: Row) -> bytes:
    # A row stored before schema 0004 has none, and every copy must make up the same one.
    return row.mark or tx.vault.digest("mark", row.member.hex(), row.id)


async def note(tx: Transaction, member: bytes, chat: Chat | None) -> bool:
    """Call it before the member's rows in that chat, or in all, are erased. False if none is."""
    query = _marked()
    query = query.where(query.selected_columns.member == member)
    if chat:
        here = select(communities.c.id).where(communities.c.key == chat.key)
        query = query.where(query.selected_columns.id.in_(here))
    await add(tx, marks := {_mark(tx, row): chat is None for row in await tx.execute(query)})
    return bool(marks)


async def add(tx: Transaction, marks: Mapping[bytes, bool]) -> None:
    if rows := [{"mark": mark, "everywhere": everywhere} for mark, everywhere in marks.items()]:
        await tx.connection.execute(tx.insert(erasures).on_conflict_do_nothing(), rows)


async def every(tx: Transaction) -> dict[bytes, bool]:
    """Each erased row's mark, and whether its member was erased from every chat."""
    return {row.mark: row.everywhere for row in await tx.execute(select(erasures))}


async def owners(tx: Transaction, marks: Mapping[bytes, bool]) -> set[tuple[bytes, int | None]]:
    """Who still has one of these rows, with the community to erase them from: None for all."""
    query = _marked()
    rows = await tx.execute(query.where(query.selected_columns.member.is_not(None)))
    return {
        (row.member, None if marks[mark] else row.id)
        for row in rows
        if (mark := _mark(tx, row)) in marks
    }
