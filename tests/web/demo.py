"""Made-up traffic, put straight into a database."""

import random
from datetime import datetime, timedelta

from sqlalchemy import insert

from db import tables
from db.database import Database


async def add_traffic(
    database: Database, now: datetime, turns: int, members: int = 40, days: int = 56
) -> None:
    """For an empty database. Reactions outside the control arm are 0.1 more positive."""
    dice, vault = random.Random(0), database.vault
    text, authors = vault.seal("A demo message."), [vault.digest(n) for n in range(members)]
    async with database.transaction() as tx:
        chat = {"key": b"demo", "platform": "telegram", "chat_id": vault.seal("demo group")}
        await tx.execute(insert(tables.communities).values(chat))
        opted_in = {"opted_in_at": now, "seen_at": now, "allows_training": True, "community_id": 1}
        await tx.connection.execute(
            insert(tables.members), [{"member": m, **opted_in} for m in authors]
        )
        for start in range(1, turns + 1, 5000):
            rows, reactions = [], []
            for n in range(start, min(start + 5000, turns + 1)):
                at = now - timedelta(days=days * (1 - (n / (turns + 1)) ** dice.uniform(0.7, 1)))
                author, control = dice.choice(authors), dice.random() < 0.2
                rows.append(
                    {
                        "community_id": 1,
                        "member": author,
                        "thread": author,
                        "message_key": n.to_bytes(16),
                    }
                    | {"at": at, "expires_at": at + timedelta(days=180), "keeps_text": True}
                    | {"text": text, "reply": text, "positivity": dice.betavariate(2.2, 2)}
                    | {"replied_at": at + timedelta(seconds=dice.gammavariate(9, 0.3))}
                    | {"control": control, "control_share": 0.2}
                )
                if dice.random() < 0.6:
                    score = dice.uniform(0.2, 0.8) + 0.1 * (not control)
                    reactions.append(
                        {
                            "turn_id": n,
                            "source": "emoji",
                            "emoji": text,
                            "positivity": score,
                            "at": at,
                        }
                    )
            await tx.connection.execute(insert(tables.turns), rows)
            await tx.connection.execute(insert(tables.triplets), reactions)
