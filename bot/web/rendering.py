"""Pages from templates, in which every value is escaped."""

from datetime import datetime

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.web import forms
from bot.web.login import Session
from engine.wording import counted

SESSION = web.RequestKey("session", Session)


def _moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def _number(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 3):g}"
    return f"{value:,}" if isinstance(value, int) else "–" if value is None else str(value)


_templates = Environment(
    loader=PackageLoader("bot.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["page_size"] = forms.PAGE_SIZE
_templates.filters |= {"moment": _moment, "number": _number, "counted": counted}


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def page(
    request: web.Request, template: str, status: int = 200, /, **values: object
) -> web.Response:
    session, notice = request.get(SESSION), ""
    if session:
        notice, session.notice = session.notice, ""
    html = _templates.get_template(f"{template}.html").render(
        session=session,
        notice=notice,
        path=request.path,
        page_number=forms.page_number(request),
        **values,
    )
    body = html.encode(errors="replace")
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


def done(request: web.Request, notice: str, then: str) -> web.HTTPSeeOther:
    request[SESSION].notice = notice
    return web.HTTPSeeOther(then)
