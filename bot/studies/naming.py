"""The names that the operator gives to studies and raters."""

from bot.errors import UserError
from bot.studies.inputs import same
from db import raters, studies
from db.database import Transaction
from db.raters import Rater
from db.studies import Study

MAX_NAME_LENGTH = 60


def checked(name: str, what: str) -> str:
    name = same(name)
    # A first sign such as "=" would need escaping in a sheet, and come back as another name.
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise UserError(
            f"The name of {what} must start with a letter or digit, and have at most "
            f"{MAX_NAME_LENGTH} characters."
        )
    return name


async def study(tx: Transaction, name_or_number: str) -> Study:
    wanted = same(name_or_number)
    for each in await studies.every(tx):
        if wanted in (each.name, str(each.id)):
            return each
    raise UserError(f"There is no study {wanted!r}. `eem study list` shows those that exist.")


async def rater(tx: Transaction, of: Study, name: str, by_model: bool = False) -> Rater:
    found = await raters.named(tx, of, checked(name, "a rater"), by_model)
    if by_model and not found.is_model:
        raise UserError(f"{found.name} is a person in this study. Give the model another name.")
    return found


async def invitation(tx: Transaction, to: Study, name: str, address: str) -> str:
    invited = await rater(tx, to, name)
    if invited.is_model:
        raise UserError(f"{invited.name} is a model in this study. Give the person another name.")
    return f"{address.rstrip('/')}/rate/{await raters.new_link(tx, invited)}"
