"""What the `eem act` commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bot.errors import UserError

if TYPE_CHECKING:
    from engine.act.dictionary import Dictionary
    from engine.act.equations import Equations
    from engine.act.events import Person

Identity = Annotated[str, Argument(help="An identity, or MODIFIER+IDENTITY.")]
DictionaryFile = Annotated[Path, Option(metavar="F", help="A table of terms and their EPA.")]
EquationsFile = Annotated[Path, Option(metavar="F", help="A table of impression equations.")]
ModifiersFile = Annotated[
    Path | None, Option(metavar="F", help="The equations that join a modifier to an identity.")
]
Group = Annotated[
    str | None, Option(metavar="G", help="Whose ratings. Default: all, or the only group.")
]


def read_setting(
    names: tuple[str, str],
    dictionary: Path,
    equations: Path,
    group: str | None,
    modifiers: Path | None,
) -> tuple["Dictionary", "Equations", list["Person"]]:
    """The dictionary, the impression equations, and the two people as they first meet."""
    from engine.act.dictionary import Dictionary
    from engine.act.equations import Equations

    terms, rules = Dictionary.read(dictionary, group), Equations.of_events(equations)
    return terms, rules, [_person(name, terms, modifiers) for name in names]


def _person(name: str, terms: "Dictionary", modifiers: Path | None) -> "Person":
    from engine.act.equations import Equations
    from engine.act.events import Person

    modifier, _, identity = name.rpartition("+")
    epa = terms.epa(identity, "identity")
    if modifier:
        if modifiers is None:
            raise UserError(f"{name} has a modifier, so give its equations with --modifiers.")
        epa = Equations.of_modifiers(modifiers)(terms.epa(modifier, "modifier"), epa)
    return Person.at_first(epa)


def numbers(epa: Iterable[float]) -> str:
    return "".join(f"{value:7.2f}" for value in epa)
