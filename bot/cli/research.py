"""Commands that train and measure models. They need no database, and load torch only when run."""

import json
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bot.cli.common import JsonOption, configure
from engine.errors import EngineError


class Target(StrEnum):
    generator = "generator"
    classifier = "classifier"
    judge = "judge"


class Part(StrEnum):
    classifier = "classifier"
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
    data_app.command()(label)


def label(
    files: Annotated[list[Path], Argument(help="JSON Lines of conversations or triplets.")],
) -> None:
    """Cut corpora into (U1, R1, U2) triplets and print them with their scores s1 and s2."""
    from engine.corpora import triplets
    from engine.emotion.classifier import Classifier

    unlabelled = [triplet for file in files for triplet in triplets.read_triplets(file)]
    classifier = Classifier.load()
    for start in range(0, len(unlabelled), 2000):
        for triplet in triplets.label(unlabelled[start : start + 2000], classifier):
            print(json.dumps(asdict(triplet)))


def train(
    out: Annotated[Path, Option(help="The model's folder. Run again to resume.", file_okay=False)],
    files: Annotated[
        list[Path] | None, Argument(help="Conversations or triplets. Default: the written chats.")
    ] = None,
    target: Annotated[Target, Option(help="Which model to train.")] = Target.generator,
    backbone: Annotated[str, Option(help="A size, a hub name or a folder.")] = "standard",
    start_from: Annotated[str | None, Option(help="A size or folder to go on training.")] = None,
    data: Corpora = None,
    epochs: Annotated[int, Option(min=1)] = 1,
    max_minutes: Annotated[float | None, Option(min=0.01, help="Finish within this.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
) -> None:
    """Train one model: reply adapters, the emotion classifier or the judge of drafts."""
    from engine.decoding import recipe as judge
    from engine.emotion import recipe as classifier
    from engine.training import recipe as generator

    configure()
    recipe = {Target.generator: generator, Target.classifier: classifier, Target.judge: judge}
    schedule = replace(recipe[target].SCHEDULE, epochs=epochs, seed=seed)
    if max_minutes:
        schedule = replace(schedule, max_minutes=max_minutes)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EngineError(f"Could not make the folder {out}: {error.strerror}.") from error
    if target is Target.generator:
        outcome = generator.train_adapters(files or [], backbone, start_from, out, schedule)
    elif data is None or files or start_from:
        raise EngineError(f"The {target} needs --data, and takes neither files nor --start-from.")
    else:
        run = classifier.train_classifier if target is Target.classifier else judge.train_judge
        outcome = run(data, out, schedule)
    print(json.dumps({"folder": str(out), **asdict(outcome)}))


def evaluate(
    parts: Annotated[list[Part] | None, Argument(help="What to measure. Default: all.")] = None,
    model: Annotated[str | None, Option(help="A size or a folder of adapters.")] = None,
    data: Corpora = None,
    limit: Annotated[int | None, Option(min=1, help="Messages from each set, at most.")] = None,
    replies: Annotated[
        typer.FileTextWrite | None, Option(help="Save every reply here, for rating.", lazy=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a model's figures on the frozen sets."""
    from engine.emotion.classifier import Classifier
    from engine.evaluation.classifier import classifier_figures
    from engine.evaluation.replies import ReplyEvaluation
    from engine.responder import Responder

    evaluation = None
    for part in dict.fromkeys(parts or Part):
        if part is Part.classifier:
            figures = classifier_figures(Classifier.load(), data)
        else:
            evaluation = evaluation or ReplyEvaluation(Responder.load(model), data, limit)
            figures = getattr(evaluation, part)()
        for figure in figures:
            print(json.dumps(asdict(figure)) if as_json else figure, flush=True)
        if evaluation and replies:
            replies.writelines(f"{json.dumps(asdict(s))}\n" for s in evaluation.samples)
            replies.flush()
            evaluation.samples.clear()
