"""The rows of the seminar's Tables 1-4, with the ratings that it reports."""

from dataclasses import dataclass

from engine.affect.constants import Aim
from engine.seminar.training import Variant

PLAIN_SEARCH = "bs"
REPLY_SCALES = ("coherence", "naturalness", "emotional appropriateness")
SET_SCALES = ("syntactic diversity", "affective diversity", "appropriate replies")


@dataclass(frozen=True)
class Arm:
    """A model, and the search that its replies come from."""

    variant: Variant
    search: str = PLAIN_SEARCH

    @property
    def name(self) -> str:
        return self.variant.name + ("" if self.search == PLAIN_SEARCH else f"-{self.search}")

    @property
    def title(self) -> str:
        return f"{self.variant.title}, {self.search.upper()}"


@dataclass(frozen=True)
class Table:
    title: str
    # Each with the seminar's ratings, if it has that row.
    rows: dict[Arm, tuple[float, ...]]
    # Its judges saw each message's set of replies, not the likeliest alone.
    of_sets: bool = False


BASELINE, WORDS = Arm(Variant()), Arm(Variant(words=True))
# The seminar does not say which loss and search Table 4 has: these are best in Tables 2 and 3.
COMBINED = Arm(Variant(True, Aim.ac))
_BASELINE, _WORDS = (1.48, 0.69, 0.41), (1.71, 1.05, 1.01)
TABLES = (
    Table("Table 1: affective word embeddings", {BASELINE: _BASELINE, WORDS: _WORDS}),
    Table(
        "Table 2: affective losses",
        {
            BASELINE: _BASELINE,
            Arm(Variant(aim=Aim.dmin)): (1.75, 0.83, 0.56),
            Arm(Variant(aim=Aim.dmax)): (1.74, 0.85, 0.58),
            Arm(Variant(aim=Aim.ac)): (1.71, 0.95, 0.71),
        },
    ),
    Table(
        "Table 3: affectively diverse decoding",
        {
            BASELINE: (1.23, 0.87, 0.89),
            Arm(Variant(), "h-dbs"): (1.47, 0.79, 0.78),
            Arm(Variant(), "wl-adbs"): (1.51, 1.25, 1.30),
            Arm(Variant(), "sl-adbs"): (1.45, 1.31, 1.33),
        },
        of_sets=True,
    ),
    Table(
        "Table 4: the strategies combined",
        {
            BASELINE: _BASELINE,
            WORDS: _WORDS,
            COMBINED: (1.76, 1.03, 1.07),
            Arm(COMBINED.variant, "sl-adbs"): (1.69, 1.09, 1.10),
            Arm(Variant(True, Aim.dmin)): (),
            Arm(Variant(True, Aim.dmax)): (),
        },
    ),
)
ARMS = tuple(dict.fromkeys(arm for table in TABLES for arm in table.rows))
