import asyncio
import re
import socket
import sys

import pytest

from bot.web.pages import public
from bot.web.server import PARTS
from db import study_tables
from tests.learning.records import add_version
from tests.platforms.process import ROOT, eem_run
from tests.platforms.telegram_chat import Chat, buttons, person
from tests.platforms.telegram_server import TelegramServer
from tests.platforms.waiting import eventually
from tests.studies.making import export, make, warm_and_flat
from tests.web.conftest import PASSWORD, Visitor

CLOSED = [
    (route.method, re.sub(r"\{id.*\}\}", "1", route.path))
    for part in PARTS
    if part is not public
    for route in part.routes
    if not route.path.startswith(("/login", "/rate/"))
]
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


async def invite(operator, name: str) -> str:
    return re.search(
        r"/rate/[\w-]+", (await operator.submit("/studies/1/invite", rater=name)).text
    )[0]


@on_sqlite
async def test_every_page_needs_the_login_and_every_change_its_token(world, operator, stranger):
    await make(world, arms=warm_and_flat(1))
    await world.say("hello")
    await stranger.get(await invite(operator, "A"))
    assert len(CLOSED) > 15
    for method, path in CLOSED:
        assert (await stranger.request(method, path)).url.path == "/login", path
        answer = await operator.request(method, path)
        assert answer.status_code == (200 if method == "GET" else 403), path


@on_sqlite
@pytest.mark.parametrize(
    "header", [("Origin", "http://other.test"), ("Sec-Fetch-Site", "same-site")]
)
async def test_a_form_from_another_site_changes_nothing(world, operator, header):
    await add_version(world.database, world.now)
    fields = {"csrf": operator.csrf, "version": "v1"}
    assert (
        await operator.post("/models/promote", data=fields, headers=[header])
    ).status_code == 403
    assert "<b>base</b>" in (await operator.get("/models")).text


@on_sqlite
async def test_sessions_end_and_guessing_is_slowed(world, operator, stranger):
    cookies = dict(operator.cookies)
    await operator.submit("/logout")
    operator.cookies = cookies
    assert (await operator.get("/")).url.path == "/login"
    await stranger.log_in()
    world.wait(hours=13)
    assert (await stranger.get("/")).url.path == "/login"
    tries = [await stranger.post("/login", data={"password": p}) for p in ["nö"] * 10 + [PASSWORD]]
    assert [answer.status_code for answer in tries] == [401] * 10 + [429]


async def test_a_link_opens_only_its_raters_items_until_it_is_replaced(world, operator, stranger):
    study = await make(world, arms=warm_and_flat(2))
    link = await invite(operator, "A")
    own = re.search(r'name="item" value="(\w+)"', (await stranger.get(link)).text)[1]
    other = next(row[0] for row in (await export(world, study)).rows if row[0] != own)
    assert other not in (await stranger.get(link, params={"item": other})).text
    await stranger.post(link, data={"item": other, "s_c": 2, "s_e": 2})
    assert (await stranger.post(link, data={"item": own, "s_c": 3, "s_e": 2})).status_code == 400
    await stranger.post(link, data={"item": own, "s_c": 1, "s_e": 2})
    assert [(v.item_id, v.s_c) for v in await world.rows(study_tables.votes) if v.at] == [(own, 1)]
    renewed = await invite(operator, "a")
    assert (await stranger.get(link)).status_code == 404
    assert "Item 2 of 4" in (await stranger.get(renewed)).text


async def test_eem_web_makes_a_password_and_logs_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("EEM_LOG_LEVEL", "DEBUG")
    log = tmp_path / "log"
    with log.open("wb") as errors:
        command = sys.executable, "-m", "tests.scripted_eem", "web"
        process = await asyncio.create_subprocess_exec(*command, cwd=tmp_path, stderr=errors)
    try:
        found = await eventually(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()), 90)
        password = (tmp_path / "config" / "web-password").read_text().strip()
        async with Visitor(found[0]) as operator:
            await operator.log_in(password)
            fields = {"name": "demo", "size": 1, "raters": 1, "arm": "canned", "typed": "purple"}
            await operator.submit("/studies/new", **fields)
            await operator.wait_for("/studies", "/studies/1")
            assert "purple" in (await operator.get(link := await invite(operator, "A"))).text
            assert (
                await operator.submit("/playground", message="purple [fail]")
            ).status_code == 503
    finally:
        process.terminate()
    assert await process.wait() == 0
    assert not any(secret in log.read_text() for secret in (password, link[6:], "purple"))


async def test_eem_run_serves_the_dashboard_and_outlives_a_busy_port(tmp_path):
    rater = person("Rater")
    async with TelegramServer().listening() as server:
        async with eem_run(tmp_path, server, EEM_WEB_PASSWORD=PASSWORD) as eem:
            found = await eventually(lambda: re.search(r"dashboard is at (\S+)", eem.log), 90)
            async with Visitor(found[1]) as operator:
                await operator.log_in()
                assert "Messages waiting" in (await operator.get("/")).text
                assert "(λ=0.25" in (await operator.submit("/playground", message="hello")).text
                await operator.submit(
                    "/studies/new",
                    name="demo",
                    kind="audit",
                    typed="a bus",
                    size=1,
                    raters=1,
                    in_chat="yes",
                )
                await operator.wait_for("/studies", "/studies/1")
            chat = Chat.direct(server, rater)
            form = await chat.answer_to(chat.say(rater, "/rate"))
            await server.drained()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            async with eem_run(tmp_path, server, EEM_WEB_PORT=str(taken.getsockname()[1])) as eem:
                await server.polled()
                # The form from before the restart is edited in place.
                await chat.press(rater, form, buttons(form)["neutral"])
                await eventually(lambda: "Items that you rated: 1" in form["text"])
                assert "Change EEM_WEB_PORT" in eem.log
