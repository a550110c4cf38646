"""A corpus in which the reply alone decides the reaction."""

import random

import pyarrow as pa
from pyarrow import parquet

from engine.corpora.store import SCHEMA, SPLITS, split_path
from engine.recurrent.design import Preset

TINY = Preset(16, 32, 100, 32, 0.015, constant_rate=False, dropout=0.0, epochs=5)
THINGS = ("garden", "painting", "essay", "song")
# Replies, with the reaction to each and its score.
KINDS = (
    ("What a lovely {}!", "Thank you, I love it!", 0.95),
    ("That is one more {}.", "I feel sad and awful.", 0.05),
)


def rows(count, seed=0):
    dice = random.Random(seed)
    for number in range(count):
        thing = dice.choice(THINGS)
        # Mostly flat, so that a model with no factor prefers the flat reply.
        reply, reaction, s2 = KINDS[dice.random() < 0.7]
        yield {
            "u1": f"Here is my {thing}.",
            "r1": reply.format(thing),
            "u2": reaction,
            "source": "made",
            "conversation": f"{seed}-{number}",
            "context": [],
            "s1": dice.uniform(0.4, 0.6),
            "s2": s2,
        }


def write(folder, records, split="train", group=50):
    table = pa.Table.from_pylist(list(records), SCHEMA)
    parquet.write_table(table, split_path(folder, split), row_group_size=group)
    return folder


def corpus(folder, sizes=(400, 250, 60)):
    for seed, (name, size) in enumerate(zip(SPLITS, sizes, strict=True)):
        write(folder, rows(size, seed), name)
    return folder
