"""Commands that train and measure models. They need no database, and load torch only when run."""

import json
import math
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from bot.cli import corpora, reproduce
from bot.cli.common import JsonOption, configure
from engine.affect.constants import WEIGHT, Aim
from engine.errors import EngineError
from engine.recurrent import design

if TYPE_CHECKING:
    from engine.training.affect import Affect


class Target(StrEnum):
    generator = "generator"
    classifier = "classifier"
    judge = "judge"
    emoji = "emoji"


class Part(StrEnum):
    classifier = "classifier"
    epa = "epa"
    variety = "variety"
    bad_news = "bad_news"
    honesty = "honesty"
    steering = "steering"
    conversations = "conversations"


Corpora = Annotated[
    Path | None,
    Option("--data", exists=True, file_okay=False, help="The folder of public corpora."),
]


def register(app: typer.Typer, data_app: typer.Typer) -> None:
    app.command()(train)
    app.command()(evaluate)
    app.add_typer(reproduce.app, name="reproduce")
    corpora.register(data_app)


def train(
    out: Annotated[Path, Option(help="The model's folder. Run again to resume.", file_okay=False)],
    files: Annotated[
        list[Path] | None,
        Argument(help="Conversations, triplets or a corpus folder. Default: the written chats."),
    ] = None,
    target: Annotated[Target, Option(help="Which model to train.")] = Target.generator,
    backbone: Annotated[
        str | None, Option(help="A size, a hub name or a folder. Default: standard.")
    ] = None,
    start_from: Annotated[str | None, Option(help="A size or folder to go on training.")] = None,
    data: Corpora = None,
    variant: Annotated[
        str | None, Option(help=f"Train a recurrent model: {', '.join(design.VARIANTS)}.")
    ] = None,
    preset: reproduce.PresetOption = None,
    triplets: reproduce.TripletsOption = None,
    epochs: Annotated[int | None, Option(min=1, help="Default: the recipe's or preset's.")] = None,
    max_minutes: Annotated[float | None, Option(min=0.01, help="Finish within this.")] = None,
    seed: reproduce.SeedOption = 0,
    norms: Annotated[Path | None, reproduce.NORMS] = None,
    affective_words: Annotated[
        bool, Option("--affective-words", help="Make each word's W2AV an input of the model.")
    ] = False,
    affective_loss: Annotated[
        Aim | None, Option(case_sensitive=False, help="Train with L_DMIN, L_DMAX or L_AC.")
    ] = None,
    loss_weight: reproduce.WeightOption = None,
) -> None:
    """Train one model: reply adapters, a recurrent model, or one of the small text models."""
    from engine.training import processes

    configure()
    affect = _affect_of(norms, affective_words, affective_loss, loss_weight)
    if affect and target is not Target.generator:
        raise EngineError(f"The {target} takes no --norms.")
    if variant is None:
        if preset or triplets:
            raise EngineError("--preset and --triplets are for a model with --variant.")
        if processes.launched() > 1:
            raise EngineError("Only a model with --variant trains in several processes.")
        changes = {"seed": seed, "max_minutes": max_minutes or math.inf}
        changes |= {"epochs": epochs} if epochs else {}
        record = _train_on_backbone(target, files, backbone, start_from, data, out, changes, affect)
    else:
        chosen = design.variant(variant)
        if target is not Target.generator or backbone or start_from or data:
            raise EngineError("--variant takes no --target, --backbone, --start-from or --data.")
        if not files or len(files) > 1 or not files[0].is_dir():
            raise EngineError("--variant needs one corpus folder, made by `eem data import`.")
        recipe = reproduce.recipe_of(files[0], preset, triplets, seed, epochs, max_minutes)
        with reproduce.writing_to(out), processes.together():
            record = recipe.train(chosen, out, affect)
    if processes.leads():
        print(json.dumps({"folder": str(out), **record}))


def _affect_of(
    norms: Path | None, words: bool, aim: Aim | None, weight: float | None
) -> "Affect | None":
    from engine.affect.words import Norms
    from engine.training.affect import Affect

    if weight is not None and not aim:
        raise EngineError("--loss-weight is for a model with --affective-loss.")
    if norms is None:
        if words or aim:
            raise EngineError("Give --norms too. `eem data fetch warriner` gets the file.")
        return None
    if not (words or aim):
        raise EngineError("--norms is for a model with --affective-words or --affective-loss.")
    return Affect(Norms.read(norms), words, aim, WEIGHT if weight is None else weight)


def _train_on_backbone(
    target: Target,
    files: list[Path] | None,
    backbone: str | None,
    start_from: str | None,
    data: Path | None,
    out: Path,
    changes: dict[str, Any],
    affect: "Affect | None",
) -> dict[str, Any]:
    from engine.affect import recipe as emoji
    from engine.decoding import recipe as judge
    from engine.emotion import recipe as classifier
    from engine.training import recipe as generator

    recipe = {
        Target.generator: generator,
        Target.classifier: classifier,
        Target.judge: judge,
        Target.emoji: emoji,
    }
    schedule = replace(recipe[target].SCHEDULE, **changes)
    with reproduce.writing_to(out):
        if target is Target.generator:
            backbone = backbone or "standard"
            return asdict(
                generator.train_adapters(files or [], backbone, start_from, out, schedule, affect)
            )
        if data is None or files or start_from:
            raise EngineError(
                f"The {target} needs --data, and takes neither files nor --start-from."
            )
        if target is Target.emoji:
            return asdict(emoji.train_emoji_head(data, out, schedule))
        run = classifier.train_classifier if target is Target.classifier else judge.train_judge
        return asdict(run(data, out, schedule))


def evaluate(
    parts: Annotated[
        list[Part] | None, Argument(help="What to measure. Default: all but epa.")
    ] = None,
    model: Annotated[str | None, Option(help="A size or a folder of adapters.")] = None,
    data: Corpora = None,
    limit: Annotated[int | None, Option(min=1, help="Messages from each set, at most.")] = None,
    replies: Annotated[
        typer.FileTextWrite | None, Option(help="Save every reply here, for rating.", lazy=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a model's figures on the frozen sets."""
    from engine.affect.evaluation import epa_figures
    from engine.affect.sentences import SentenceEPA
    from engine.emotion.classifier import Classifier
    from engine.evaluation.classifier import classifier_figures
    from engine.evaluation.replies import ReplyEvaluation
    from engine.responder import Responder

    if data is None and Part.epa in (parts or ()):
        raise EngineError("The part epa needs --data.")
    evaluation = None
    for part in dict.fromkeys(parts or Part):
        if part is Part.classifier:
            figures = classifier_figures(Classifier.load(), data)
        elif part is Part.epa:
            figures = epa_figures(SentenceEPA.load(), data) if data and parts else iter(())
        else:
            evaluation = evaluation or ReplyEvaluation(Responder.load(model), data, limit)
            figures = getattr(evaluation, part)()
        for figure in figures:
            print(json.dumps(asdict(figure)) if as_json else figure, flush=True)
        if evaluation and replies:
            replies.writelines(f"{json.dumps(asdict(s))}\n" for s in evaluation.samples)
            replies.flush()
            evaluation.samples.clear()
