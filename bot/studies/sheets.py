"""Blind rating sheets, and the unblinded votes, as CSV or xlsx."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from bot.studies import naming
from bot.studies.questions import Question, asked_in
from db import ballots, raters, study_results
from db.ballots import Ballot
from db.database import Transaction
from db.studies import Study

# For this long, the items on someone's sheet are the last to be dealt to others.
_HOLD = timedelta(days=14)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WIDTHS = {"message": 50, "reply": 50}

Cell = str | int | float | None


@dataclass(frozen=True)
class Sheet:
    # The columns before the questions'.
    columns: Sequence[str]
    questions: Sequence[Question]
    rows: Sequence[Sequence[Cell]] = field(repr=False)
    explained: bool = True

    @property
    def headings(self) -> list[str]:
        return [*self.columns, *(_heading(q) if self.explained else q.key for q in self.questions)]


def _heading(question: Question) -> str:
    return f"{question.key} ({question.statement} Answer: {', '.join(question.labels)})"


def _text_columns(study: Study) -> list[str]:
    if study.kind == "sets":
        return ["message", *(f"reply {n}" for n in range(1, study.set_size + 1))]
    return ["message", "reply"] if study.kind == "replies" else ["message"]


def _texts(ballot: Ballot) -> list[str]:
    return [ballot.message, *ballot.replies]


async def for_rating(
    tx: Transaction,
    study: Study,
    now: datetime,
    name: str | None = None,
    count: int | None = None,
    by_model: bool = False,
) -> Sheet:
    """A named rater's sheet holds their earlier votes, and is filled up to `count` items."""
    if name is None:
        chosen = (await ballots.every(tx, study))[:count]
    else:
        rater = await naming.rater(tx, study, name, by_model)
        more = count and max(count - len(await ballots.hand(tx, rater, now)), 0)
        await ballots.deal(tx, study, rater, more, now, _HOLD)
        name, chosen = rater.name, await ballots.dealt(tx, rater, now)
    questions = asked_in(study)
    rows = [
        [
            b.id,
            name,
            *_texts(b),
            *(q.written(b.answers[q.key]) if b.answers else None for q in questions),
        ]
        for b in chosen
    ]
    return Sheet(["item", "rater", *_text_columns(study)], questions, rows)


async def results(tx: Transaction, study: Study) -> Sheet:
    """One row for each vote and arm."""
    shown = {ballot.id: ballot for ballot in await ballots.every(tx, study)}
    items = {item.id: item for item in await study_results.items_of(tx, study)}
    titles = {rater.id: rater.title for rater, _ in await raters.with_votes(tx, study)}
    questions = asked_in(study)
    rows: list[list[Cell]] = []
    for vote in await study_results.votes_of(tx, study):
        item = items[vote.item_id]
        who = titles[vote.rater_id], "model" if vote.by_model else "person"
        answers = [q.written(vote.answers[q.key]) for q in questions]
        sources: Sequence[Cell] = item.arms or [item.positivity]
        rows += [[item.id, *who, source, *_texts(shown[item.id]), *answers] for source in sources]
    source_column = "positivity" if study.kind == "audit" else "arm"
    columns = ["item", "rater", "rated_by", source_column, *_text_columns(study)]
    return Sheet(columns, questions, rows, explained=False)


def as_csv(sheet: Sheet) -> bytes:
    def inert(cell: Cell) -> Cell:
        runs = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
        return f"'{cell}" if runs else cell

    text = io.StringIO()
    # Unquoted, what follows a semicolon becomes a cell of its own in many locales.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([sheet.headings, *(map(inert, row) for row in sheet.rows)])
    # Excel needs the byte-order mark to read UTF-8.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_xlsx(sheet: Sheet) -> bytes:
    book = Workbook()
    page = book.worksheets[0]
    page.title, page.freeze_panes = "Ratings", "A2"
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate([sheet.headings, *sheet.rows], 1):
        for column, value in enumerate(row, 1):
            cell = page.cell(number, column)
            if isinstance(value, str):
                cell.value = ILLEGAL_CHARACTERS_RE.sub("", value)
                cell.data_type = "s"  # Even if it starts with "=".
            else:
                cell.value = value
            cell.alignment = wrapped
    for column, heading in enumerate(sheet.headings, 1):
        page.cell(1, column).font = Font(bold=True)
        width = _WIDTHS.get(heading.split()[0], 15 if heading in sheet.columns else 32)
        page.column_dimensions[get_column_letter(column)].width = width
    for column, question in enumerate(sheet.questions, len(sheet.columns) + 1):
        allowed = ",".join(str(question.written(n)) for n in range(len(question.choices)))
        rule = DataValidation(type="list", formula1=f'"{allowed}"', showErrorMessage=True)
        letter = get_column_letter(column)
        rule.add(f"{letter}2:{letter}{len(sheet.rows) + 2}")
        page.add_data_validation(rule)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
