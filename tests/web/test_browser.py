import re

import pytest

from db import ballots, study_tables
from tests.learning.records import add_version
from tests.studies.making import arm, make, set_arm
from tests.web.browser import CHROMIUM, browsing, log_in
from tests.web.conftest import site
from tests.web.demo import add_traffic

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="no chromium or google-chrome on PATH"),
    pytest.mark.parametrize("database_url", ["sqlite"], indirect=True),
]

PHONE, DESKTOP = 360, 1280
AWKWARD = "<img src=x> " + "long" * 40


async def fits(page) -> bool:
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
async def test_the_operator_gets_through_every_page(world, width):
    await add_traffic(world.database, world.now, 1500, days=21)
    await add_version(world.database, world.now)
    await world.say(AWKWARD)
    await world.command("/report")
    await world.moderate("/block " + "long" * 20)
    async with site(world) as address, browsing(address, width) as page:

        async def go(role: str, name: str, then: str) -> None:
            await page.get_by_role(role, name=name).first.click()
            await page.get_by_text(then).first.wait_for()
            assert await fits(page), name

        await log_in(page)
        assert await page.locator(".chart svg").count() == 3 and await fits(page)
        await go("link", "Chats", "Telegram demo group")
        await go("link", "Telegram -100", "Audit trail")
        await go("link", "Reports", AWKWARD)
        await go("link", "Models", "Passed the gate")
        await go("button", "Promote v1", "v1 is now the active model")
        await go("button", "Roll back", "base is now the active model")
        await go("link", "Playground", "Nothing is stored")
        await page.get_by_label("Message").fill(AWKWARD)
        await go("button", "Reply across λ", "λ=0.25")
        await go("link", "Studies", "No studies")
        await go("link", "New study", "Arms to compare")
        await page.get_by_label("Name", exact=True).fill("Demo study")
        upload = {"name": "m.txt", "mimeType": "text/plain", "buffer": b"hello\nagain"}
        await page.get_by_label("A text file").set_input_files(upload)
        await go("button", "Create study", "0 of 20")
        await page.goto("/studies/1")
        await page.get_by_label("Name of a rater").fill("Rater 1")
        await go("button", "Make a link", f"{address}/rate/")


async def test_a_rater_on_a_phone_needs_only_the_keyboard(world, address, operator):
    await make(world, arms=[arm("a", {AWKWARD: "one"}), arm("b", {AWKWARD: "two"})])
    invitation = await operator.submit("/studies/1/invite", rater="A")
    link = re.search(r"/rate/[\w-]+", invitation.text)[0]
    async with browsing(address, PHONE) as page:

        async def keys(pressed: str, heading: str) -> None:
            await page.locator("input:focus").wait_for()
            for key in pressed.split():
                await page.keyboard.press(key)
            await page.get_by_role("heading", name=heading).wait_for()

        await page.goto(link)
        assert await page.get_by_text(AWKWARD).is_visible() and await fits(page)
        await keys("ArrowRight ArrowRight Tab Space Enter", "Item 2 of 2")
        await page.goto(link)
        await keys("Tab Tab Tab Enter", "Item 1 of 2")
        assert await page.get_by_label("2 agree").first.is_checked()
        await keys("Tab ArrowRight Enter", "Item 2 of 2")
        await keys("Space Tab Space Enter", "Thank you")
    assert [(v.s_c, v.s_e) for v in await world.rows(study_tables.votes)] == [(2, 1), (0, 0)]


async def test_a_study_of_sets_from_its_form_to_its_report(world, address):
    replies = set_arm("mine", {AWKWARD: ["Oh no.", "Wow!", AWKWARD, "Fine.", "Why?"]}).source
    async with browsing(address, PHONE) as page:
        await log_in(page)
        await page.goto("/studies/new")
        assert not await page.get_by_label("Replies in a set").is_visible()
        await page.get_by_label("Name", exact=True).fill("Sets")
        await page.get_by_label("Score sets").check()
        assert not await page.get_by_label("Naturalness").is_visible()
        await page.get_by_label("Syntactic diversity").uncheck()
        await page.get_by_label("Replies in a set").fill("5")
        await page.get_by_label("Model base").uncheck()
        upload = {"name": replies.name, "mimeType": "text/csv", "buffer": replies.content}
        await page.get_by_label("Tables with").set_input_files(upload)
        await page.get_by_role("button", name="Create study").click()
        await page.get_by_text("0 of 5").wait_for()
        await page.goto("/studies/1")
        await page.get_by_label("Name of a rater").fill("A")
        await page.get_by_role("button", name="Make a link").click()
        notice = await page.get_by_text("The link for A").inner_text()

        await page.goto(notice.split()[-1])
        assert await page.locator(".reply").count() == 5 and await fits(page)
        await page.get_by_label("1 partly agree").check()
        await page.get_by_label("5", exact=True).check()
        await page.get_by_role("button", name="Save").click()
        await page.get_by_role("heading", name="Thank you").wait_for()
        await page.goto("/studies/1")
        assert await page.get_by_role("cell", name="5.00").is_visible() and await fits(page)
    [vote] = await world.rows(study_tables.votes)
    assert ballots.answers_in(vote) == {"affective_diversity": 1, "appropriate_count": 5}
