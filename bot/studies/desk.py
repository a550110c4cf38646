"""One rater's way through a study, the same in chat and on the web."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.studies.questions import Question, asked_in
from db import ballots
from db.ballots import Ballot
from db.database import Transaction
from db.raters import Rater
from db.studies import Study

# For this long, the item in front of someone is the last to be dealt to others.
_HOLD = timedelta(minutes=30)


@dataclass(frozen=True)
class Page:
    # None when nothing is left to rate.
    ballot: Ballot | None
    # The id of the item before.
    previous: str | None
    number: int
    done: int
    # It shrinks as other raters finish items.
    total: int


@dataclass(frozen=True)
class Desk:
    tx: Transaction
    study: Study
    rater: Rater
    now: datetime
    # Where a member is rating.
    chat: bytes | None = None

    @property
    def questions(self) -> tuple[Question, ...]:
        return asked_in(self.study)

    async def resume(self) -> Page:
        await ballots.release_lapsed(self.tx, self.rater, self.now)
        hand = await ballots.hand(self.tx, self.rater, self.now)
        waiting = [item_id for item_id, answered in hand.items() if not answered]
        if not waiting:
            waiting = await ballots.deal(
                self.tx, self.study, self.rater, 1, self.now, _HOLD, self.chat
            )
        return await self.show(waiting[0] if waiting else None)

    async def show(self, item_id: str | None) -> Page:
        """The page has no ballot unless the item was dealt to this rater, who may still see it."""
        hand = await ballots.hand(self.tx, self.rater, self.now)
        order, ballot, place = list(hand), None, len(hand)
        if item_id in hand:
            [ballot] = await ballots.dealt(self.tx, self.rater, self.now, item_id)
            place = order.index(ballot.id)
        total = len(hand) + await ballots.undealt(self.tx, self.study, self.rater, self.now)
        return Page(
            ballot, order[place - 1] if place else None, place + 1, sum(hand.values()), total
        )

    async def answer(self, item_id: str, answers: Mapping[str, int]) -> Page:
        """Count the vote, and go on to the item after it."""
        order = list(await ballots.hand(self.tx, self.rater, self.now))
        if item_id in order:
            await ballots.vote(self.tx, self.rater, [(item_id, answers)], self.now)
            if item_id != order[-1]:
                return await self.show(order[order.index(item_id) + 1])
        return await self.resume()
