"""Compares the database with what the members saw in their chats."""

from collections import Counter, defaultdict
from datetime import timedelta

from sqlalchemy import select

from bot.conversation.identity import Identities
from bot.conversation.intake import LATE_AFTER, STALE_AFTER
from bot.conversation.outbox import SEND_SECONDS
from bot.platforms.base import Community
from db import counts, tables
from db.database import Database
from tests.faults.crowd import Crowd, Said
from tests.platforms.telegram_server import Json
from tests.scripted import CRISIS

# Beyond what a message that came in time can wait for the model and for flood control.
_LATE = LATE_AFTER + timedelta(seconds=30 + SEND_SECONDS)


async def audit(database: Database, crowd: Crowd) -> tuple[dict[str, int], dict[str, int]]:
    """Counts of what there is, and counts of what there should be none of."""
    async with database.transaction(read_only=True) as tx:
        turns = (await tx.execute(select(tables.turns))).all()
        triplets = (await tx.execute(select(tables.triplets))).all()
        crises = (await counts.totals(tx, []))["crisis_messages"]
    unseal, key = database.vault.unseal, Identities(database.vault).message
    due = {
        key(Community("telegram", said.member.chat.id), said.id): said
        for said in crowd.said
        if said.member.choice != "/optout" and CRISIS not in said.text
    }
    whole = {
        turn.message_key
        for turn in turns
        if (said := due.get(turn.message_key)) and turn.positivity is not None
        if unseal(turn.text) == (said.text if said.member.choice else None)
    }
    replies = _replies(crowd)
    true_pairs = _true_pairs(crowd, replies)
    by_id = {turn.id: turn for turn in turns}

    def is_true(triplet) -> bool:
        first = by_id[triplet.turn_id]
        said = due.get(first.message_key)
        if not replies.get(said) or unseal(first.reply) != replies[said][0]["text"]:
            return False
        if triplet.source == "button":
            return (said.member.chat.id, replies[said][0]["message_id"]) in crowd.votes
        return (said, due.get(by_id[triplet.next_turn_id].message_key)) in true_pairs

    waits = [
        (said.member, timedelta(seconds=answers[0]["date"] - said.date))
        for said, answers in replies.items()
    ]
    late = Counter(member for member, wait in waits if wait > _LATE)
    found = {
        "messages": len(crowd.said),
        "replies": len(replies),
        "turns": len(turns),
        "text triplets": sum(triplet.source == "text" for triplet in triplets),
        "text triplets in the chats": len(true_pairs),
        "vote triplets": sum(triplet.source == "button" for triplet in triplets),
        "crises": crises,
    }
    return found, {
        "turns lost": len(due) - len(whole),
        "turns doubled or not allowed": len(turns)
        - len(due.keys() & {t.message_key for t in turns}),
        "false triplets": sum(not is_true(triplet) for triplet in triplets),
        "crises miscounted": abs(crises - sum(CRISIS in said.text for said in crowd.said)),
        "replies doubled": sum(len(answers) > 1 for answers in replies.values()),
        "replies to stale messages": sum(wait > STALE_AFTER + _LATE for _, wait in waits),
        "members with several late replies": sum(count > 1 for count in late.values()),
    }


def _replies(crowd: Crowd) -> dict[Said, list[Json]]:
    by_id = {(said.member.chat.id, said.id): said for said in crowd.said}
    replies = defaultdict(list)
    for chat in {member.chat for member in crowd.members}:
        for message in chat.from_bot():
            if message["text"].startswith("Reply to"):
                replies[by_id[chat.id, message["reply_to_message"]["message_id"]]].append(message)
    return dict(replies)


def _true_pairs(crowd: Crowd, replies: dict[Said, list[Json]]) -> set[tuple[Said, Said]]:
    """By the chat's visible order alone: a member's first message after a reply to them."""
    timeline = [(said.id, said, False) for said in crowd.said]
    timeline += [(answers[0]["message_id"], said, True) for said, answers in replies.items()]
    pairs, answered = set(), {}
    for _, said, is_reply in sorted(timeline, key=lambda event: event[0]):
        if is_reply:
            answered[said.member] = said
        elif (first := answered.pop(said.member, None)) and CRISIS not in said.text:
            pairs.add((first, said))
    return {pair for pair in pairs if pair[0].member.choice == "/optin"}
