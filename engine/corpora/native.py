"""Each publisher's own format, read as conversations: (split, {"id", "turns", ...})."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, cycle, groupby, takewhile
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

# The text of each file that was downloaded, or was in the archive, by its path.
Files = Mapping[str, str]
Conversations = Iterator[tuple[str, dict[str, Any]]]

_DEAL_BUTTONS = ("Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away")
_IRC_MESSAGE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> (.*)")
_IRC_BOTS = ("ubotu", "ubottu")


def empatheticdialogues(files: Files) -> Conversations:
    for path, text in files.items():
        # It only looks like CSV: quotation marks are plain text, and commas are spelled out.
        lines = (line.split(",") for line in text.split("\n")[1:] if line.strip())
        rows = ([cell.replace("_comma_", ",") for cell in cells[:6]] for cells in lines)
        for (name, emotion, situation), own in groupby(rows, itemgetter(0, 2, 3)):
            said = (("speaker" if int(row[1]) % 2 else "listener", row[5]) for row in own)
            labels = {"emotion": emotion, "situation": situation.strip()}
            yield _stem(path), _conversation(name, said) | labels


def personachat(files: Files) -> Conversations:
    for path, text in files.items():
        split = _stem(path).partition("_")[0]
        # Lines are numbered from 1 in each conversation. The personas' have no tab.
        for number, block in enumerate(re.split(r"^(?=1 )", text, flags=re.MULTILINE)[1:]):
            pairs = (line.partition(" ")[2].split("\t") for line in block.split("\n"))
            turns = (turn for pair in pairs if len(pair) > 1 for turn in pair[:2])
            said = (each for each in zip(cycle("AB"), turns) if each[1] != "__SILENCE__")
            yield split, _conversation(f"{split}-{number}", said)


def topicalchat(files: Files) -> Conversations:
    for path, text in files.items():
        for name, chat in json.loads(text).items():
            said = map(itemgetter("agent", "message"), chat["content"])
            yield _stem(path).partition("_")[0], _conversation(name, said)


def casino(files: Files) -> Conversations:
    for path, text in files.items():
        for chat in json.loads(text):
            logged = map(itemgetter("id", "text"), chat["chat_logs"])
            said = (each for each in logged if each[1] not in _DEAL_BUTTONS)
            yield _stem(path).removeprefix("casino_"), _conversation(chat["dialogue_id"], said)


def chitchat(files: Files) -> Conversations:
    for text in files.values():
        for name, chat in json.loads(text).items():
            said = ((m["sender"], m["text"]) for burst in chat["messages"] for m in burst)
            yield "train", _conversation(name, said)


def selfdialogue(files: Files) -> Conversations:
    """Mechanical Turk's results, less the work that the authors rejected or blocked."""
    blocked = {name for path in files if path.endswith(".txt") for name in files[path].split()}
    for path in (path for path in files if path.endswith(".csv")):
        for row in csv.DictReader(io.StringIO(files[path], newline=None)):
            if not row.get("Reject") and row["WorkerId"] not in blocked:
                answers = (row.get(f"Answer.sentence{number}") for number in count(1))
                given = takewhile(lambda answer: answer and answer != "{}", answers)
                yield "train", _conversation(row["AssignmentId"], zip(cycle("AB"), map(str, given)))


def ubuntu_irc(files: Files) -> Conversations:
    """Each chain of three replies is a record. An annotation links two lines of the day's log."""
    for path in (path for path in files if path.endswith(".raw.txt")):
        matches = enumerate(map(_IRC_MESSAGE.match, files[path].split("\n")))
        messages = {number: (match[1], match[2]) for number, match in matches if match}
        nicks = {nick.lower() for nick, _ in messages.values()}
        parents = defaultdict(list)
        for link in files[path.replace(".raw.", ".annotation.")].strip().splitlines():
            earlier, later = sorted(map(int, link.split()[:2]))
            if earlier < later and earlier in messages and later in messages:
                parents[later].append(earlier)
        split = PurePosixPath(path).parent.name.replace("dev", "valid")
        day = _stem(path).removesuffix(".raw")
        for third, seconds in parents.items():
            for chain in ((a, b, third) for b in seconds for a in parents.get(b, ())):
                said = [_without_address(*messages[number], nicks) for number in chain]
                if said[0][0] == said[2][0] != said[1][0]:
                    yield split, _conversation(f"{day}-{third}", said) | {"thread": day}


def _without_address(nick: str, text: str, nicks: set[str]) -> tuple[str, str]:
    addressed, *rest = re.split(r"[:,] ", text, maxsplit=1)
    speaker = "bot" if nick in _IRC_BOTS else nick
    return speaker, rest[0] if rest and addressed.lower() in nicks else text


def _conversation(name: object, said: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """One speaker's messages in a row make one turn. Account names become letters."""
    roles = {role: role for role in ("speaker", "listener", "bot")}
    letters = (chr(ord("A") + number) for number in count())
    turns = []
    for speaker, own in groupby((each for each in said if each[1].strip()), itemgetter(0)):
        roles[speaker] = roles.get(speaker) or next(letters)
        turns.append({"speaker": roles[speaker], "text": " ".join(t.strip() for _, t in own)})
    return {"id": str(name), "turns": turns}


def _stem(path: str) -> str:
    return PurePosixPath(path).stem
