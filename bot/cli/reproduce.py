"""`eem reproduce`, and what `eem train` shares with it."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bot.cli.common import JsonOption, as_json, configure
from engine.affect.constants import WEIGHT
from engine.errors import EngineError
from engine.recurrent import design

if TYPE_CHECKING:
    from engine.recurrent.training import Recipe

app = typer.Typer(help="Train and measure all of a paper's models.", no_args_is_help=True)

PresetOption = Annotated[
    str | None, Option(help="A recurrent model's sizes: small (the default) or paper.")
]
TripletsOption = Annotated[
    int | None, Option(min=1, help="Triplets that a recurrent model sees. Default: the preset's.")
]
SeedOption = Annotated[int, Option(min=0, max=2**32)]
WeightOption = Annotated[
    float | None, Option(help=f"The affective term's share of the loss. Default: {WEIGHT}.")
]
NORMS = Option(exists=True, dir_okay=False, help="The Warriner norms, which give W2AV.")
_Out = Annotated[Path, Option(help="The run's folder. Run again to resume.", file_okay=False)]
_Messages = Annotated[int, Option(min=2, max=20_000, help="Test messages to answer.")]


@app.command()
def eem(
    corpus: Annotated[Path, Argument(exists=True, file_okay=False, help="A labelled corpus.")],
    out: _Out,
    preset: PresetOption = None,
    triplets: TripletsOption = None,
    messages: _Messages = 1000,
    pretrained: Annotated[
        str | None, Option(help="Its row's size or folder, or none. Default: the size that fits.")
    ] = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Train the EEM paper's models and its simulated user, then write its tables and plots."""
    from engine.emotion.classifier import Classifier
    from engine.models.catalog import default_size, model_folder
    from engine.recurrent.reproduce import Evaluation, train_all
    from engine.training import processes

    configure()
    pretrained = pretrained or default_size()
    if pretrained.lower() == "none":
        pretrained = None
    else:
        model_folder(pretrained)  # A slip should not cost hours of training first.
    recipe = recipe_of(corpus, preset, triplets, seed)
    with writing_to(out):
        with processes.together():
            train_all(recipe, out)
        if not processes.leads():
            return
        rows = Evaluation(recipe, out, messages, Classifier.load()).run(pretrained)
    _print_results(out, rows, json)


@app.command()
def affect(
    corpus: Annotated[Path, Argument(exists=True, file_okay=False, help="It needs no scores.")],
    norms: Annotated[Path, NORMS],
    out: _Out,
    preset: PresetOption = None,
    triplets: TripletsOption = None,
    messages: _Messages = 1000,
    loss_weight: WeightOption = None,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Train the seminar's affective variants, then write its Tables 1-4 and files for raters."""
    from engine.affect.words import Norms
    from engine.seminar.evaluation import Evaluation
    from engine.seminar.training import train_all
    from engine.training import processes
    from engine.training.affect import Affect

    configure()
    shared = Affect(Norms.read(norms), weight=WEIGHT if loss_weight is None else loss_weight)
    recipe = recipe_of(corpus, preset, triplets, seed, scored=False)
    with writing_to(out):
        with processes.together():
            train_all(recipe, shared, out)
        if not processes.leads():
            return
        rows = Evaluation(recipe, shared, out, messages).run()
    _print_results(out, rows, json)


def _print_results(out: Path, rows: list[dict[str, object]], json: bool) -> None:
    report = (out / "report.md").read_text(encoding="utf-8")
    typer.echo("\n".join(map(as_json, rows)) if json else report.rstrip())


def recipe_of(
    corpus: Path,
    preset: str | None,
    triplets: int | None,
    seed: int,
    epochs: int | None = None,
    max_minutes: float | None = None,
    scored: bool = True,
) -> "Recipe":
    from engine.recurrent.stream import Corpus
    from engine.recurrent.training import Recipe

    sizes = design.preset(preset or "small")
    if epochs and triplets:
        raise EngineError("Give --epochs or --triplets, not both.")
    if epochs:
        sizes = replace(sizes, epochs=epochs, most_triplets=None)
    return Recipe(Corpus(corpus, scored), sizes, triplets, seed, max_minutes or math.inf)


def writing_to(out: Path) -> AbstractContextManager[None]:
    """Two runs in one folder would overwrite each other's checkpoints."""
    from engine.corpora.locking import changing
    from engine.training.processes import leads

    return changing(out) if leads() else nullcontext()
