"""Nothing of a member is readable in what a real `eem run` leaves behind."""

import asyncio
import base64
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from time import monotonic

from db import tables
from tests.cli.conftest import eem
from tests.conftest import SECRET
from tests.operations.conftest import sqlite_only
from tests.platforms import discord_server
from tests.platforms.process import eem_run
from tests.platforms.telegram_chat import Chat
from tests.platforms.telegram_server import TOKEN, ApiError
from tests.platforms.waiting import eventually
from tests.scripted import CRISIS, FAIL

ADA = {"id": 7123456789, "is_bot": False, "first_name": "Adalberta", "username": "adalberta_w"}
DISCORD_ID, GROUP_ID = 812345678901234567, -1009988776655
WORDS = ("purple", "zebra", "marmalade", "Adalberta", "adalberta_w", CRISIS, "Reply to")


def readable_in(content: bytes) -> list[bytes]:
    """In any form that a database or a log is likely to give them."""
    secrets = (*WORDS, TOKEN.partition(":")[2], discord_server.TOKEN, SECRET)
    numbers = (ADA["id"], DISCORD_ID, GROUP_ID)
    forms = [b"%d" % abs(number) for number in numbers]
    for text in secrets:
        plain = text.encode()
        forms += [
            plain,
            text.encode("utf-16-le"),
            plain.hex().encode(),
            base64.b64encode(plain[:6]),
        ]
    for number in numbers:
        size = 6 if abs(number) < 2**47 else 8
        forms += [number.to_bytes(size, order, signed=True) for order in ("big", "little")]
    return [form for form in forms if form in content]


async def talk(telegram, discord) -> None:
    group = Chat(telegram, {"id": GROUP_ID, "type": "supergroup", "title": "marmalade club"})
    direct = Chat.direct(telegram, ADA)
    group.promote(ADA)
    await group.ask(ADA, "/chat purple, before any choice")
    await group.command(ADA, "/block zebra crossing")
    for chat in (group, direct):
        await chat.command(ADA, "/optin share")
        message = chat.say(ADA, "/chat my purple secret")
        reply = await chat.reply_to(message)
        chat.edit(message, "/chat my purple secret, edited")
        await chat.ask(ADA, "more purple", reply_to=reply)
        await chat.command(ADA, "/report", reply_to=reply)
    await direct.answer_to(direct.say(ADA, "/mydata"))
    # Faults, whose errors quote the message and the token.
    for text in (f"purple {FAIL}", f"purple, I want to {CRISIS}"):
        await direct.answer_to(direct.say(ADA, text))
    telegram.failures["sendMessage"].append(ApiError(502, f"/bot{TOKEN}: purple"))
    direct.say(ADA, "purple, never answered")
    await eventually(lambda: not telegram.failures["sendMessage"])
    await eventually(lambda: discord.identifications, 90)
    await discord.direct_message("purple on discord")
    await eventually(lambda: any("Reply to" in text for text in discord.sent))


async def test_no_text_id_or_token_is_in_the_database_its_log_the_logs_or_a_backup(
    telegram, discord, tmp_path, monkeypatch
):
    monkeypatch.setitem(discord_server.MEMBER, "id", str(DISCORD_ID))
    monkeypatch.setenv("EEM_SECRET_KEY", SECRET)
    on_discord = {"DISCORD_TOKEN": discord_server.TOKEN, "LOOPBACK_DISCORD_URL": discord.url}
    async with eem_run(tmp_path, telegram, EEM_SECRET_KEY=SECRET, **on_discord) as bot:
        await telegram.polled()
        await talk(telegram, discord)
        backup = await asyncio.to_thread(eem, "backup", "eem.backup")
        assert backup.returncode == 0, backup.stderr
    # It was killed, so its log is as full as it gets.
    files = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert all(files[name] for name in ("eem.db", "eem.db-wal", "eem.log", "eem.backup"))
    assert "ERROR" in bot.log
    assert {name: found for name, data in files.items() if (found := readable_in(data))} == {}
    assert readable_in(json.dumps(telegram.updates).encode())

    monkeypatch.setenv("EEM_DATA_DIR", str(tmp_path / "elsewhere"))
    restored = json.loads(eem("restore", "eem.backup", "--json").stdout)
    assert restored["turns"] >= 6 and restored["triplets"] >= 2


@sqlite_only
async def test_what_is_erased_during_a_backup_leaves_the_log_after_it(world, monkeypatch):
    def on_disk() -> bytes:
        return b"".join(path.read_bytes() for path in Path().glob("eem.db*"))

    monkeypatch.setattr("db.database._LOG_RETRY_SECONDS", 0)
    await world.command("/optin")
    await world.say("my purple secret")
    [turn] = await world.rows(tables.turns)
    with closing(sqlite3.connect("eem.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM turns").fetchall()
        started = monotonic()
        assert "deleted" in (await world.command("/forget")).text
        assert monotonic() - started < 10  # SQLite's usual wait would be 15 s.
    await world.totals()
    assert turn.text not in on_disk() and turn.member not in on_disk()
