"""A run's Tables 1-4 as Markdown, and whether each strategy does what it aims at."""

from collections.abc import Iterator, Mapping

from engine.affect.constants import Aim
from engine.recurrent.claims import Claim, above
from engine.recurrent.report import cells, literal, markdown_table
from engine.recurrent.results import difference, exponential, token_shares
from engine.seminar.measures import Answers
from engine.seminar.tables import BASELINE, REPLY_SCALES, SET_SCALES, WORDS, Arm, Table
from engine.seminar.training import Variant

# Each figure's heading and digits.
_OF_REPLIES = {
    "perplexity": ("PPL", 1),
    "distinct_1": ("Distinct-1", 3),
    "distinct_2": ("Distinct-2", 3),
    "commonest": ("Commonest reply", 3),
    "length": ("Words and marks", 1),
    "content": ("Affective content", 2),
    "dissonance": ("Dissonance", 2),
}
_OF_SETS = {
    "set_distinct_1": ("Distinct-1 in a set", 2),
    "set_distinct_2": ("Distinct-2 in a set", 2),
    "spread": ("Affective spread", 2),
}
_CASES = 3


def table(table: Table, answers: Mapping[Arm, Answers]) -> str:
    columns, scales = (_OF_SETS, SET_SCALES) if table.of_sets else (_OF_REPLIES, REPLY_SCALES)
    digits = {name: count for name, (_, count) in columns.items()}
    head = ["Model", *(heading for heading, _ in columns.values())]
    rows = [
        [
            arm.title,
            *cells(answers[arm].figures, digits),
            *([f"{rating:.2f}" for rating in ratings] or [""] * len(scales)),
        ]
        for arm, ratings in table.rows.items()
    ]
    return markdown_table([*head, *(f"Seminar's {scale}" for scale in scales)], rows)


def claims(answers: Mapping[Arm, Answers]) -> Iterator[Claim]:
    def exceeds(text: str, value: str, higher: Arm, lower: Arm) -> Claim:
        name = f"{value} of {higher.name} less that of {lower.name}"
        gap = difference(name, answers[higher].values[value], answers[lower].values[value])
        return Claim(text, gap, above(gap, 0))

    shares = (token_shares(answers[arm].losses) for arm in (BASELINE, WORDS))
    ratio = exponential(difference(f"perplexity of {BASELINE.name} over {WORDS.name}", *shares))
    yield Claim("Affective embeddings lower perplexity", ratio, above(ratio, 1))
    yield exceeds("Affective embeddings raise affective content", "content", WORDS, BASELINE)

    for control in (BASELINE, WORDS):
        dmin, dmax, ac = (Arm(Variant(control.variant.words, aim)) for aim in Aim)
        on = f"on {control.variant.embeddings} embeddings"
        yield exceeds(f"L_DMIN lowers dissonance {on}", "dissonance", control, dmin)
        yield exceeds(f"L_DMAX raises dissonance {on}", "dissonance", dmax, control)
        yield exceeds(f"L_AC raises affective content {on}", "content", ac, control)

    hamming, *affective = (Arm(Variant(), search) for search in ("h-dbs", "wl-adbs", "sl-adbs"))
    for arm in (hamming, *affective):
        text = f"{arm.search.upper()} varies the words more than BS"
        yield exceeds(text, "set_distinct_2", arm, BASELINE)
    for arm in affective:
        for rival in (BASELINE, hamming):
            text = f"{arm.search.upper()} spreads affect more than {rival.search.upper()}"
            yield exceeds(text, "spread", arm, rival)


def cases(answers: Mapping[Arm, Answers]) -> str:
    head = ["Model", *map(literal, answers[BASELINE].messages[:_CASES])]
    rows = [[arm.title, *map(literal, own.replies[:_CASES])] for arm, own in answers.items()]
    return markdown_table(head, rows)
