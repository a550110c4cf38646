"""Takes the votes from filled-in sheets: all of them, or none."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.errors import UserError
from bot.studies import naming
from bot.studies.files import File, read_table
from bot.studies.questions import Question, asked_in
from db import ballots, studies
from db.database import Transaction
from db.studies import Study
from engine.tables import Row

_LISTED = 10
_SUMMARIES = ("total", "totals", "sum", "mean", "average")


@dataclass(frozen=True)
class Imported:
    votes: int
    blank: int
    # Rows on messages that their members have since taken back.
    withdrawn: int

    def __str__(self) -> str:
        skipped = f"Rows left blank: {self.blank}; withdrawn: {self.withdrawn}."
        return f"Votes imported: {self.votes}. {skipped}"


def read(study: Study, files: Sequence[File]) -> list[Row]:
    questions = asked_in(study)
    columns = {key: [key] for key in ("item", "rater", "rated_by", *(q.key for q in questions))}
    required = ["item", *(q.key for q in questions)]
    rows = (row for file in files for row in read_table(file, columns, required))
    return [row for row in rows if not _is_an_aside(row, questions)]


def _is_an_aside(row: Row, questions: Sequence[Question]) -> bool:
    """A rater's own totals, or dashes under the headings. A vote that lost its item is neither."""
    item = row.cells["item"].rstrip(":").casefold()
    answers = "".join(row.cells[question.key] for question in questions)
    return item in _SUMMARIES or not any(map(str.isalnum, item + answers))


async def apply(
    tx: Transaction,
    study: Study,
    rows: Sequence[Row],
    now: datetime,
    name: str | None = None,
    by_model: bool = False,
) -> Imported:
    """`name` is the rater of the rows that name none."""
    present, questions = await ballots.item_ids(tx, study), asked_in(study)
    given: dict[int, dict[str, dict[str, int]]] = defaultdict(dict)
    known, problems, blank, withdrawn = {}, [], 0, 0
    named = {row.cells["rater"].casefold() for row in rows} - {""}
    if name and named - {name.strip().casefold()}:
        raise UserError(f"The rater column names someone other than {name}. Nothing was imported.")
    for row in rows:
        item_id = row.cells["item"].lower()
        try:
            if not (answers := _answers(questions, row)):
                blank += 1
            elif item_id in present:
                who = _who(row, name, by_model)
                if who not in known:
                    known[who] = await naming.rater(tx, study, *who)
                if given[known[who].id].setdefault(item_id, answers) != answers:
                    raise UserError("this rater scored the same item differently further up.")
            elif studies.issued(tx.vault, study, item_id):
                withdrawn += 1
            else:
                raise UserError(
                    f"the item is not one of study {study.name}. Is it the right sheet?"
                )
        except UserError as error:
            problems.append(f"{row.where}: {error}")
    if problems:
        more = [f"… and {len(problems) - _LISTED} more."] if len(problems) > _LISTED else []
        raise UserError("\n".join(["Nothing was imported.", *problems[:_LISTED], *more]))
    for rater in set(known.values()):
        await ballots.vote(tx, rater, list(given[rater.id].items()), now)
    return Imported(sum(map(len, given.values())), blank, withdrawn)


def _who(row: Row, name: str | None, by_model: bool) -> tuple[str, bool]:
    if not (name := row.cells["rater"] or name):
        raise UserError("no rater is named. Fill in the rater column, or give one (--rater).")
    return name, by_model or row.cells["rated_by"].lower() == "model"


def _answers(questions: Sequence[Question], row: Row) -> dict[str, int]:
    if not any(row.cells[question.key] for question in questions):
        return {}
    return {question.key: _answer(question, row.cells[question.key]) for question in questions}


def _answer(question: Question, cell: str) -> int:
    typed = " ".join(unicodedata.normalize("NFKC", cell).lower().split()).removesuffix(".")
    # A spreadsheet may write 2 as 2.0, 2,00 or 2E+00, or as '2 when it was typed as text.
    typed = re.sub(r"^'|(?<=^\d)([.,]0*)?(e\+0+)?$", "", typed)
    allowed = [str(question.written(n)) for n in range(len(question.choices))]
    for forms in (allowed, question.choices, question.labels):
        if typed in forms:
            return forms.index(typed)
    found = repr(cell[:20]) if cell else "blank"
    raise UserError(f"{question.key} is {found}, but must be one of {', '.join(allowed)}.")
