"""What the operator asks of a new study."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bot.errors import UserError
from bot.lambdas import FORMS, parse_lambda
from bot.studies.files import File
from bot.studies.questions import DEFAULTS, OFFERED, Question
from db.studies import Kind
from engine.decoding.methods import METHOD_NAMES, MethodName

ACTIVE = "active"
# The reply that the member got.
LIVE = "live"
# A baseline with no model: the fixed reply that suits the message's mood.
CANNED = "canned"
# A baseline with no training: the backbone with its kind system prompt.
PROMPTED = "prompted"

DEFAULT_MESSAGES, MAX_MESSAGES = 200, 5000
DEFAULT_RATERS, MAX_RATERS = 5, 100
MAX_ARMS = 12
# More replies would not fit a chat's message.
DEFAULT_SET, MAX_SET = 3, 5

_SEARCH = re.compile(r"(.*):([A-Za-z-]*)")


@dataclass(frozen=True)
class ArmPlan:
    name: str
    # A model, `LIVE`, `CANNED`, `PROMPTED`, or a file of replies.
    source: str | File = field(repr=False)
    # None for the configured ones.
    lam: float | None = None
    search: MethodName | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `[NAME=]SOURCE[@λ][:SEARCH]`. A bare λ stands for the active model's."""
        name, source = "", text.strip()
        if "=" in source and not Path(source).exists():
            name, source = (part.strip() for part in source.split("=", 1))
        if Path(source).expanduser().is_file():
            return cls(name or Path(source).stem, File.read(Path(source)))
        if not source or Path(source).suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl"):
            raise UserError(f"--arm {text}: there is no such file.")
        search = None
        if (ending := _SEARCH.fullmatch(source)) and not Path(source).exists():
            source = ending[1] or ACTIVE
            search = next((known for known in METHOD_NAMES if known == ending[2].lower()), None)
            if not search:
                raise UserError(
                    f"--arm {text}: the search must be one of {', '.join(METHOD_NAMES)}."
                )
            if source in (LIVE, CANNED, PROMPTED) or Path(source).expanduser().is_file():
                raise UserError(f"--arm {text}: only a model with adapters takes a search.")
        model, at, lam = source.rpartition("@")
        if not at:
            is_number = not source.strip("0123456789.,%")
            model, lam = (ACTIVE, source) if is_number else (source, "")
        if model in (LIVE, CANNED, PROMPTED) and at:
            raise UserError(f"--arm {text}: only a model with adapters takes a λ.")
        try:
            value = parse_lambda(lam) if lam or at else None
        except ValueError:
            raise UserError(f"--arm {text}: λ must be {FORMS}.") from None
        return cls.of_model(model or ACTIVE, value, search, name)

    @classmethod
    def of_model(
        cls, model: str, lam: float | None, search: MethodName | None = None, name: str = ""
    ) -> Self:
        ending = ("" if lam is None else f"@{lam:g}") + (f":{search}" if search else "")
        return cls(name or Path(model).name + ending, model, lam, search)


@dataclass(frozen=True)
class Plan:
    name: str
    kind: Kind = "replies"
    # Messages come from this file, from members, or else from the first file of replies.
    messages: File | None = None
    live: bool = False
    arms: Sequence[ArmPlan] = ()
    size: int = DEFAULT_MESSAGES
    raters: int = DEFAULT_RATERS
    in_chat: bool = True
    seed: int = 0
    # None chosen means the kind's default.
    scales: Sequence[Question] = ()
    set_size: int = DEFAULT_SET

    @property
    def scale_keys(self) -> list[str]:
        return [scale.key for scale in self.scales or DEFAULTS[self.kind]]

    @property
    def replies_wanted(self) -> int:
        """From each arm, for each message."""
        return self.set_size if self.kind == "sets" else 1

    @property
    def message_file(self) -> File | None:
        files = [self.messages, *(arm.source for arm in self.arms)]
        return None if self.live else next((f for f in files if isinstance(f, File)), None)

    def check(self) -> None:
        sources = [arm.source for arm in self.arms]
        names = [arm.name for arm in self.arms]
        rules = {
            "A study's name cannot be a number.": self.name.strip().isdigit(),
            f"A study takes 1 to {MAX_MESSAGES} messages.": not 0 < self.size <= MAX_MESSAGES,
            f"An item takes 1 to {MAX_RATERS} raters.": not 0 < self.raters <= MAX_RATERS,
            "Take messages from a file or from members, not both.": self.live and self.messages,
            "Give a file of messages (--messages), or take members' (--live).": (
                not self.live and not self.message_file
            ),
            "An audit has no arms.": self.kind == "audit" and self.arms,
            "An audit has no scales.": self.kind == "audit" and self.scales,
            "A study rates single replies or sets of them. Make one for each kind of scale.": (
                not {*self.scales} <= {*OFFERED[self.kind]}
            ),
            f"A set takes 2 to {MAX_SET} replies.": not 2 <= self.set_size <= MAX_SET,
            "Live and canned replies come one to a message, so they make no sets.": (
                self.kind == "sets" and (LIVE in sources or CANNED in sources)
            ),
            f"Choose 1 to {MAX_ARMS} arms (--arm).": (
                self.kind != "audit" and not 0 < len(names) <= MAX_ARMS
            ),
            "Two arms have the same name. Name them: --arm NAME=SOURCE.": len({*names})
            < len(names),
            "The arm of live replies needs members' messages (--live).": (
                LIVE in sources and not self.live
            ),
            "A file cannot hold replies to members' messages.": (
                self.live and any(isinstance(source, File) for source in sources)
            ),
        }
        if problem := next((text for text, broken in rules.items() if broken), None):
            raise UserError(problem)
