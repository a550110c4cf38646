"""`/rate`: a study's form as one private message, whose buttons hold all of its state."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot import texts
from bot.commands.base import Call, command
from bot.conversation.services import Services
from bot.platforms.base import MAX_TEXT_LENGTH, Button, ButtonPress, CommandSpec, Outgoing
from bot.studies.desk import Desk, Page
from bot.studies.plan import MAX_SET
from bot.studies.questions import Question
from db import members, raters, studies
from db.ballots import Ballot
from db.database import Transaction
from db.keys import Sender
from db.members import Consent
from db.studies import Study

PREFIX = "eem:rate:"
# An item's id, and the answers given so far. With neither, it asks for the next item.
_ACTION = re.compile(rf"{PREFIX}([a-z]*):([0-{MAX_SET}]*)")
# The most of one message or reply that is shown. It is less if the form would not fit.
_SHOWN = 600
# For the lines around the texts and the questions.
_MARGIN = 150

_GO_DIRECT = (
    "Rating is private. Send me /rate in a direct chat, and I'll include this chat's items."
)
_OPTED_OUT = "You've opted out here, so I can't keep your ratings. /optin changes that."
_NOTHING = "There's nothing for you to rate just now."
_KEPT = (
    "I'm an AI. I keep your ratings, without your name, and may train my model on them. /forget "
    "deletes them, and my next retrain then rebuilds the model without them."
)


@command(CommandSpec("rate", "Rate replies for a study, in private"), personal=True)
async def rate(call: Call) -> str | Outgoing:
    services, place = call.services, call.command.place
    if place.community.platform == "terminal":
        return "The terminal has no buttons. `eem study invite` gives you a web form."
    if not await _admit(services, call.tx, call.sender):
        return _OPTED_OUT
    if not place.direct and not services.outbox.adapter(place).private_answers:
        return _GO_DIRECT
    form = await _next_form(services, call.tx, call.sender)
    return replace(form, text=f"{form.text}\n\n{_KEPT}") if form.buttons else form


async def press(services: Services, press: ButtonPress) -> str | Outgoing:
    match = _ACTION.fullmatch(press.action)
    if not match or not (
        press.place.direct or services.outbox.adapter(press.place).private_answers
    ):
        return texts.UNKNOWN_BUTTON
    item_id, given = match[1], [int(digit) for digit in match[2]]
    sender = services.identities.sender(press.place, press.member_id)
    async with services.database.transaction() as tx:
        if not await _admit(services, tx, sender):
            return _OPTED_OUT
        study = await studies.of_item(tx, item_id)
        if study is None or not study.in_chat:
            return await _next_form(services, tx, sender)
        desk = await _desk(services, tx, sender, study)
        if any(n > q.top for q, n in zip(desk.questions, given, strict=False)):
            return texts.UNKNOWN_BUTTON
        if len(given) < len(desk.questions):
            page = await desk.show(item_id)
            return (
                _form(desk, page, given) if page.ballot else await _next_form(services, tx, sender)
            )
        answers = {question.key: n for question, n in zip(desk.questions, given, strict=False)}
        return _form(desk, await desk.answer(item_id, answers))


async def _admit(services: Services, tx: Transaction, sender: Sender) -> bool:
    """Being seen in a chat is what lets a member rate its messages."""
    if await members.consent(tx, sender) is Consent.OUT:
        return False
    await members.see(tx, sender, services.now())
    return True


async def _desk(services: Services, tx: Transaction, sender: Sender, study: Study) -> Desk:
    assert sender.member is not None
    rater = await raters.for_member(tx, study, sender.member)
    return Desk(tx, study, rater, services.now(), sender.chat.key)


async def _next_form(services: Services, tx: Transaction, sender: Sender) -> Outgoing:
    """From the oldest study that has an item for them."""
    form = Outgoing(_NOTHING, private=True)
    for study in await studies.every(tx):
        if study.in_chat:
            desk = await _desk(services, tx, sender, study)
            page = await desk.resume()
            if page.ballot:
                return _form(desk, page)
            if page.previous:
                form = Outgoing(
                    _NOTHING, (_button("Change my votes", page.previous),), private=True
                )
            else:
                await raters.remove_if_idle(tx, desk.rater)
    return form


def _form(desk: Desk, page: Page, given: Sequence[int] = ()) -> Outgoing:
    back = [_button("Back", page.previous)] if page.previous else []
    if (ballot := page.ballot) is None:
        text = f"That's all of this study. Thank you! Items that you rated: {page.done}."
        return Outgoing(text, (*back, _button("Another study", "")), private=True)
    lines = [f"Item {page.number} of {page.total}", "", *_texts(ballot, desk.questions), ""]
    for place, question in enumerate(desk.questions):
        line = f"{question.title}: {question.statement}"
        if place < len(given):
            line += f" ✓ {question.labels[given[place]]}"
        elif ballot.answers:
            line += f" (earlier: {question.labels[ballot.answers[question.key]]})"
        lines.append(line)
    asked = desk.questions[len(given)]
    lines += ["", f"Your answer for {asked.title}? {', '.join(asked.labels)}"]
    buttons = [_button(label, ballot.id, [*given, n]) for n, label in enumerate(asked.labels)]
    buttons += [_button("Back", ballot.id)] if given else back
    return Outgoing("\n".join(lines), tuple(buttons), private=True)


def _button(label: str, item_id: str, given: Sequence[int] = ()) -> Button:
    return Button(label, f"{PREFIX}{item_id}:{''.join(map(str, given))}")


def _texts(ballot: Ballot, questions: Sequence[Question]) -> list[str]:
    """The longest are cut first, and alike at each step, so that the questions always fit."""
    count = len(ballot.replies)
    titles = ["Reply"] if count == 1 else [f"Reply {n}" for n in range(1, count + 1)]
    shown = dict(zip(["Message", *titles], [ballot.message, *ballot.replies], strict=True))
    asking = sum(
        len(f"{q.title}: {q.statement} (earlier: {max(q.labels, key=len)}) ") for q in questions
    )
    room = MAX_TEXT_LENGTH - asking - len(_KEPT) - _MARGIN - sum(len(title) + 3 for title in shown)
    limit = _SHOWN
    while sum(min(len(text), limit) for text in shown.values()) > room:
        limit -= 10
    return [f"{title}: {_short(text, limit)}" for title, text in shown.items()]


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
