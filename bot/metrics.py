"""What `/metrics` shows. No label names a member or a chat, and none tells a crisis apart."""

import asyncio
from time import monotonic

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

MESSAGES = Counter(
    "eem_messages", "Messages taken in, without repeats.", ["platform"], registry=REGISTRY
)
UNANSWERED = Counter(
    "eem_unanswered", "Messages that got no reply but a notice.", ["reason"], registry=REGISTRY
)
SEND_FAILURES = Counter(
    "eem_send_failures", "Sends that a platform did not confirm.", ["platform"], registry=REGISTRY
)
DATABASE_FAILURES = Counter(
    "eem_database_failures", "Events and replies that could not be stored.", registry=REGISTRY
)
WORKER_RESTARTS = Counter(
    "eem_worker_restarts", "Starts of the model's process after it died.", registry=REGISTRY
)
QUEUE = Gauge("eem_queue_length", "Messages that wait for the model.", registry=REGISTRY)
UP = Gauge("eem_up", "Whether a part works, as in /health.", ["part"], registry=REGISTRY)
REPLY_SECONDS = Histogram(
    "eem_reply_seconds",
    "From taking a message in to the platform's confirming its reply.",
    buckets=(0.5, 1, 2, 3, 5, 10, 20, 30, 60),
    registry=REGISTRY,
)
LOOP_LAG = Histogram(
    "eem_loop_lag_seconds",
    "How late a timer fires.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=REGISTRY,
)

_TICK_SECONDS = 0.1


async def watch_the_loop() -> None:
    while True:
        due = monotonic() + _TICK_SECONDS
        await asyncio.sleep(_TICK_SECONDS)
        LOOP_LAG.observe(max(monotonic() - due, 0))
