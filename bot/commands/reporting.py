"""Reporting a bad reply, and the moderators' list of such reports."""

from textwrap import shorten

from bot.commands.base import Call, command
from bot.platforms.base import CommandSpec
from db import reports, turns
from db.reports import Report

_LISTED = 8
_NOT_A_REPLY = (
    "I keep reports only of conversation replies that I still have a record of, and not of "
    "notices, forms or helpline referrals. Please tell a moderator about this one."
)


@command(
    CommandSpec(
        "report",
        "Report the reply that you answer with this, or else the last one to you",
        message_menu_label="Report this reply",
    )
)
async def report(call: Call) -> str:
    services, sender = call.services, call.sender
    reply_key = await _target(call)
    if reply_key is None:
        return "I found no reply to report. Send /report as a reply to the message that you mean."
    # Memory knows recent replies that the database may not keep.
    remembered = [entry for _, entry in services.memory.find(sender.chat.key, {reply_key})]
    known = remembered[0] if remembered else await turns.by_reply(call.tx, reply_key)
    if known is None:
        # It may be a /rate form with a member's message in it, or a referral, which dates a crisis.
        return _NOT_A_REPLY
    text = known.reply or call.command.reply_to_text
    reported = Report(reply_key, services.now(), text, known.lam, known.model_version)
    await reports.add(call.tx, sender, reported)
    return "Thank you. That reply is withdrawn from training and listed for the moderators."


async def _target(call: Call) -> bytes | None:
    command, sender = call.command, call.sender
    if command.reply_to is not None:
        return call.services.identities.message(command.place.community, command.reply_to)
    session = call.services.memory.session(sender.chat.key, sender.thread, sender.member)
    keys = [entry.reply_key for entry in reversed(session.entries)]
    keys += [turn.reply_key for turn in await turns.latest(call.tx, sender.member, sender.thread)]
    return next(filter(None, keys), None)


@command(CommandSpec("reports", "List the latest reported replies", moderators_only=True))
async def list_reports(call: Call) -> str:
    latest = await reports.latest(call.tx, call.sender.chat, _LISTED)
    if not latest:
        return "No reply has been reported here."
    return "Reported replies, newest first:\n" + "\n".join(map(_line, latest))


def _line(report: Report) -> str:
    lam = "" if report.lam is None else f", λ {report.lam:g}"
    text = shorten(report.reply, 160, placeholder="…") if report.reply else "(text not kept)"
    return f"{report.at:%Y-%m-%d %H:%M} UTC, model {report.model_version or 'unknown'}{lam}: {text}"
