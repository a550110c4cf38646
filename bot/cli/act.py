"""`eem act`: Affect Control Theory on a dictionary and equations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from bot.cli import writer
from bot.cli.act_options import (
    DictionaryFile,
    EquationsFile,
    Group,
    Identity,
    ModifiersFile,
    numbers,
    read_setting,
)
from bot.cli.common import JsonOption, as_json

if TYPE_CHECKING:
    from engine.act.dictionary import Dictionary
    from engine.act.events import Event

_OPTIMAL = "?"


def register(app: typer.Typer) -> None:
    act = typer.Typer(
        help="Affect Control Theory: events, and sentences for them.", no_args_is_help=True
    )
    act.command()(event)
    act.command()(conversation)
    writer.register(act)
    app.add_typer(act, name="act")


def event(
    actor: Identity,
    behavior: Annotated[str, Argument(help="A behavior, or '?' for the optimal one.")],
    object_: Annotated[str, Argument(metavar="object", help="An identity, likewise.")],
    dictionary: DictionaryFile,
    equations: EquationsFile,
    group: Group = None,
    modifiers: ModifiersFile = None,
    json: JsonOption = False,
) -> None:
    """Print an event's deflection, its transient impressions and what each would do next."""
    from engine.act import events

    terms, rules, (one, other) = read_setting(
        (actor, object_), dictionary, equations, group, modifiers
    )
    if behavior == _OPTIMAL:
        done = events.optimal_behavior(rules, one, other)
    else:
        done = terms.epa(behavior, "behavior")
    after = events.happen(rules, one, done, other)
    behaviors = {
        "next_behavior": events.optimal_behavior(rules, after.actor, after.object),
        "object_next_behavior": events.optimal_behavior(rules, after.object, after.actor),
    }
    identities = {
        "actor_reidentified": events.reidentify_actor(rules, done, other),
        "object_reidentified": events.reidentify_object(rules, one, done),
    }
    record = _record(actor, behavior, object_, after, terms)
    record |= {key: epa.tolist() for key, epa in (behaviors | identities).items()}
    record["nearest"] = {key: terms.nearest_behavior(epa) for key, epa in behaviors.items()}
    typer.echo(as_json(record) if json else _described(record))


def conversation(
    first: Identity,
    second: Identity,
    behaviors: Annotated[
        list[str], Argument(help="What each does in turn. '?' is the optimal behavior.")
    ],
    dictionary: DictionaryFile,
    equations: EquationsFile,
    group: Group = None,
    modifiers: ModifiersFile = None,
    json: JsonOption = False,
) -> None:
    """Follow the impressions of two people who take turns, one event a line."""
    from engine.act import events

    terms, rules, (one, other) = read_setting(
        (first, second), dictionary, equations, group, modifiers
    )
    given = {name: terms.epa(name, "behavior") for name in behaviors if name != _OPTIMAL}
    for name in behaviors:
        done = given[name] if name in given else events.optimal_behavior(rules, one, other)
        after = events.happen(rules, one, done, other)
        record = _record(first, name, second, after, terms)
        typer.echo(as_json(record) if json else _headline(record))
        first, second, one, other = second, first, after.object, after.actor


def _record(
    actor: str, behavior: str, object_: str, after: "Event", terms: "Dictionary"
) -> dict[str, Any]:
    if behavior == _OPTIMAL:
        behavior = f"~{terms.nearest_behavior(after.fundamentals[3:6])}"
    return {
        "actor": actor,
        "behavior": behavior,
        "object": object_,
        "deflection": after.deflection,
        "fundamentals": after.fundamentals.tolist(),
        "transients": after.transients.tolist(),
    }


def _headline(record: Mapping[str, Any]) -> str:
    return "{actor} {behavior} {object}: deflection {deflection:.2f}".format_map(record)


def _described(record: Mapping[str, Any]) -> str:
    lines = [_headline(record), "", f"{'':22}{'fundamental E P A':>21}{'transient E P A':>24}"]
    for start, role in ((0, "actor"), (3, "behavior"), (6, "object")):
        before, after = (record[key][start : start + 3] for key in ("fundamentals", "transients"))
        lines.append(f"{role:22}{numbers(before)}   {numbers(after)}")
    lines.append("")
    for key, term in record["nearest"].items():
        lines.append(f"{key.replace('_', ' '):22}{numbers(record[key])}   ~{term}")
    for role in ("actor", "object"):
        lines.append(f"{role + ' reidentified':22}{numbers(record[f'{role}_reidentified'])}")
    return "\n".join(lines)
