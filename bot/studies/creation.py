"""Makes a study: samples messages, collects each arm's replies, and stores all or nothing."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.errors import UserError
from bot.inference.service import REPLY_BATCH
from bot.studies import inputs, naming, sets
from bot.studies.bench import Bench, Respond
from bot.studies.files import File
from bot.studies.plan import CANNED, LIVE, ArmPlan, Plan
from db import overview, sharing, studies
from db.database import Database
from db.sharing import SharedTurn
from db.studies import Arm, NewItem, NewMessage, Study
from engine.decoding.methods import NEED_NORMS, MethodName
from engine.learning.scrub import scrub
from engine.messages import Request
from engine.safety import fixed_replies

# Told how many model replies are done, and of how many.
Progress = Callable[[int, int], None]


@dataclass
class _Draft:
    text: str = field(repr=False)
    where: str = ""
    turn: SharedTurn | None = None
    positivity: float | None = None
    # By arm. A set has one on each line.
    replies: dict[str, str] = field(default_factory=dict, repr=False)


async def create(
    database: Database, bench: Bench, plan: Plan, now: datetime, progress: Progress
) -> Study:
    plan.check()
    name = naming.checked(plan.name, "a study")
    taken = UserError(f"There is already a study called {name}.")
    async with database.transaction(read_only=True) as tx:
        if await studies.find(tx, name):
            raise taken
    drafts = await _sample(database, plan)
    versions = await _collect(bench, plan, drafts, progress)
    async with database.transaction() as tx:
        shared = await sharing.still_shared(tx, [d.turn for d in drafts if d.turn])
        if not (kept := [_stored(d) for d in drafts if not d.turn or d.turn.id in shared]):
            raise UserError("The sampled messages were withdrawn in the meantime.")
        form = plan.kind, plan.scale_keys, plan.replies_wanted
        if not (study := await studies.add(tx, name, *form, plan.raters, plan.in_chat, now)):
            raise taken
        await studies.fill(tx, study, [Arm(a.name, versions.get(a.name)) for a in plan.arms], kept)
    return study


async def _sample(database: Database, plan: Plan) -> list[_Draft]:
    if file := plan.message_file:
        found = await asyncio.to_thread(inputs.read_messages, file)
        chosen = random.Random(plan.seed).sample(list(found), min(plan.size, len(found)))
        return [_Draft(text, found[text]) for text in chosen]
    async with (
        overview.second_connection(database) as reader,
        reader.transaction(read_only=True) as tx,
    ):
        turns = await sharing.sample(tx, plan.size)
    if not turns:
        raise UserError(
            "No live triplet may be shown to raters yet. Members allow it with /optin share."
        )
    # The models too get only the scrubbed text, or a reply could repeat what was taken out.
    return [_Draft(_scrubbed(turn.text), turn=turn) for turn in turns]


def _scrubbed(text: str) -> str:
    return inputs.same(scrub(text))


async def _collect(
    bench: Bench, plan: Plan, drafts: Sequence[_Draft], progress: Progress
) -> dict[str, str]:
    """Returns the version behind each arm that is a model."""
    by_model: dict[tuple[str, MethodName | None], list[ArmPlan]] = defaultdict(list)
    # Models come last, so that a mistake in a file or a name shows before minutes of work.
    for arm in plan.arms:
        if isinstance(arm.source, File):
            await _supply(arm.name, arm.source, drafts, plan.replies_wanted)
        elif arm.source == LIVE:
            for draft in drafts:
                assert draft.turn
                draft.replies[arm.name] = _scrubbed(draft.turn.reply)
        elif arm.source != CANNED:
            by_model[await bench.resolve(arm.source), arm.search].append(arm)
    canned = [arm.name for arm in plan.arms if arm.source == CANNED]
    if canned or plan.kind == "audit":
        for draft, reading in zip(drafts, await bench.read([d.text for d in drafts]), strict=True):
            draft.positivity = reading.positivity if plan.kind == "audit" else None
            draft.replies |= dict.fromkeys(canned, fixed_replies.fallback(reading, [], ()))
    done, total = 0, len(drafts) * sum(map(len, by_model.values()))
    # Likewise, the searches that may lack their norms come before the others.
    for model, search in sorted(by_model, key=lambda each: each[1] not in NEED_NORMS):
        progress(done, total)
        async with bench.open(model, search, drafting=plan.kind == "sets") as respond:
            for arm in by_model[model, search]:
                lam = bench.settings.default_lambda if arm.lam is None else arm.lam
                for start in range(0, len(drafts), REPLY_BATCH):
                    some = drafts[start : start + REPLY_BATCH]
                    requests = [Request(draft.text, lam) for draft in some]
                    replies = await _ask(respond, requests, arm, plan)
                    for draft, reply in zip(some, replies, strict=True):
                        draft.replies[arm.name] = reply
                    progress(done := done + len(some), total)
    return {arm.name: model for (model, _), arms in by_model.items() for arm in arms}


async def _ask(
    respond: Respond, requests: Sequence[Request], arm: ArmPlan, plan: Plan
) -> list[str]:
    if plan.kind != "sets":
        return [inputs.same(reply.text) for reply in await respond(requests)]
    found = [reply.text.splitlines() for reply in await respond(requests)]
    if any(len(own) < plan.set_size for own in found):
        raise UserError(
            f"{arm.name} drafted fewer than {plan.set_size} replies to a message. Choose a "
            "smaller set (--set-size)."
        )
    return [sets.as_item(own[: plan.set_size]) for own in found]


async def _supply(arm: str, file: File, drafts: Sequence[_Draft], wanted: int) -> None:
    if wanted == 1:
        replies, lack = await asyncio.to_thread(inputs.read_replies, file), "no reply"
    else:
        found = await asyncio.to_thread(inputs.read_sets, file)
        replies = {m: sets.as_item(own[:wanted]) for m, own in found.items() if len(own) >= wanted}
        lack = f"fewer than {wanted} rows with a reply"
    if missing := [draft.where for draft in drafts if draft.text not in replies]:
        raise UserError(
            f"{file.name} has {lack} to {len(missing)} of the sampled messages, such as the "
            f"one in {missing[0]}."
        )
    for draft in drafts:
        draft.replies[arm] = replies[draft.text]


def _stored(draft: _Draft) -> NewMessage:
    arms: dict[str, list[str]] = defaultdict(list)
    for arm, reply in draft.replies.items():
        arms[reply].append(arm)
    sent = draft.turn and _scrubbed(draft.turn.reply)
    items = [NewItem(reply, names, live=reply == sent) for reply, names in arms.items()]
    turn_id = draft.turn.id if draft.turn else None
    return NewMessage(draft.text, items or [NewItem(None)], turn_id, draft.positivity)
