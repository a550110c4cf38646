"""Blind ratings of replies on the paper's 0-2 scales, beside two comparisons.

python -m benchmarks.ratings comparisons DATA FOLDER   the prompted backbone's and people's replies
python -m benchmarks.ratings sheets FOLDER             shuffle every FOLDER/*.jsonl into sheets
python -m benchmarks.ratings report FOLDER             read FOLDER/ratings*.txt ("id s_c s_e")

Add a model with `eem evaluate --replies FOLDER/NAME.jsonl`.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import typer

from engine.corpora.files import read_rows
from engine.evaluation import frozen
from engine.evaluation.statistics import mean
from engine.messages import Request

app = typer.Typer()
_RATED = ("messages", "steering", "steering without choosing", "conversations")
_COMPARISONS = ("prompted", "human")
_SCALES = ("s_c", "s_e")


@app.command()
def comparisons(data: Path, folder: Path) -> None:
    from engine.evaluation.prompted import Prompted

    human = frozen.human_openers(data)
    messages = frozen.written("chat") + [opener for opener, _ in human]
    prompted, requests = Prompted.load("standard"), [Request(text) for text in messages]
    batches = (requests[start : start + 25] for start in range(0, len(requests), 25))
    replies = [reply.text for batch in batches for reply in prompted.reply(batch)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, pairs in (("human", human), ("prompted", zip(messages, replies, strict=True))):
        rows = [
            {"part": "messages", "request": {"text": text}, "reply": {"text": reply}}
            for text, reply in pairs
        ]
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@app.command()
def sheets(folder: Path, count: int = 3) -> None:
    """Identical items are rated once. Sorting by a hash shuffles them."""
    items = sorted({_id(item): item for *_, item in _items(folder)}.items())
    for index in range(count):
        lines = [f"{key} {item}\n" for key, item in items[index::count]]
        (folder / f"sheet{index}.txt").write_text("".join(lines), encoding="utf-8")


@app.command()
def report(folder: Path) -> None:
    votes = defaultdict(list)
    for path in folder.glob("ratings*.txt"):
        for key, *scores in map(str.split, path.read_text().splitlines()):
            votes[key].append([int(score) for score in scores])
    arms: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for arm, message, item in _items(folder):
        arms[arm][message] = [fmean(scale) for scale in zip(*votes[_id(item)], strict=True)]
    for arm, own in sorted(arms.items()):
        for index, scale in enumerate(_SCALES):
            print(mean(f"{arm}: {scale}", [scores[index] for scores in own.values()]))
            for other in _COMPARISONS if arm.endswith("messages") else ():
                theirs = arms[f"{other} messages"]
                if not arm.startswith(_COMPARISONS):
                    gaps = [own[t][index] - theirs[t][index] for t in theirs if t in own]
                    print(" ", mean(f"less {other}", gaps))


def _items(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each reply's arm, what it answers, and what a rater is shown."""
    for path in sorted(folder.glob("*.jsonl")):
        for row in read_rows(path):
            if row["part"] in _RATED:
                request, arm = row["request"], f"{path.stem} {row['part']}"
                if row["part"].startswith("steering"):
                    arm += f" at {request['lam']}"
                earlier = request.get("history", [])[-3:]
                asked = "".join(f"PERSON: {e['message']} OTHER: {e['reply']} " for e in earlier)
                asked += f"PERSON: {request['text']}"
                yield arm, asked, " ".join(f"{asked} => REPLY: {row['reply']['text']}".split())


def _id(item: str) -> str:
    return hashlib.sha256(item.encode()).hexdigest()[:6]


if __name__ == "__main__":
    app()
