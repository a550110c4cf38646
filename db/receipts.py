"""Recognises an event that a platform delivers twice."""

from datetime import datetime

from db.database import Transaction
from db.tables import receipts


async def claim(tx: Transaction, key: bytes, at: datetime) -> bool:
    """True the first time only."""
    return await tx.insert_new(receipts, key=key, at=at)
