"""`eem act train`, `evaluate`, `write` and `respond`: from an EPA to a sentence."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bot.cli.act_options import (
    DictionaryFile,
    EquationsFile,
    Group,
    Identity,
    ModifiersFile,
    numbers,
    read_setting,
)
from bot.cli.common import JsonOption, as_json, configure
from bot.cli.reproduce import SeedOption, writing_to
from bot.errors import UserError
from engine.affect.writer.runs import Run, Stage

if TYPE_CHECKING:
    from engine.affect.writer.labels import Score

Model = Annotated[Path, Option(metavar="RUN", help="The --out folder of `eem act train`.")]
Before = Annotated[
    bool, Option("--before", help="Use the model as it was before the attribute losses.")
]
Axis = Annotated[float, Argument(help="From -4.3 to 4.3.")]


def register(act: typer.Typer) -> None:
    act.command()(train)
    act.command()(evaluate)
    # Or a negative number would be taken for an option.
    act.command(context_settings={"ignore_unknown_options": True})(write)
    act.command()(respond)


def train(
    context: typer.Context,
    sources: Annotated[
        list[Path], Argument(exists=True, help="Text or JSON Lines files, or corpus folders.")
    ],
    out: Annotated[Path, Option(help="The run's folder. Run again to resume.", file_okay=False)],
    sentences: Annotated[int, Option(min=200, help="Sentences to gather, at most.")] = 300_000,
    labelled: Annotated[int, Option(min=200, help="How many get an EPA from the scorer.")] = 32_000,
    scale: Annotated[float, Option(help="Multiplies the steps of each stage.")] = 1.0,
    lambda_c: Annotated[float, Option(help="The weight of L_Attr,c.")] = 5.0,
    lambda_z: Annotated[float, Option(help="The weight of L_Attr,z.")] = 0.1,
    temperature: Annotated[float, Option(help="Where τ ends, from 1.")] = 0.2,
    seed: SeedOption = 0,
) -> None:
    """Train the autoencoder that writes a sentence for an EPA."""
    from engine.affect.writer.sources import gather
    from engine.affect.writer.training import Recipe, train_writer

    _within("--scale", scale, 0.001, 1000)
    _within("--lambda-c", lambda_c, 0, 1000)
    _within("--lambda-z", lambda_z, 0, 1000)
    _within("--temperature", temperature, 0.01, 1)
    configure()
    recipe = Recipe(labelled, scale, lambda_c, lambda_z, temperature, seed)
    with writing_to(out):
        train_writer(gather(sources, sentences), _scorer(context), Run(out), recipe)
    typer.echo(f"The model is in {out}.")


def evaluate(
    context: typer.Context,
    model: Model,
    before: Before = False,
    count: Annotated[int, Option(min=20, max=20_000, help="Requests of each kind.")] = 500,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Print how well the EPAs of its sentences follow those requested, and how varied they are."""
    from engine.affect.writer.evaluation import writer_figures

    run, stage = Run(model), _stage(before)
    run.trained(stage)  # Before the scorer, which is slow to load.
    for figure in writer_figures(run, stage, _scorer(context), count, seed):
        typer.echo(as_json(asdict(figure)) if json else figure)


def write(
    context: typer.Context,
    e: Axis,
    p: Axis,
    a: Axis,
    model: Model,
    before: Before = False,
    count: Annotated[int, Option(min=1, max=20_000, help="Sentences to write.")] = 1,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Write a sentence for an EPA, and print it after the EPA that it scores."""
    from engine.act.dictionary import EXTREME
    from engine.affect.writer.model import Writer

    for name, value in zip("EPA", (e, p, a), strict=True):
        _within(name, value, -EXTREME, EXTREME)
    texts = Writer.load(Run(model).trained(_stage(before))).write([[e, p, a]] * count, seed)
    for text, epa in zip(texts, _scorer(context)(texts), strict=True):
        record = {"requested": [e, p, a], "text": text, "obtained": epa}
        typer.echo(as_json(record) if json else f"{numbers(epa)}   {text}")


def respond(
    context: typer.Context,
    speaker: Identity,
    responder: Identity,
    texts: Annotated[list[str], Argument(help="What the speaker says. Each is answered alone.")],
    model: Model,
    dictionary: DictionaryFile,
    equations: EquationsFile,
    group: Group = None,
    modifiers: ModifiersFile = None,
    before: Before = False,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Answer a sentence with one written for the responder's optimal behavior."""
    import numpy as np

    from engine.affect.writer.model import Writer
    from engine.affect.writer.pipeline import Pipeline

    if not all(text.strip() for text in texts):
        raise UserError("A blank text has no EPA to answer.")
    texts = [text.encode(errors="replace").decode() for text in texts]
    terms, rules, (one, other) = read_setting(
        (speaker, responder), dictionary, equations, group, modifiers
    )
    writer = Writer.load(Run(model).trained(_stage(before)))
    for each in Pipeline(_scorer(context), rules, writer).respond(one, other, texts, seed):
        nearest = terms.nearest_behavior(np.array(each.requested))
        lines = [
            f"said     {numbers(each.epa)}   {' '.join(each.text.split())}",
            f"optimal  {numbers(each.requested)}   ~{nearest}",
            f"response {numbers(each.obtained)}   {each.response}",
        ]
        typer.echo(as_json({**asdict(each), "nearest": nearest}) if json else "\n".join(lines))


def _scorer(context: typer.Context) -> "Score":
    scorer = context.obj.scorer()
    return lambda texts: [epa for _, epa in scorer.read_with_epa(texts)]


def _stage(before: bool) -> Stage:
    return Stage.autoencoder if before else Stage.attributes


def _within(name: str, value: float, lowest: float, highest: float) -> None:
    """Typer's own ranges let `nan` through."""
    if not lowest <= value <= highest:
        raise UserError(f"{name} must be a number from {lowest} to {highest}.")
