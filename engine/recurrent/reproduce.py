"""The paper's whole experiment. Each trained model and each measurement is kept as it ends."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from engine.emotion.classifier import Classifier
from engine.messages import Request
from engine.models.adapters import read_metadata
from engine.models.catalog import model_folder
from engine.recurrent import plots, report
from engine.recurrent.claims import claims
from engine.recurrent.design import COMPARED, EEM, SIMULATOR, VARIANTS, Design
from engine.recurrent.evaluation import (
    SCORED_PER_MESSAGE,
    Elicited,
    SimulatedUser,
    attend,
    batches,
    generate,
    triplet_losses,
)
from engine.recurrent.files import kept, write_text
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.results import Losses, Result
from engine.recurrent.training import Recipe
from engine.responder import Responder

LAMBDAS = (1.0, 0.8, 0.6, 0.4, 0.2, 0.0)
# Figure 4's models.
_SWEPT = ("emb-s2", "emb-delta", EEM.name)
# Tables 2 and 3. Figure 6 shows the second.
_CASES = ("I'm so sad, but I can't cry.", "Can you help me?", "Let's go to play soccer together.")


def train_all(recipe: Recipe, out: Path) -> None:
    recipe.corpus.train.require(on_positive=True)
    for name, design in VARIANTS.items():
        recipe.train(design, out / "models" / name)


class Evaluation:
    """Of the models that `train_all` left in `out`, on the test split."""

    def __init__(self, recipe: Recipe, out: Path, messages: int, classifier: Classifier) -> None:
        self._recipe, self._out = recipe, out
        self._scored = list(recipe.corpus.test.sample(messages * SCORED_PER_MESSAGE))
        self._asked = self._scored[:messages]
        self._messages = [triplet.u1 for triplet in self._asked]
        self._user = SimulatedUser(self._load(SIMULATOR.name), classifier)

    def run(self, pretrained: str | None) -> list[dict[str, object]]:
        """Write the report and the plots, and return the table's rows."""
        results = [
            self._kept(d.name, self._folder(d.name), partial(self._recurrent, d)) for d in COMPARED
        ]
        if pretrained:
            measure = partial(self._pretrained, pretrained)
            results.append(self._kept("pretrained", model_folder(pretrained), measure))
        results.append(self._kept("corpus", self._folder(SIMULATOR.name), self._corpus))
        by_name = {result.name: result for result in results}
        figures = {result.name: result.figures(self._asked) for result in results}
        self._plot(by_name)
        sections = {
            "Table 1": report.table_1(results, figures),
            "More of each model": report.details(results, figures),
            "The paper's claims": report.verdicts(claims(by_name)),
            "The simulated user": report.simulator_check(self._asked, results[-1].elicited[1.0]),
            "Tables 2 and 3": report.cases(_CASES, self._cases()),
            **{f"Figure {n}": f"![Figure {n}](figure{n}.png)" for n in (4, 5, 6)},
        }
        write_text(self._out / "report.md", report.document(self._heading(), sections))
        return [
            {"model": name, **asdict(figure)}
            for name, own in figures.items()
            for figure in own.values()
        ]

    def _heading(self) -> str:
        return (
            f"# The EEM paper, reproduced\n\nTraining set: {self._recipe.corpus.train.size():,} "
            f"triplets. Budget: {self._recipe.budget:,} triplets seen by each "
            f"model. Perplexity: {len(self._scored):,} test triplets. Replies: "
            f"{len(self._asked):,} test messages, at factor 1. Brackets are 95% bootstrap "
            f"intervals over messages, for one training seed ({self._recipe.seed})."
        )

    def _recurrent(self, design: Design) -> Result:
        model, prompts = self._load(design.name), [[message] for message in self._messages]
        elicited = {
            lam: self._user.react(self._messages, generate(model, prompts, lam))
            for lam in (LAMBDAS if design.name in _SWEPT else [1.0])
        }
        # A model that reads the message does worse when it is given another triplet's.
        others = [self._scored[-1], *self._scored[:-1]]
        swapped = [replace(t, u1=other.u1) for t, other in zip(self._scored, others, strict=True)]
        losses: dict[str, Losses] = {
            "perplexity": triplet_losses(model, self._scored),
            "perplexity_swapped": triplet_losses(model, swapped),
        }
        if design.factor:
            losses["perplexity_at_1"] = triplet_losses(model, self._scored, 1.0)
        training = read_metadata(self._folder(design.name))["training"]
        return Result(design.name, design.title, elicited, losses, training)

    def _pretrained(self, model: str) -> Result:
        """As members get it. Its tokens are not words, so its perplexity would not compare."""
        responder = Responder.load(model)
        parts = list(batches([Request(message) for message in self._messages]))
        shown = track(parts, "Replying", console=Console(stderr=True), transient=True)
        replies = [reply.text for part in shown for reply in responder.reply(part)]
        elicited = self._user.react(self._messages, replies)
        return Result("pretrained", f"Pretrained EEM ({Path(model).name})", {1.0: elicited})

    def _corpus(self) -> Result:
        elicited = self._user.react(self._messages, [triplet.r1 for triplet in self._asked])
        return Result("corpus", "The corpus's own replies", {1.0: elicited})

    def _cases(self) -> dict[str, list[str]]:
        prompts, eem = [[message] for message in _CASES], self._load(EEM.name)
        replies = {
            VARIANTS[name].title: generate(self._load(name), prompts, 1.0)
            for name in ("encdec", "emo-hred")
        }
        return replies | {f"EEM, λ = {lam:.1f}": generate(eem, prompts, lam) for lam in LAMBDAS}

    def _plot(self, results: dict[str, Result]) -> None:
        swept, eem = [results[name] for name in _SWEPT], self._load(EEM.name)
        plots.curves(self._out / "figure4.png", {r.title: r.curve(self._asked) for r in swept})
        plots.distribution(self._out / "figure5.png", self._recipe.corpus.train.histogram)
        attended = {lam: attend(eem, _CASES[1], lam) for lam in (1.0, 0.0)}
        plots.attention(self._out / "figure6.png", attended)

    def _kept(self, name: str, model: Path, measure: Callable[[], Result]) -> Result:
        """Measure again only if the model, the simulated user or the messages have changed."""
        path, test = self._out / "results" / f"{name}.json", self._recipe.corpus.test
        key = [read_metadata(model).get("version"), self._user.version, test.identity]
        key.append(len(self._asked))
        fields = kept(path, key, lambda: asdict(measure()))
        elicited = {float(lam): Elicited(**each) for lam, each in fields["elicited"].items()}
        return Result(**{**fields, "elicited": elicited})

    def _folder(self, name: str) -> Path:
        return self._out / "models" / name

    def _load(self, name: str) -> RecurrentEEM:
        return RecurrentEEM.load(self._folder(name))
