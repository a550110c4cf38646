"""Reply times beside a retrain, and the retrain's memory: python -m benchmarks.retrain_load

The same messages are answered one at a time, alone and then while the real child process works.
"""

import asyncio
import random
from statistics import median
from time import monotonic

import psutil
import typer

from bot.learning.child import learn_in_child
from engine.corpora.shipped import written_triplets
from engine.evaluation import frozen
from engine.learning import sampling
from engine.learning.learner import Learner
from engine.learning.records import Assignment, Feedback
from engine.messages import Request
from engine.responder import Responder

# A busy chat leaves the retrain these pauses.
_PAUSE_SECONDS = 3


def _assignment(draws: int, minutes: float) -> Assignment:
    """Members who like a written chat's lifting reply more than its flat one."""
    dice, feedback = random.Random(0), []
    replies = {(t.u1, t.intent): t.r1 for t in written_triplets() if not t.context}
    for number, message in enumerate(dice.sample(sorted({u1 for u1, _ in replies}), draws)):
        sent, rival = dice.sample(["lift", "flat"], 2)
        pair = replies[message, sent], replies[message, rival]
        member, reward = bytes([number % 50 * 5]), float(sent == "lift")
        feedback.append(Feedback(member, (message,), *pair, 0.5, 0.5, reward, 0))
    return Assignment(*sampling.split(feedback, 0), active=None, minutes=minutes, seed=0)


def _seconds(responder: Responder, message: str) -> float:
    started = monotonic()
    responder.reply([Request(message)])
    return monotonic() - started


async def _measure(size: str, draws: int, minutes: float) -> None:
    responder, messages = Responder.load(size), frozen.written("development")[:8]
    _seconds(responder, "Warming up.")
    alone = {message: _seconds(responder, message) for message in messages}
    started, ratios, peak = monotonic(), [], 0
    job = asyncio.create_task(learn_in_child(Learner(size), _assignment(draws, minutes)))
    while not (await asyncio.wait([job], timeout=_PAUSE_SECONDS))[0]:
        peak = max([peak, *(child.memory_info().rss for child in psutil.Process().children())])
        message = messages[len(ratios) % len(messages)]
        ratios.append(await asyncio.to_thread(_seconds, responder, message) / alone[message])
    print(f"Alone, a reply took {median(alone.values()):.2f} s.")
    print(f"Beside the retrain: median {median(ratios):.2f}×, most {max(ratios):.2f}×,", end=" ")
    print(f"over {len(ratios)} replies.")
    print(f"The retrain took {(monotonic() - started) / 60:.1f} minutes and {peak / 1e9:.2f} GB.")
    print(job.result().data)


def main(size: str = "standard", draws: int = 500, minutes: float = 30) -> None:
    asyncio.run(_measure(size, draws, minutes))


if __name__ == "__main__":
    typer.run(main)
