"""Who rates a study: members in chat, and those whom the operator names or invites."""

import secrets
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Row, delete, func, select, update

from db.database import Transaction
from db.studies import Study
from db.study_tables import raters, votes


@dataclass(frozen=True)
class Rater:
    id: int
    study_id: int
    is_model: bool
    # The member's hash, or the name's.
    key: bytes
    # Exactly one of these is set.
    member: bytes | None
    name: str | None = field(repr=False)

    @property
    def title(self) -> str:
        return self.name or f"member {self.id}"


def _rater(tx: Transaction, row: Row) -> Rater:
    key = row.member or row.name_key
    return Rater(row.id, row.study_id, row.is_model, key, row.member, tx.vault.unseal(row.name))


async def _one(tx: Transaction, *conditions: ColumnElement[bool]) -> Rater | None:
    row = (await tx.execute(select(raters).where(*conditions))).first()
    return None if row is None else _rater(tx, row)


async def _ensure(tx: Transaction, study: Study, key: str, **values: object) -> Rater:
    await tx.insert_new(raters, study_id=study.id, **values)
    rater = await _one(tx, raters.c.study_id == study.id, raters.c[key] == values[key])
    assert rater is not None
    return rater


async def for_member(tx: Transaction, study: Study, member: bytes) -> Rater:
    return await _ensure(tx, study, "member", member=member, is_model=False)


async def named(tx: Transaction, study: Study, name: str, is_model: bool = False) -> Rater:
    """A known rater stays a person or a model, whatever `is_model` says."""
    key = tx.vault.digest("rater", name.casefold())
    sealed = tx.vault.seal(name)
    return await _ensure(tx, study, "name_key", name_key=key, name=sealed, is_model=is_model)


async def remove_if_idle(tx: Transaction, rater: Rater) -> None:
    """Someone who only looked is not kept."""
    idle = ~select(votes).where(votes.c.rater_id == rater.id).exists()
    await tx.execute(delete(raters).where(raters.c.id == rater.id, idle))


async def new_link(tx: Transaction, rater: Rater) -> str:
    """The secret of the rater's link. Only its hash is kept, and an earlier one stops working."""
    token = secrets.token_urlsafe(24)
    key = tx.vault.digest("link", token)
    await tx.execute(update(raters).where(raters.c.id == rater.id).values(link_key=key))
    return token


async def by_link(tx: Transaction, token: str) -> Rater | None:
    return await _one(tx, raters.c.link_key == tx.vault.digest("link", token))


async def with_votes(tx: Transaction, study: Study) -> list[tuple[Rater, int]]:
    count = select(func.count(votes.c.at)).where(votes.c.rater_id == raters.c.id).scalar_subquery()
    query = select(raters, count.label("votes")).where(raters.c.study_id == study.id)
    return [(_rater(tx, row), row.votes) for row in await tx.execute(query.order_by(raters.c.id))]
