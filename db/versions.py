"""Retrained adapters: their record, their weights, and which of them serves."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, delete, insert, select, update

from db.database import Transaction
from db.errors import VersionError
from db.provenance import LOCK
from db.tables import version_members, version_weights, versions

# The configured model, which serves while no version is active.
BASE = "base"
# Besides the active one, so many versions that passed and so many that did not keep their weights.
_KEPT = {True: 5, False: 2}

Status = Literal["training", "rejected", "waiting", "active", "retired", "rolled back", "deleted"]


@dataclass(frozen=True)
class Version:
    # Also the id of the run that built it.
    id: int
    status: Status
    # It holds data that may no longer be used, and goes at the next run.
    withdrawn: bool
    # The version of the adapters that it was built from.
    base: str
    passed: bool
    # What it was trained on: a name to a number.
    data: dict[str, Any]
    # The gate's figures, each with `name`, `value`, `against`, `limit` and `passed`.
    checks: list[dict[str, Any]]
    created_at: datetime
    promoted_at: datetime | None

    @property
    def name(self) -> str:
        """Also the `model_version` of the turns that it answers."""
        return f"v{self.id}"


async def _find(
    tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Version]:
    query = select(versions).where(versions.c.status != "training", *conditions)
    result = await tx.execute(query.order_by(versions.c.id.desc()).limit(limit))
    return [Version(**row) for row in result.mappings()]


async def latest(tx: Transaction, limit: int | None = None) -> list[Version]:
    """Newest first."""
    return await _find(tx, limit=limit)


async def active(tx: Transaction) -> Version | None:
    """None while the base model serves."""
    return next(iter(await _find(tx, versions.c.status == "active")), None)


async def stored(tx: Transaction) -> list[Version]:
    """Those that still have their weights, newest first."""
    return await _find(tx, versions.c.status != "deleted")


async def named(tx: Transaction, name: str) -> Version:
    match = re.fullmatch(r"v?([0-9]{1,9})", name.strip().lower())
    if match and (found := await _find(tx, versions.c.id == int(match[1]))):
        return found[0]
    raise VersionError(f"There is no version {name!r}. `eem models list` shows them.")


async def weights(tx: Transaction, version: Version) -> bytes:
    """In the safetensors format."""
    query = select(version_weights.c.weights).where(version_weights.c.version_id == version.id)
    if (sealed := (await tx.execute(query)).scalar()) is None:
        raise VersionError(f"{version.name} has been deleted.")
    return tx.vault.unseal_bytes(sealed)


async def begin(tx: Transaction, run_id: int, at: datetime) -> None:
    await tx.execute(insert(versions).values(id=run_id, status="training", created_at=at))


async def complete(
    tx: Transaction,
    run_id: int,
    base: str,
    content: bytes,
    passed: bool,
    data: dict[str, Any],
    checks: list[dict[str, Any]],
) -> Version | None:
    """Store a candidate. None if one of its members withdrew while it was trained."""
    await tx.lock(LOCK)
    status = "waiting" if passed else "rejected"
    result = await tx.execute(
        update(versions)
        .where(versions.c.id == run_id, versions.c.status == "training", ~versions.c.withdrawn)
        .values(status=status, base=base, passed=passed, data=data, checks=checks)
    )
    if not result.rowcount:
        return None
    sealed = tx.vault.seal_bytes(content)
    await tx.execute(insert(version_weights).values(version_id=run_id, weights=sealed))
    return (await _find(tx, versions.c.id == run_id))[0]


async def promote(tx: Transaction, name: str, at: datetime, force: bool = False) -> str:
    """Have a version, or `BASE`, serve. `force` overrules the gate. Raises `VersionError`."""
    await tx.lock(LOCK)
    version = None if name.strip().lower() == BASE else await named(tx, name)
    if version and version.status == "deleted":
        raise VersionError(f"{version.name} has been deleted.")
    if version and version.withdrawn:
        raise VersionError(f"{version.name} holds data that has been withdrawn. Run `eem retrain`.")
    if version and not version.passed and not force:
        raise VersionError(f"{version.name} failed the gate. To serve it anyway, use --force.")
    await _set(tx, versions.c.status == "active", status="retired")
    if version:
        await _set(tx, versions.c.id == version.id, status="active", promoted_at=at)
    return version.name if version else BASE


async def rollback(tx: Transaction) -> str:
    """Go back to what served before, and return its name. Raises `VersionError`."""
    await tx.lock(LOCK)
    if (current := await active(tx)) is None:
        raise VersionError("The base model is serving, so there is nothing to roll back.")
    await _set(tx, versions.c.id == current.id, status="rolled back")
    earlier = await _find(
        tx, versions.c.status == "retired", ~versions.c.withdrawn, versions.c.base == current.base
    )
    if not earlier:
        return BASE
    previous = max(earlier, key=lambda version: (version.promoted_at, version.id))
    await _set(tx, versions.c.id == previous.id, status="active")
    return previous.name


async def discard(tx: Transaction, ids: Collection[int]) -> None:
    """Delete these versions' weights. Their figures, which point to nobody, stay."""
    if not ids:
        return
    await tx.lock(LOCK)
    for table in (version_weights, version_members):
        await tx.execute(delete(table).where(table.c.version_id.in_(ids)))
    await tx.execute(
        delete(versions).where(versions.c.id.in_(ids), versions.c.status == "training")
    )
    await _set(tx, versions.c.id.in_(ids), status="deleted")
    tx.erased = True


async def prune(tx: Transaction) -> None:
    """Discard all but the newest few."""
    await tx.lock(LOCK)
    spare = await _find(tx, versions.c.status.not_in(("active", "deleted")))
    # The one to roll back to outlasts any number that wait for approval.
    spare.sort(key=lambda version: version.status != "retired")
    for passed, kept in _KEPT.items():
        alike = [version for version in spare if version.passed == passed]
        newest = max((version.id for version in alike), default=None)
        await discard(tx, [version.id for version in alike[kept:] if version.id != newest])


async def _set(tx: Transaction, which: ColumnElement[bool], **values: object) -> None:
    await tx.execute(update(versions).where(which).values(values))
