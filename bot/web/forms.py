"""What a browser sent."""

from dataclasses import dataclass, field

from aiohttp import web
from multidict import MultiDictProxy

from bot.errors import UserError
from bot.studies.files import File

PAGE_SIZE = 50
# In a route, so that no id overflows a column.
ID = "{id:[0-9]{1,15}}"


@dataclass(frozen=True)
class Form:
    fields: MultiDictProxy = field(repr=False)

    def texts(self, name: str) -> list[str]:
        return [value for value in self.fields.getall(name, []) if isinstance(value, str)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "").strip()

    def number(self, name: str) -> int:
        try:
            return int(self.text(name))
        except ValueError:
            raise UserError(f"The field {name!r} needs a whole number.") from None

    def files(self, name: str) -> list[File]:
        uploads = (v for v in self.fields.getall(name, []) if isinstance(v, web.FileField))
        return [File(upload.filename, upload.file.read()) for upload in uploads]


async def read(request: web.Request) -> Form:
    try:
        return Form(await request.post())
    except (ValueError, LookupError):
        raise web.HTTPBadRequest from None


def page_number(request: web.Request) -> int:
    """From 1."""
    text = request.query.get("page", "")
    return max(int(text), 1) if text.isdecimal() and len(text) < 8 else 1


def window(request: web.Request, size: int = PAGE_SIZE) -> tuple[int, int]:
    """A list's offset and limit. One row too many shows that there is another page."""
    return (page_number(request) - 1) * size, size + 1
