"""The retrain job. Nothing that serves changes until its last transaction."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime

from bot.learning import harvest, lease
from bot.learning.child import learn_in_child
from bot.learning.serving import adapters_of
from bot.settings import Settings
from db import feedback, provenance, runs, versions
from db.database import Database, Transaction
from db.errors import UnavailableError
from db.runs import Outcome, Run
from db.versions import Version
from engine.errors import EngineError
from engine.learning import sampling
from engine.learning.learner import Learner
from engine.learning.records import Assignment, Candidate, TooLittleDataError
from engine.messages import Adapters
from engine.wording import counted

log = logging.getLogger(__name__)

DISCORD_WAITS = (
    "Discord triplets wait for EEM_DISCORD_TRAINING_PERMITTED, because Discord's developer policy "
    "forbids training on its messages without its permission."
)


@dataclass(frozen=True)
class _Plan:
    run_id: int
    # What was active at the start.
    active: Version | None
    # What the candidate must beat. None for the base model.
    to_beat: Adapters | None
    # The active version was built on another base model.
    outdated: bool
    # A version has to be replaced, or the last run's work redone, however little is new.
    rebuild: bool
    # Versions that hold withdrawn data.
    withdrawn: list[int]
    last_verdict: datetime | None


@dataclass(frozen=True)
class Retrainer:
    settings: Settings
    database: Database
    learner: Learner
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    compute: Callable[[Learner, Assignment], Awaitable[Candidate]] = learn_in_child

    async def run(self, night: date | None = None) -> Run | None:
        """None if another run is under way or has taken over, or that night has had its run."""
        async with self.database.transaction() as tx:
            run_id = await lease.claim(tx, night, self.now())
        if run_id is None:
            return None
        renewing = asyncio.create_task(lease.keep(self.database, run_id, self.now))
        try:
            return await self._attempt(run_id)
        except EngineError as error:
            return await self._fail(run_id, str(error))
        except BaseException:
            with suppress(UnavailableError):  # Then the lease lapses by itself.
                async with self.database.transaction() as tx:
                    await lease.abandon(tx, run_id, self.now())
            raise
        finally:
            renewing.cancel()

    async def _attempt(self, run_id: int) -> Run | None:
        async with self.database.transaction() as tx:
            plan = await self._plan(tx, run_id)
        platforms = self.settings.training_platforms
        found = await harvest.gather(
            self.database, platforms, run_id, plan.last_verdict, self.now()
        )
        candidate, reason = None, ""
        try:
            candidate = await self.compute(self.learner, await self._assignment(plan, found))
        except TooLittleDataError as error:
            reason = f"{error}{await self._discord_note()}"
        async with self.database.transaction() as tx:
            if not await runs.report(tx, run_id, self.now()):
                return None
            outcome: Outcome = "skipped"
            if candidate:
                await provenance.narrow(tx, run_id, found.contributors(candidate.members))
                outcome, reason = await self._store(tx, plan, candidate)
            if outcome in ("skipped", "interrupted"):
                await versions.discard(tx, [run_id])
            if plan.outdated and await versions.active(tx) == plan.active:
                await versions.promote(tx, versions.BASE, self.now())
            reason += await _remove(tx, plan.withdrawn)
            await versions.prune(tx)
            return await runs.report(tx, run_id, self.now(), outcome, reason)

    async def _fail(self, run_id: int, reason: str) -> Run | None:
        async with self.database.transaction() as tx:
            await versions.discard(tx, [run_id])
            # A lasting fault must not keep someone in the model for good.
            if any(run.outcome == "failed" for run in await runs.latest(tx, 2)):
                reason += await _remove(
                    tx, [v.id for v in await versions.stored(tx) if v.withdrawn]
                )
            return await runs.report(tx, run_id, self.now(), "failed", reason)

    async def _plan(self, tx: Transaction, run_id: int) -> _Plan:
        platforms = self.settings.training_platforms
        await provenance.withdraw_unpermitted(tx, platforms)
        stored = await versions.stored(tx)
        withdrawn = [version for version in stored if version.withdrawn]
        active, last = await versions.active(tx), await runs.last_judged(tx)
        # As after an upgrade. The base model is already answering in its place.
        outdated = active is not None and active.base != self.learner.base_version()
        # That run may have been a rebuild, and have removed the version that called for one.
        retry = any(run.outcome in ("interrupted", "failed") for run in await runs.latest(tx, 2))
        replacing = any(version.status in ("active", "waiting") for version in withdrawn)
        await versions.begin(tx, run_id, self.now())
        await provenance.enrol(tx, run_id, platforms)
        return _Plan(
            run_id,
            active,
            to_beat=await adapters_of(tx, None if outdated or active in withdrawn else active),
            outdated=outdated,
            rebuild=outdated or replacing or retry,
            withdrawn=[version.id for version in withdrawn],
            last_verdict=last.started_at if last else None,
        )

    async def _assignment(self, plan: _Plan, found: harvest.Harvest) -> Assignment:
        settings = self.settings
        if found.new < settings.retrain_min_new and not plan.rebuild:
            replies = counted(found.new, "reply has", "replies have")
            raise TooLittleDataError(
                f"Too little new data: {replies} new reactions or ratings, and "
                f"EEM_RETRAIN_MIN_NEW is {settings.retrain_min_new}."
            )
        training, held_out = await asyncio.to_thread(sampling.split, found.feedback, plan.run_id)
        contributors = found.contributors({each.member for each in training})
        async with self.database.transaction() as tx:
            await provenance.narrow(tx, plan.run_id, contributors)
        log.info("Retraining, for up to %g minutes.", settings.retrain_minutes)
        return Assignment(training, held_out, plan.to_beat, settings.retrain_minutes, plan.run_id)

    async def _store(
        self, tx: Transaction, plan: _Plan, candidate: Candidate
    ) -> tuple[Outcome, str]:
        checks = [asdict(check) for check in candidate.checks]
        version = await versions.complete(
            tx,
            plan.run_id,
            candidate.base,
            candidate.weights,
            not candidate.failed,
            candidate.data,
            checks,
        )
        if version is None:
            return "interrupted", "A member withdrew during training, so its result was dropped."
        against = f"against {plan.to_beat.version if plan.to_beat else 'the base model'}"
        if candidate.failed:
            failed = ", ".join(candidate.failed)
            return "rejected", f"{version.name} failed the gate {against}, on: {failed}."
        passed = f"{version.name} passed the gate {against}"
        # An operator who changed the version in the meantime is not overruled.
        now_active = await versions.active(tx)
        changed = (now_active and now_active.id) != (plan.active and plan.active.id)
        if self.settings.retrain_needs_approval or changed:
            return "waiting", f"{passed}. To serve it: eem models promote {version.name}"
        await versions.promote(tx, version.name, self.now())
        return "promoted", f"{passed}, and now serves."

    async def _discord_note(self) -> str:
        if self.settings.discord_training_permitted:
            return ""
        async with self.database.transaction(read_only=True) as tx:
            in_use = self.settings.discord_token or await feedback.has_opted_in(tx, "discord")
        return f" {DISCORD_WAITS}" if in_use else ""


async def _remove(tx: Transaction, withdrawn: list[int]) -> str:
    if not withdrawn:
        return ""
    note = ""
    while (active := await versions.active(tx)) and active.id in withdrawn:
        note = f" Now serving: {await versions.rollback(tx)}."
    await versions.discard(tx, withdrawn)
    names = ", ".join(f"v{number}" for number in withdrawn)
    return f" Deleted {names}, which held withdrawn data.{note}"
