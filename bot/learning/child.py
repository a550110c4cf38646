"""The low-priority process in which a retrain computes. It never touches the database."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from bot.inference.worker import end_with_parent
from bot.logs import describe
from engine.errors import EngineError
from engine.learning.learner import Learner
from engine.learning.records import Assignment, Candidate, TooLittleDataError

# The process keeps to its budget by itself. This far past it, it is stuck or starved.
_OVERRUN = 1.5
_GRACE_SECONDS = 120


async def learn_in_child(learner: Learner, assignment: Assignment) -> Candidate:
    """Raises `EngineError` or `TooLittleDataError`. Cancelling this ends the process."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs,), name="eem-retrain")
    with theirs:
        process.start()
    try:
        async with asyncio.timeout(assignment.minutes * 60 * _OVERRUN + _GRACE_SECONDS):
            answer = await asyncio.to_thread(_exchange, ours, learner, assignment)
    except TimeoutError:
        raise EngineError("Training overran its time budget, and was stopped.") from None
    except (EOFError, OSError):
        raise EngineError("The training process died, most likely for lack of memory.") from None
    finally:
        process.kill()
        await asyncio.to_thread(process.join)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _exchange(pipe: Connection, learner: Learner, assignment: Assignment) -> Candidate | Exception:
    with pipe:
        pipe.send((learner, assignment))
        return pipe.recv()


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this ends.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for results only.
    _give_way()
    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        learner, assignment = pipe.recv()
        try:
            answer = learner.learn(assignment)
        except (EngineError, TooLittleDataError) as error:
            answer = error
        except Exception as error:  # Its message could quote a member.
            answer = EngineError(f"Training failed:\n{describe(error)}")
        pipe.send(answer)


def _give_way() -> None:
    """Before any thread starts, as on Linux each thread has a priority of its own."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):  # Some containers allow neither.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        with suppress(OSError):  # If memory runs out, this goes and the bot stays.
            Path("/proc/self/oom_score_adj").write_text("1000")
