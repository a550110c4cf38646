"""The candidates that each search gives, on the development messages.

    python -m benchmarks.searches --norms BRM-emot-submit.csv --replies replies.jsonl

Prints one JSON object for each search. The replies need a rater other than the judge.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import Any

import numpy as np

from engine.affect.sentences import SentenceEPA
from engine.affect.words import Norms
from engine.decoding.chooser import choose
from engine.decoding.methods import METHOD_NAMES, Method
from engine.decoding.searches import SEARCH
from engine.evaluation import frozen
from engine.messages import Request
from engine.responder import Responder
from engine.safety.rules import words

_BATCH = 8


class Watched(Responder):
    """Keeps each message's first drafts, and the judge's verdict on each that passed the rules."""

    def __init__(self, generator, classifier, judge, helplines=None):
        super().__init__(generator, classifier, self, helplines)
        self._judge, self.first_drafts, self.judged = judge, {}, {}

    def drafts(self, requests, search=SEARCH):
        drafts = super().drafts(requests, search)
        for request, own in zip(requests, drafts, strict=True):
            self.first_drafts.setdefault(request.text, own)
        return drafts

    def verdicts(self, pairs):
        verdicts = self._judge.verdicts(pairs)
        for (turns, reply), verdict in zip(pairs, verdicts, strict=True):
            self.judged[turns[-1], reply] = verdict
        return verdicts

    def survivors(self, message: str) -> list[str]:
        drafts = {draft.text: draft for draft in self.first_drafts.pop(message, ())}
        verdicts = {text: self.judged.pop((message, text), None) for text in drafts}
        return [text for text, v in verdicts.items() if v and choose([drafts[text]], [v], 1)]


def spread(points: Iterable[Any]) -> float:
    """The mean distance between two of them."""
    distances = [np.linalg.norm(one - other) for one, other in combinations(points, 2)]
    return fmean(distances or [0])


def trials(
    responder: Watched, sentences: SentenceEPA, norms: Norms, messages: Sequence[str]
) -> Iterator[dict[str, Any]]:
    started = process_time()
    replies = responder.reply([Request(message) for message in messages])
    seconds = (process_time() - started) / len(messages)
    for message, reply in zip(messages, replies, strict=True):
        left = responder.survivors(message)
        yield {
            "message": message,
            "reply": reply.text,
            "drafts": left,
            "surviving": len(left),
            "distinct_pairs": len({pair for text in left for pair in pairwise(words(text))}),
            "epa_spread": spread(sentences.score(left)),
            "vad_spread": spread([norms.table(words(text)).mean(0) for text in left]),
            "none_survived": not left,
            "fallbacks": reply.kind == "fallback",
            "processor_seconds": seconds,
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--norms", type=Path, required=True, help="the Warriner norms")
    parser.add_argument("--replies", type=Path, required=True, help="where to write each trial")
    parser.add_argument("--model", default="small", help="a size, or a folder")
    arguments = parser.parse_args()
    responder, norms = Watched.load(arguments.model), Norms.read(arguments.norms)
    sentences, messages = SentenceEPA(responder.classifier), frozen.written("development")
    responder.reply([Request("Warming up.")])
    with arguments.replies.open("w", encoding="utf-8") as file:
        for name in METHOD_NAMES:
            responder.search_by(Method(name, arguments.norms))
            batches = (messages[i : i + _BATCH] for i in range(0, len(messages), _BATCH))
            rows = [row for batch in batches for row in trials(responder, sentences, norms, batch)]
            file.writelines(json.dumps({"search": name, **row}) + "\n" for row in rows)
            counted = (key for key, value in rows[0].items() if isinstance(value, int | float))
            means = {key: round(fmean(row[key] for row in rows), 3) for key in counted}
            print(json.dumps({"search": name, **means}), flush=True)


if __name__ == "__main__":
    main()
