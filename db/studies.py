"""Storing a study, and finding it again."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, case, func, insert, select

from db.database import Transaction
from db.study_tables import arms, entries, items, messages, raters, studies, votes
from db.vault import Vault

Kind = Literal["replies", "sets", "audit"]

# With no digit or vowel, a spreadsheet takes an id for neither a number, a date nor a typo.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_RANDOM_LETTERS, _CHECK_LETTERS = 9, 3


@dataclass(frozen=True)
class Study:
    id: int
    name: str
    kind: Kind
    raters_wanted: int
    in_chat: bool
    created_at: datetime
    scales: tuple[str, ...]
    set_size: int


@dataclass(frozen=True)
class Arm:
    name: str
    version: str | None = None


@dataclass(frozen=True)
class NewItem:
    reply: str | None = field(repr=False)
    arms: Sequence[str] = ()
    live: bool = False


@dataclass(frozen=True)
class NewMessage:
    text: str = field(repr=False)
    items: Sequence[NewItem]
    turn_id: int | None = None
    positivity: float | None = None


@dataclass(frozen=True)
class Coverage:
    messages: int
    items: int
    # By people, and at most as many for an item as the study wants.
    votes: int
    votes_wanted: int

    @property
    def finished(self) -> bool:
        return 0 < self.votes_wanted == self.votes


async def add(
    tx: Transaction,
    name: str,
    kind: Kind,
    scales: Sequence[str],
    set_size: int,
    raters_wanted: int,
    in_chat: bool,
    at: datetime,
) -> Study | None:
    """None if the name is taken."""
    form = {"kind": kind, "scales": " ".join(scales), "set_size": set_size}
    values = {**form, "raters_wanted": raters_wanted, "in_chat": in_chat, "created_at": at}
    return await find(tx, name) if await tx.insert_new(studies, name=name, **values) else None


async def fill(
    tx: Transaction, study: Study, new_arms: Sequence[Arm], new_messages: Sequence[NewMessage]
) -> None:
    arm_ids = {}
    for arm in new_arms:
        statement = insert(arms).values(study_id=study.id, name=arm.name, version=arm.version)
        arm_ids[arm.name] = (await tx.execute(statement.returning(arms.c.id))).scalar_one()
    seal = tx.vault.seal
    message_ids = await tx.connection.execute(
        insert(messages)
        .values(study_id=study.id)
        .returning(messages.c.id, sort_by_parameter_order=True),
        [
            {"turn_id": m.turn_id, "text": seal(m.text), "positivity": m.positivity}
            for m in new_messages
        ],
    )
    item_rows, entry_rows = [], []
    for message_id, message in zip(message_ids.scalars(), new_messages, strict=True):
        for item in message.items:
            item_id = _new_item_id(tx.vault, study)
            reply = None if item.reply is None else seal(item.reply)
            item_rows.append(
                {"id": item_id, "message_id": message_id, "reply": reply, "live": item.live}
            )
            entry_rows += [{"item_id": item_id, "arm_id": arm_ids[name]} for name in item.arms]
    await tx.connection.execute(insert(items), item_rows)
    if entry_rows:
        await tx.connection.execute(insert(entries), entry_rows)


def _new_item_id(vault: Vault, study: Study) -> str:
    return _checked(vault, study, "".join(secrets.choice(_LETTERS) for _ in range(_RANDOM_LETTERS)))


def _checked(vault: Vault, study: Study, letters: str) -> str:
    check = vault.digest("item", study.id, letters)[:_CHECK_LETTERS]
    return letters + "".join(_LETTERS[byte % len(_LETTERS)] for byte in check)


def issued(vault: Vault, study: Study, item_id: str) -> bool:
    """Tells an item that was withdrawn, and left no trace, from a mistyped one."""
    return item_id == _checked(vault, study, item_id[:_RANDOM_LETTERS])


async def _where(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Study]:
    result = await tx.execute(select(studies).where(*conditions).order_by(studies.c.id))
    return [Study(**{**row, "scales": tuple(row["scales"].split())}) for row in result.mappings()]


async def every(tx: Transaction) -> list[Study]:
    return await _where(tx)


async def by_id(tx: Transaction, study_id: int) -> Study | None:
    return next(iter(await _where(tx, studies.c.id == study_id)), None)


async def find(tx: Transaction, name: str) -> Study | None:
    return next(iter(await _where(tx, studies.c.name == name)), None)


async def of_item(tx: Transaction, item_id: str) -> Study | None:
    owner = select(messages.c.study_id).join(items).where(items.c.id == item_id)
    return next(iter(await _where(tx, studies.c.id.in_(owner))), None)


async def arms_of(tx: Transaction, study: Study) -> list[Arm]:
    result = await tx.execute(select(arms).where(arms.c.study_id == study.id).order_by(arms.c.id))
    return [Arm(row.name, row.version) for row in result]


def people_at_item(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
    """How many people have such a row for the item of the enclosing query."""
    query = select(func.count()).select_from(votes.join(raters))
    query = query.where(votes.c.item_id == items.c.id, ~raters.c.is_model, *conditions)
    return query.correlate(items).scalar_subquery()


async def coverage(tx: Transaction, study: Study) -> Coverage:
    counted = (
        select(items.c.message_id, people_at_item(votes.c.at.is_not(None)).label("votes"))
        .join(messages)
        .where(messages.c.study_id == study.id)
        .subquery()
    )
    wanted = study.raters_wanted
    useful = func.sum(case((counted.c.votes > wanted, wanted), else_=counted.c.votes))
    message_count = func.count(counted.c.message_id.distinct()).label("messages")
    query = select(message_count, func.count().label("items"), useful.label("votes"))
    row = (await tx.execute(query)).mappings().one()
    return Coverage(row["messages"], row["items"], int(row["votes"] or 0), row["items"] * wanted)
