"""The database's two keys, stored wrapped by the operator's so that it alone needs rotating."""

import logging
import os
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from sqlalchemy import Row, delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from db.errors import SetupError, WrongKeyError
from db.tables import communities, keyring
from db.vault import Vault, decrypt, encrypt

log = logging.getLogger(__name__)

# Gives the operator's key. It is told whether the database is new, as only then may one be made.
SecretSource = Callable[[bool], str]

WRONG_KEY = (
    "This database was made with another key. Give that key as EEM_SECRET_KEY or in the file "
    "EEM_SECRET_KEY_FILE. If it is lost, so is the data: start with an empty database."
)


async def unlock(connection: AsyncConnection, source: SecretSource, previous: str | None) -> Vault:
    row = (await connection.execute(select(keyring))).first()
    if row is None and (await connection.execute(select(communities.c.id).limit(1))).first():
        # New keys would hide the loss, and make every opt-out unrecognisable.
        raise SetupError(
            "This database has data but has lost its table of keys. Restore a backup into an "
            "empty database."
        )
    secret = source(row is None)
    if row is None:
        keys = os.urandom(32), os.urandom(32)
        await _store(connection, secret, keys)
        return Vault(*keys)
    if current := _unwrap(row, secret):
        return Vault(*current)
    if previous and (rotated := _unwrap(row, previous)):
        await _store(connection, secret, rotated)
        log.info("Opened with the previous key. Only backups made with it still need it.")
        return Vault(*rotated)
    raise WrongKeyError(WRONG_KEY)


async def opens(connection: AsyncConnection, secret: str) -> bool:
    """Whether `unlock` would take this key. It changes nothing."""
    return any(_unwrap(row, secret) for row in await connection.execute(select(keyring)))


def _wrapper(secret: str, salt: bytes) -> AESGCM:
    # scrypt, since an operator may choose a phrase in place of a random key.
    kdf = Scrypt(salt=salt, length=32, n=2**14, r=8, p=1)
    return AESGCM(kdf.derive(secret.encode(errors="surrogateescape")))


def _unwrap(row: Row, secret: str) -> tuple[bytes, bytes] | None:
    wrapper = _wrapper(secret, row.salt)
    try:
        return decrypt(wrapper, row.encryption_key), decrypt(wrapper, row.hashing_key)
    except InvalidTag:
        return None


async def _store(connection: AsyncConnection, secret: str, keys: tuple[bytes, bytes]) -> None:
    salt = os.urandom(16)
    wrapper = _wrapper(secret, salt)
    encryption_key, hashing_key = (encrypt(wrapper, key) for key in keys)
    await connection.execute(delete(keyring))
    await connection.execute(
        insert(keyring).values(salt=salt, encryption_key=encryption_key, hashing_key=hashing_key)
    )
