"""`eem reply` and `eem score`: the engine alone, storing nothing."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from time import perf_counter
from typing import Annotated, TypeVar

import typer

from bot.cli.common import JsonOption, as_json, configure
from bot.errors import UserError
from bot.lambdas import FORMS, parse_lambda
from bot.stdin import line_batches
from engine.act.personas import PERSONAS
from engine.decoding.methods import METHOD_NAMES
from engine.messages import Request

_SCORE_BATCH = 256
Name = TypeVar("Name", bound=str)

TextArgument = Annotated[
    str | None, typer.Argument(help="A message. Without it, each line of standard input is one.")
]


def _messages(text: str | None) -> Iterable[list[str]]:
    if text is not None:
        return [[text.encode(errors="replace").decode()]]
    if sys.stdin.isatty():
        typer.echo("Type one message a line. Ctrl-D ends.", err=True)
    return line_batches()


def _one_of(names: Collection[Name], typed: str, flag: str) -> Name:
    for name in names:
        if name == typed.strip().lower():
            return name
    raise UserError(f"{flag} must be one of: {', '.join(names)}.")


def reply(
    context: typer.Context,
    text: TextArgument = None,
    lam: Annotated[
        str | None, typer.Option("--lambda", metavar="X", help="How uplifting, from 0 to 1.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="A size, or a folder of adapters.")
    ] = None,
    persona: Annotated[
        str | None, typer.Option(metavar="P", help=f"Who the bot is: {', '.join(PERSONAS)}.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="S", help=f"How to draft: {', '.join(METHOD_NAMES)}.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Print the reply that a member would get."""
    import asyncio

    from bot.learning.serving import active_adapters

    settings = configure()
    try:
        chosen = settings.default_lambda if lam is None else parse_lambda(lam)
    except ValueError:
        raise UserError(f"--lambda must be {FORMS}.") from None
    if persona is not None:
        persona = _one_of(PERSONAS, persona, "--persona")
    method = settings.search_method
    if search is not None:
        method = replace(method, name=_one_of(METHOD_NAMES, search, "--search"))
    responder = context.obj.responder(model or settings.chosen_model, settings.helplines, method)
    if model is None and (active := asyncio.run(active_adapters(settings))):
        responder.adapt([active])
    for batch in _messages(text):
        for message in batch:
            started = perf_counter()
            [answer] = responder.reply([Request(message, chosen, persona=persona)])
            record = {
                "text": message,
                "reply": answer.text,
                "backbone": answer.backbone,
                "kind": answer.kind,
                "lambda": answer.lam,
                "positivity": answer.reading.positivity,
                "seconds": round(perf_counter() - started, 4),
            }
            # One line each, so that replies line up with piped messages.
            typer.echo(as_json(record) if json else " ".join(answer.text.split()))


def score(context: typer.Context, text: TextArgument = None, json: JsonOption = False) -> None:
    """Print how positive a message is, from 0 to 1. --json adds its EPA."""
    scorer = context.obj.scorer()
    for ready in _messages(text):
        for start in range(0, len(ready), _SCORE_BATCH):
            batch = ready[start : start + _SCORE_BATCH]
            lines = [
                as_json(
                    {
                        "text": message,
                        "positivity": reading.positivity,
                        "label": reading.label,
                        "epa": epa,
                    }
                )
                if json
                else f"{reading.positivity:.3f}\t{reading.label}\t{message}"
                for message, (reading, epa) in zip(batch, scorer.read_with_epa(batch), strict=True)
            ]
            typer.echo("\n".join(lines))
