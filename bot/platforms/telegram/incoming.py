"""Telegram's objects as the core's events."""

from collections.abc import Awaitable, Callable

import telegram
from telegram import MessageEntity

from bot.platforms.base import (
    ButtonPress,
    Command,
    Community,
    Deletion,
    Edit,
    Message,
    Migration,
    Place,
    Reaction,
)


def community(chat_id: int) -> Community:
    return Community("telegram", chat_id)


def place(source: telegram.MaybeInaccessibleMessage) -> Place:
    topic = None
    # Outside forums a chain of replies has a thread id too, but cannot be posted to.
    if isinstance(source, telegram.Message) and source.is_topic_message:
        topic = source.message_thread_id
    direct = source.chat.type == telegram.Chat.PRIVATE
    return Place(community(source.chat.id), topic or 0, direct=direct)


def migration(source: telegram.Message) -> Migration | None:
    """Telegram announces a migration in both chats; either notice will do."""
    if source.migrate_to_chat_id:
        return Migration(community(source.chat_id), community(source.migrate_to_chat_id))
    if source.migrate_from_chat_id:
        return Migration(community(source.migrate_from_chat_id), community(source.chat_id))
    return None


def is_service_message(source: telegram.Message) -> bool:
    """A join, a pin, a new topic and the like: nothing that a member wrote or sent."""
    return not (source.text or source.effective_attachment or source.checklist)


def is_command(source: telegram.Message) -> bool:
    # Forwarding somebody's "/forget" must not run it.
    return _command_entity(source) is not None and source.forward_origin is None


def message(source: telegram.Message, me: telegram.User) -> Message:
    mentions = _mentions(source, me)
    text = _text_without(source, mentions)
    target = _own_reply_target(source, me)
    return Message(
        place(source),
        source.id,
        _member_id(source),
        text if text or source.text else None,
        source.date,
        mentions_bot=bool(mentions),
        reply_to=target.id if target else None,
        from_bot=_is_from_bot(source),
        forwarded=source.forward_origin is not None,
    )


def command(
    source: telegram.Message, me: telegram.User, is_moderator: Callable[[], Awaitable[bool]]
) -> Command | None:
    """None if it names another bot, or comes from one."""
    entity = _command_entity(source)
    if entity is None or _is_from_bot(source):
        return None
    name, _, addressee = _entity_text(source, entity)[1:].lower().partition("@")
    if addressee and addressee != (me.username or "").lower():
        return None
    target = _own_reply_target(source, me)
    return Command(
        place(source),
        source.id,
        _member_id(source),
        name,
        _text_without(source, [entity, *_mentions(source, me)]),
        source.date,
        is_moderator,
        reply_to=target.id if target else None,
        reply_to_text=target.text if target else None,
    )


def edit(source: telegram.Message, me: telegram.User) -> Edit | Deletion:
    cuts = _mentions(source, me)
    entity = _command_entity(source)
    if entity and _entity_text(source, entity).lower().partition("@")[0] == "/chat":
        cuts.append(entity)
    if text := _text_without(source, cuts):
        return Edit(community(source.chat_id), source.id, text)
    # The member took their words back, so the old ones must go.
    return Deletion(community(source.chat_id), (source.id,))


def reactions(change: telegram.MessageReactionUpdated) -> list[Reaction]:
    """Telegram sends the lists before and after; the core wants the differences."""
    if change.user is None:
        return []
    old, new = (
        [item.emoji for item in items if isinstance(item, telegram.ReactionTypeEmoji)]
        for items in (change.old_reaction, change.new_reaction)
    )
    differences = [(emoji, False) for emoji in old if emoji not in new]
    differences += [(emoji, True) for emoji in new if emoji not in old]
    return [
        Reaction(community(change.chat.id), change.message_id, change.user.id, emoji, added)
        for emoji, added in differences
    ]


def button_press(query: telegram.CallbackQuery) -> ButtonPress | None:
    if query.message is None or query.data is None:
        return None
    return ButtonPress(
        place(query.message), query.message.message_id, query.from_user.id, query.data, query.id
    )


def _member_id(source: telegram.Message) -> int | None:
    # Beside `sender_chat`, `from` is a placeholder that many people share.
    return source.from_user.id if source.from_user and not source.sender_chat else None


def _is_from_bot(source: telegram.Message) -> bool:
    if source.sender_chat:
        # The placeholder is marked as a bot, though only a linked channel's copy is automatic.
        return bool(source.is_automatic_forward)
    return bool(source.from_user and source.from_user.is_bot)


def _own_reply_target(source: telegram.Message, me: telegram.User) -> telegram.Message | None:
    target = source.reply_to_message
    # Every message in a topic looks like a reply to the one that opened it.
    if target is None or target.forum_topic_created or target.from_user != me:
        return None
    return target


def _entities(source: telegram.Message) -> tuple[MessageEntity, ...]:
    return source.entities or source.caption_entities


def _command_entity(source: telegram.Message) -> MessageEntity | None:
    commands = (e for e in _entities(source) if e.type == MessageEntity.BOT_COMMAND)
    return next((entity for entity in commands if entity.offset == 0), None)


def _mentions(source: telegram.Message, me: telegram.User) -> list[MessageEntity]:
    handle = f"@{me.username}".lower()
    return [
        entity
        for entity in _entities(source)
        if (entity.type == MessageEntity.MENTION and _entity_text(source, entity).lower() == handle)
        or (entity.type == MessageEntity.TEXT_MENTION and entity.user == me)
    ]


def _code_units(source: telegram.Message) -> bytes:
    """Entities count UTF-16 units, two bytes each."""
    return (source.text or source.caption or "").encode("utf-16-le", "replace")


def _entity_text(source: telegram.Message, entity: MessageEntity) -> str:
    units = _code_units(source)[2 * entity.offset : 2 * (entity.offset + entity.length)]
    return units.decode("utf-16-le", "replace")


def _text_without(source: telegram.Message, cuts: list[MessageEntity]) -> str:
    units, start, pieces = _code_units(source), 0, []
    for entity in sorted(cuts, key=lambda entity: entity.offset):
        pieces.append(units[start : 2 * entity.offset])
        start = 2 * (entity.offset + entity.length)
    pieces.append(units[start:])
    kept = (piece.decode("utf-16-le", "replace").strip() for piece in pieces)
    return " ".join(filter(None, kept))
