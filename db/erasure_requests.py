"""Each /forget and /optout, sealed so that only an earlier copy of the database can read it.

A request is sealed with a key that is then replaced by its hash. An earlier copy can hash its own
key forward to that one; this database, and any later copy, cannot go back. Unlike the marks of
`db.erasures`, this needs no row of the member's, but it does need a copy of schema 0005 or later.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Row, insert, select, update

from db.database import Transaction
from db.keys import Chat
from db.tables import erasure_key, erasure_requests
from db.vault import DIGEST_BYTES, decrypt, encrypt


@dataclass(frozen=True)
class Requests:
    # In order of their steps.
    rows: Sequence[Row]
    # What the next would be sealed with.
    step: int
    key: bytes = field(repr=False)


async def _key(tx: Transaction) -> tuple[int, bytes]:
    row = (await tx.execute(select(erasure_key))).one()
    return row.step, row.key


def _after(step: int, key: bytes) -> tuple[int, bytes]:
    return step + 1, sha256(key).digest()


async def add(tx: Transaction, member: bytes, chat: Chat | None) -> None:
    await tx.lock(b"erasures")
    step, key = await _key(tx)
    sealed = encrypt(AESGCM(key), member + (chat.key if chat else b""))
    await tx.execute(insert(erasure_requests).values(step=step, sealed=sealed))
    step, key = _after(step, key)
    await tx.execute(update(erasure_key).values(step=step, key=key))
    tx.erased = True


async def every(tx: Transaction) -> Requests:
    rows = await tx.execute(select(erasure_requests).order_by(erasure_requests.c.step))
    return Requests(rows.all(), *await _key(tx))


async def take_over(tx: Transaction, requests: Requests) -> set[tuple[bytes, bytes | None]]:
    """Who has asked since this copy was made, with their chat's key: None for all chats."""
    step, key = await _key(tx)
    if requests.step >= step:
        await tx.execute(update(erasure_key).values(step=requests.step, key=requests.key))
    if rows := [row._asdict() for row in requests.rows]:
        await tx.connection.execute(tx.insert(erasure_requests).on_conflict_do_nothing(), rows)
    found = set()
    for row in requests.rows:
        while step < row.step:
            step, key = _after(step, key)
        with suppress(InvalidTag):  # It is from before this copy, or this copy is too old.
            plain = decrypt(AESGCM(key), row.sealed)
            found.add((plain[:DIGEST_BYTES], plain[DIGEST_BYTES:] or None))
    return found
