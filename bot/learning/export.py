"""Live triplets in the form that `eem train` reads. A record has no member, chat or time."""

from collections.abc import AsyncIterator, Collection

from db import feedback
from db.database import Database
from engine.learning.scrub import scrub


async def triplet_records(
    database: Database, platforms: Collection[str]
) -> AsyncIterator[dict[str, object]]:
    async for answer in feedback.permitted(database, platforms):
        for reaction in answer.reactions:
            yield {
                "context": [scrub(turn) for turn in answer.context],
                "u1": scrub(answer.text),
                "r1": scrub(answer.reply),
                "u2": scrub(reaction.text),
                "s1": answer.positivity,
                "s2": reaction.positivity,
                "source": reaction.source,
                "kind": answer.reply_kind,
                "lambda": answer.lam,
                "rival": answer.rival and scrub(answer.rival),
                "propensity": answer.propensity,
                "model_version": answer.model_version,
            }
