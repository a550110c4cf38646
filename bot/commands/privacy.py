"""A member's choices about their data."""

import asyncio
import gzip
import json
from datetime import datetime

from bot import texts
from bot.commands.base import Call, command
from bot.conversation.services import Services
from bot.platforms.base import Attachment, ButtonPress, CommandSpec, Outgoing
from db import members, personal, receipts, retention, sharing
from db.database import Transaction
from db.keys import Sender

# Under Discord's limit on uploads, the lower of the two.
_COMPRESS_ABOVE = 8_000_000


async def _opt_in(services: Services, tx: Transaction, sender: Sender, training: bool) -> str:
    await members.opt_in(tx, sender, services.now(), training)
    return texts.opted_in(training)


async def _opt_out(services: Services, tx: Transaction, sender: Sender) -> str:
    assert sender.member is not None
    await personal.opt_out(tx, sender.member, sender.chat, services.now())
    services.memory.forget(sender.member, sender.chat.key)
    return texts.OPTED_OUT


async def press(services: Services, press: ButtonPress) -> str | None:
    """A consent button acts for whoever presses it. None if it is no such button."""
    sender = services.identities.sender(press.place, press.member_id)
    receipt = services.database.vault.digest("press", sender.chat.platform, press.id)
    async with services.database.transaction() as tx:
        if press.id and not await receipts.claim(tx, receipt, services.now()):
            return f"In this chat you have {(await members.consent(tx, sender)).value}."
        if press.action == texts.OPT_OUT:
            return await _opt_out(services, tx, sender)
        if press.action in (texts.OPT_IN, texts.OPT_IN_TRAINING):
            training = press.action == texts.OPT_IN_TRAINING and services.trains_on(sender)
            return await _opt_in(services, tx, sender, training)
    return None


@command(CommandSpec("privacy", "What the bot keeps, and your choices"))
async def privacy(call: Call) -> Outgoing:
    training = call.services.trains_on(call.sender)
    consent = await members.consent(call.tx, call.sender)
    lines = [
        texts.I_AM_AN_AI,
        texts.choices(training),
        "A message about suicide or self-harm is counted, never stored. A reply of mine that "
        f"someone reports is kept for moderators for {retention.REPORTS.days} days. Nobody else "
        "is shown your mood, and my model runs on my operator's own machine.",
        texts.sharing(await sharing.shares(call.tx, call.sender)),
        f"In this chat you have {consent.value}. Use /optin or /optout to choose, /mydata for a "
        "copy of your data, and /forget to delete it.",
    ]
    if url := call.services.settings.privacy_url:
        lines.append(f"The operator's privacy policy: {url}")
    return Outgoing("\n".join(lines), texts.consent_buttons(training), private=True)


@command(
    CommandSpec(
        "optin",
        'Let the bot keep your messages to it here; add "share" to have them rated',
        "share",
    ),
    personal=True,
)
async def optin(call: Call) -> str:
    training = call.services.trains_on(call.sender)
    done = await _opt_in(call.services, call.tx, call.sender, training)
    shares = call.argument.lower() == "share"
    await sharing.set_sharing(call.tx, call.sender, call.services.now() if shares else None)
    return f"{done} {texts.TRIALS}\n{texts.sharing(shares)}\n{texts.I_AM_AN_AI}"


@command(CommandSpec("optout", "Delete your data in this chat and keep no more"), personal=True)
async def optout(call: Call) -> str:
    return f"{await _opt_out(call.services, call.tx, call.sender)}\n{texts.I_AM_AN_AI}"


@command(
    CommandSpec("mydata", "Get a copy of all that the bot keeps about you"),
    personal=True,
    only_reads=True,
)
async def mydata(call: Call) -> str | Outgoing:
    place = call.command.place
    if not place.direct and not call.services.outbox.adapter(place).private_answers:
        return "That's for your eyes only. Send me /mydata in a direct chat; it covers every chat."
    assert call.sender.member is not None
    data = await personal.export(call.tx, call.sender.member)
    attachment = await asyncio.to_thread(_as_file, data)
    return Outgoing("This is all that I keep about you.", attachment=attachment, private=True)


def _as_file(data: object) -> Attachment:
    text = json.dumps(data, default=datetime.isoformat, ensure_ascii=False, indent=1)
    content = text.encode(errors="replace")
    if len(content) > _COMPRESS_ABOVE:
        return Attachment("eem-data.json.gz", gzip.compress(content))
    return Attachment("eem-data.json", content)


@command(CommandSpec("forget", "Delete all that the bot keeps about you"), personal=True)
async def forget(call: Call) -> str:
    assert call.sender.member is not None
    await personal.forget(call.tx, call.sender.member)
    call.services.memory.forget(call.sender.member)
    return (
        "I've deleted everything I kept about you, in every chat. Only opt-outs stay. If my model "
        "learned from you, its next retrain rebuilds it without you."
    )
