import re

import pytest

from db import study_tables, tables
from tests.harness import DIRECT
from tests.learning.records import add_version
from tests.studies.making import make, table, warm_and_flat
from tests.web.conftest import Visitor, site
from tests.web.demo import add_traffic


async def test_empty_pages_say_what_to_do(operator):
    assert "/optin" in await operator.wait_for("/", "Counted at")
    for path in ("/chats", "/reports", "/models", "/studies", "/playground", "/chats?page=9"):
        assert 'class="empty"' in (await operator.get(path)).text, path
    for path in ("/chats/1", "/studies/1", "/studies/" + "9" * 30):
        assert (await operator.get(path)).status_code == 404


async def test_the_overview_shows_what_is_stored(world):
    await add_traffic(world.database, world.now, 2000, days=14)
    async with site(world) as address, Visitor(address) as operator:
        await operator.log_in()
        html = await operator.wait_for("/", "Counted at")
    assert 0.07 < float(re.search(r"Last 30 days: (\S+)", html)[1]) < 0.13
    assert html.count("<circle") == 2

    def charted(what: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) {what}s?</title>", html)))

    week = [t for t in await world.rows(tables.turns) if (world.now - t.at).days < 7]
    assert charted("message") == len(week)
    assert charted("triplet") == (await world.totals())["triplets"]
    assert 2 < float(re.search(r"<b>(\S+) s</b>", html)[1]) < 3


async def test_a_few_members_scores_are_withheld(world):
    await add_traffic(world.database, world.now, 100, members=4, days=1)
    async with site(world) as address, Visitor(address) as operator:
        await operator.log_in()
        assert "Shown once 5 members" in await operator.wait_for("/", "Counted at")


async def test_chats_show_their_changes_and_reports_as_text(world, operator):
    await world.moderate("/setlambda 0.7")
    await world.moderate("/block <i>zebra</i>")
    await world.moderate("/persona librarian")
    await world.say("<b>bold</b>")
    await world.command("/report")
    for line in ("/setlambda 0.2", "/block my own affair"):
        await world.command(line, place=DIRECT)
    assert re.search(
        r"(?s)-1001234567890.*0\.7.*direct chat 2.*0\.2", (await operator.get("/chats")).text
    )
    assert "&lt;i&gt;zebra" in (await operator.get("/chats/1")).text
    assert "<p>librarian</p>" in (await operator.get("/chats/1")).text
    assert "affair" not in (await operator.get("/chats/2")).text
    assert "&lt;b&gt;bold" in (await operator.get("/reports")).text


async def test_promotion_respects_the_gate_and_a_second_click_rolls_back_nothing(world, operator):
    await add_version(world.database, world.now, promote=True)
    await add_version(world.database, world.now, passed=False)
    assert "failed the gate" in (await operator.submit("/models/promote", version="v2")).text
    assert "<b>v2</b>" in (await operator.submit("/models/promote", version="v2", force="on")).text
    assert "Model v2" in (await operator.submit("/playground", message="hello")).text
    for _ in range(2):
        assert "<b>v1</b>" in (await operator.submit("/models/rollback", version="v2")).text


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_refused_study_keeps_its_form(world, operator):
    fields = {"name": "demo", "size": 5, "raters": 5, "typed": "hello there"}
    for changes, complaint in [
        ({"arm": "base", "lambdas": "1 2"}, "Each λ"),
        ({"arm": "/some/folder"}, "Choose 1 to"),
        ({"arm": "base", "size": "many"}, "whole number"),
    ]:
        answer = await operator.submit("/studies/new", **fields | changes)
        assert complaint in answer.text and "hello there" in answer.text
    failing = await operator.submit("/studies/new", **fields | {"typed": "[fail]", "arm": "base"})
    if "The model gave no answer" not in failing.text:  # It took longer than the request waits.
        await operator.wait_for("/studies", "The model gave no answer")
    assert await world.rows(study_tables.studies) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_study_takes_the_ticked_scales_and_searches(operator):
    fields = {"name": "demo", "size": 1, "raters": 1, "typed": "hi", "arm": "base"}
    ticked = {"search": ["beam", "hamming"], "scale": ["naturalness", "affective_diversity"]}
    await operator.submit("/studies/new", **fields, **ticked)
    await operator.wait_for("/studies", 'href="/studies/1"')
    sheet = (await operator.submit("/studies/1/export", format="csv")).text
    assert "search=beam" in sheet and "search=hamming" in sheet
    assert "naturalness" in sheet and "diversity" not in sheet and "s_c" not in sheet


async def test_a_sheet_goes_out_and_comes_back(world, operator):
    await make(world, arms=warm_and_flat(1))
    sheet = (await operator.submit("/studies/1/export", format="csv", rater="A")).text
    rows = [(item, "A", 2, 1) for item in re.findall(r'(?m)^"(\w{12})"', sheet)]
    upload = {"sheets": ("a.csv", table([("item", "rater", "s_c", "s_e"), *rows]).content)}
    assert "Votes imported: 2" in (await operator.submit("/studies/1/import", upload)).text
    votes = (await operator.submit("/studies/1/export", format="csv", results="yes")).text
    assert '"A","person","warm","message 0","w0",2,1' in votes
    assert "No studies" in (await operator.submit("/studies/1/delete")).text


async def test_older_studies_are_on_the_next_page(world, operator):
    for n in range(9):
        await make(world, f"demo {n}", arms=warm_and_flat(1))
    first, second = [(await operator.get(f"/studies?page={n}")).text for n in (1, 2)]
    assert "Next page" in first and "demo 0" not in first
    assert "Next page" not in second and "demo 0" in second
