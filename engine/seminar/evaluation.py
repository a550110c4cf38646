"""Measuring the seminar's models on the test split. Each measurement is kept as it ends."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from engine.decoding.beam import Search
from engine.decoding.diversity import Hamming, Penalty, SentenceAffect, WordAffect
from engine.recurrent.evaluation import SCORED_PER_MESSAGE, SEARCH, searched, triplet_losses
from engine.recurrent.files import kept, write_text
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.report import document, verdicts
from engine.recurrent.training import Recipe
from engine.seminar import report
from engine.seminar.measures import Answers, Measures
from engine.seminar.tables import ARMS, PLAIN_SEARCH, TABLES, Arm
from engine.seminar.training import OWN_SHARE
from engine.training.affect import Affect

# A set is the likeliest beams, as many as a study shows by default.
_SET_SIZE = 3
_PENALTY_WEIGHTS = {
    "h-dbs": Hamming.weight,
    "wl-adbs": WordAffect.weight,
    "sl-adbs": SentenceAffect.weight,
}


class Evaluation:
    """Of the models that `train_all` left in `out`."""

    def __init__(self, recipe: Recipe, affect: Affect, out: Path, messages: int) -> None:
        self._recipe, self._affect, self._out = recipe, affect, out
        self._scored = list(recipe.corpus.test.sample(messages * SCORED_PER_MESSAGE))
        # A study takes a message once.
        self._messages = list(dict.fromkeys(triplet.u1 for triplet in self._scored))[:messages]
        self._measures = Measures(affect.norms)

    def run(self) -> list[dict[str, object]]:
        """Write the report and the files for raters, and return the tables' figures."""
        answers = {arm: self._answers(arm) for arm in ARMS}
        for arm, own in answers.items():
            self._write_for_raters("replies", arm, zip(own.messages, own.replies, strict=True))
            sets = zip(own.messages, own.sets, strict=True)
            self._write_for_raters("sets", arm, ((m, r) for m, replies in sets for r in replies))
        sections = {
            **{table.title: report.table(table, answers) for table in TABLES},
            "What each strategy aims at": verdicts(report.claims(answers)),
            "The first messages": report.cases(answers),
        }
        write_text(self._out / "report.md", document(self._heading(), sections))
        return [
            {"model": arm.name, **asdict(figure)}
            for arm, own in answers.items()
            for figure in own.figures.values()
        ]

    def _heading(self) -> str:
        recipe = self._recipe
        weights = ", ".join(f"{name.upper()} {each:g}" for name, each in _PENALTY_WEIGHTS.items())
        return (
            f"# The seminar's tables, reproduced\n\nTraining set: {recipe.corpus.train.size():,} "
            f"triplets. Budget: {recipe.budget:,} triplets seen by each model, the last "
            f"{OWN_SHARE:.0%} with its own loss, at weight {self._affect.weight:g}. Perplexity: "
            f"{len(self._scored):,} test triplets. Replies: {len(self._messages):,} test messages, "
            f"{SEARCH.width} beams each, whose {_SET_SIZE} likeliest are a set. Penalty weights: "
            f"{weights}. Brackets are 95% bootstrap intervals over messages, for one training "
            f"seed ({recipe.seed}). The seminar's figures are five people's ratings."
        )

    def _answers(self, arm: Arm) -> Answers:
        model, results = RecurrentEEM.load(arm.variant.folder(self._out)), self._out / "results"
        key = [model.version, self._recipe.corpus.test.identity, len(self._scored)]
        losses = kept(
            results / f"{arm.variant.name}.losses.json",
            key,
            lambda: {"losses": triplet_losses(model, self._scored)},
        )
        beams = kept(
            results / f"{arm.name}.sets.json",
            [*key, len(self._messages), _PENALTY_WEIGHTS.get(arm.search)],
            lambda: {"sets": self._sets(model, self._search(arm.search, model))},
        )
        sets = [replies[:_SET_SIZE] for replies in beams["sets"]]
        return Answers(self._measures, self._messages, sets, losses["losses"])

    def _sets(self, model: RecurrentEEM, search: Search) -> list[list[str]]:
        results = searched(model, [[message] for message in self._messages], 1.0, search)
        return [[model.format.text(beam.tokens) for beam in beams] for beams in results]

    def _search(self, name: str, model: RecurrentEEM) -> Search:
        """A diverse search has as many groups as the plain one has beams."""
        if name == PLAIN_SEARCH:
            return SEARCH
        w2av = self._affect.norms.table(model.format.words)
        penalties: dict[str, Penalty] = {
            "h-dbs": Hamming(),
            "wl-adbs": WordAffect(w2av),
            "sl-adbs": SentenceAffect(w2av),
        }
        return replace(SEARCH, groups=SEARCH.width, width=1, penalties=(penalties[name],))

    def _write_for_raters(self, kind: str, arm: Arm, pairs: Iterable[tuple[str, str]]) -> None:
        lines = (json.dumps({"message": message, "reply": reply}) for message, reply in pairs)
        write_text(self._out / kind / f"{arm.name}.jsonl", "".join(f"{line}\n" for line in lines))
