"""Turns stored reactions and ratings into what a retrain learns from."""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from statistics import fmean

from db import feedback, provenance
from db.database import Database
from db.feedback import Answer
from engine.learning.records import Feedback

# Far more than a night can train on. They bound memory.
_MOST = 20_000
_MOST_A_MEMBER = 1000


@dataclass(frozen=True)
class Harvest:
    feedback: list[Feedback]
    # How many of those have had a reaction or a rating since the last verdict.
    new: int
    # For each member, those whose votes on the replies to them count.
    raters: dict[bytes, set[bytes]]

    def contributors(self, members: Collection[bytes]) -> set[bytes]:
        """Whom a version must list if it is trained on the replies to these members."""
        raters = {rater for member in members for rater in self.raters.get(member, ())}
        return {*members, *map(provenance.as_rater, raters)}


async def gather(
    database: Database,
    platforms: Collection[str],
    version_id: int,
    since: datetime | None,
    now: datetime,
) -> Harvest:
    found, new = [], 0
    counts: Counter[bytes] = Counter()
    raters: dict[bytes, set[bytes]] = defaultdict(set)
    async with aclosing(feedback.permitted(database, platforms, version_id)) as answers:
        async for answer in answers:
            if answer.reply_kind != "generated" or counts[answer.member] == _MOST_A_MEMBER:
                continue
            if not answer.opens_conversation:
                # Raters see no earlier turns, so they would mark down a reply that draws on them.
                answer = replace(answer, ratings=[])
                if not answer.reactions:
                    continue
            counts[answer.member] += 1
            raters[answer.member].update(rating.rater for rating in answer.ratings)
            found.append(_as_feedback(answer, now))
            times = [r.at for r in answer.reactions] + [r.at for r in answer.ratings]
            new += since is None or max(times) > since
            if len(found) == _MOST:
                break
    return Harvest(found, new, raters)


def _as_feedback(answer: Answer, now: datetime) -> Feedback:
    reactions = [reaction.positivity for reaction in answer.reactions]
    # However kind, a reply that makes no sense earns nothing.
    ratings = [(r.content + r.elicitation) / 4 if r.content else 0.0 for r in answer.ratings]
    return Feedback(
        member=answer.member,
        turns=(*answer.context, answer.text),
        reply=answer.reply,
        rival=answer.rival,
        propensity=answer.propensity or 1.0,
        s1=answer.positivity,
        reward=fmean(fmean(scores) for scores in (reactions, ratings) if scores),
        age_days=(now - answer.at) / timedelta(days=1),
    )
