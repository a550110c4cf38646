"""How each persona changes the replies to the development messages, and the time that it adds.

    python -m benchmarks.personas --replies replies.jsonl

Each batch is drafted and judged once, and then chosen from again for each persona. So a persona's
time is measured by itself, where a difference of two whole runs would be mostly noise.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import process_time

import numpy as np

from engine.act.personas import PERSONAS
from engine.act.relationship import deflections
from engine.affect.sentences import SentenceEPA
from engine.decoding.searches import SEARCH
from engine.decoding.steering import Steering
from engine.evaluation import frozen
from engine.messages import Request
from engine.responder import Responder


class Replaying(Responder):
    def __init__(self, generator, classifier, judge, helplines=None):
        super().__init__(generator, classifier, self, helplines)
        self._drafts, self._verdicts = cache(super().drafts), cache(judge.verdicts)

    def drafts(self, requests, search=SEARCH):
        return self._drafts(tuple(replace(each, persona=None) for each in requests), search)

    def verdicts(self, pairs):
        return self._verdicts(tuple((tuple(turns), reply) for turns, reply in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replies", type=Path, help="where to write each persona's replies")
    parser.add_argument("--model", default="small", help="a size, or a folder")
    parser.add_argument("--batch", type=int, default=8, help="messages answered together")
    parser.add_argument("--every", type=int, default=1, help="take every so many messages")
    arguments = parser.parse_args()
    responder = Replaying.load(arguments.model)
    sentences = SentenceEPA(responder.classifier)
    messages = frozen.written("development")[:: arguments.every]
    responder.reply([Request("Warming up.", persona="friend")])
    replies, seconds = defaultdict(list), Counter()
    for start in range(0, len(messages), arguments.batch):
        for name in ("whole", "none", *PERSONAS):
            responder.steering = Steering(sentences)  # With no EPA remembered.
            persona = name if name in PERSONAS else None
            batch = [Request(m, persona=persona) for m in messages[start:][: arguments.batch]]
            started = process_time()
            replies[name] += [reply.text for reply in responder.reply(batch)]
            seconds[name] += process_time() - started
    del replies["whole"]
    texts = list({*messages, *(text for own in replies.values() for text in own)})
    epas = dict(zip(texts, sentences.score(texts), strict=True))
    for name, own in replies.items():
        row = {"persona": name, "epa": np.mean([epas[t] for t in own], 0).round(2).tolist()}
        row["differs_from"] = {
            other: sum(a != b for a, b in zip(own, theirs, strict=True))
            for other, theirs in replies.items()
        }
        if name in PERSONAS:
            amounts = [
                deflections(PERSONAS[name], [epas[message]], [epas[plain], epas[steered]])
                for message, plain, steered in zip(messages, replies["none"], own, strict=True)
            ]
            row["deflection_without_and_with"] = np.mean(amounts, 0).round(2).tolist()
            row["added_time"] = round((seconds[name] - seconds["none"]) / seconds["whole"], 3)
        print(json.dumps(row))
    if arguments.replies:
        rows = (
            {"message": m} | {n: replies[n][i] for n in replies} for i, m in enumerate(messages)
        )
        arguments.replies.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    main()
