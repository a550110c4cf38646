"""The seminar's scales, on single replies and on sets."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import texts
from bot.errors import UserError
from bot.platforms.base import MAX_TEXT_LENGTH
from bot.studies import comparisons, printout, sets, sheets
from bot.studies.files import File
from bot.studies.plan import MAX_SET, ArmPlan, Plan
from bot.studies.questions import GROUPS, OFFERED, named
from bot.studies.report import ReportCache
from db import ballots, study_tables, tables
from tests.learning.records import add_version
from tests.studies.making import (
    arm,
    export,
    fill,
    make,
    make_live,
    read,
    set_arm,
    table,
    take,
    warm_and_flat,
)
from tests.studies.test_chat import BOB, BOBS, click, share

QUALITY = GROUPS["quality"]


async def votes(world) -> list[dict]:
    return [ballots.answers_in(row) for row in await world.rows(study_tables.votes) if row.at]


def varied_and_same(count: int) -> list[ArmPlan]:
    return [
        set_arm("varied", {f"m{n}": ["Wow!", f"Oh no {n}.", "Fine."] for n in range(count)}),
        set_arm("same", {f"m{n}": ["OK.", "OK.", "OK.", "Too many."] for n in range(count)}),
    ]


def test_each_question_has_its_column():
    asked = [question.key for questions in OFFERED.values() for question in questions]
    assert sorted(asked) == sorted(study_tables.ANSWERS)


def test_scales_are_named_alone_or_by_group():
    chosen = named(["Quality, S-E", "naturalness"])
    assert [scale.key for scale in chosen] == ["s_e", "coherence", "naturalness", "appropriateness"]
    with pytest.raises(UserError, match=r"no scale 'label'\. Choose from: s_c"):
        named(["label"])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"scales": named(["eem diversity"])}, "single replies or sets"),
        ({"set_size": 1}, "2 to 5"),
        ({"set_size": 6}, "2 to 5"),
        ({"arms": [ArmPlan.parse("canned")]}, "make no sets"),
        ({"arms": []}, "--arm"),
        ({"kind": "audit", "arms": [], "scales": QUALITY}, "no scales"),
    ],
)
def test_a_bad_choice_is_explained(changes, complaint):
    sound = {"kind": "sets", "messages": File("m.txt", b"hi"), "arms": [ArmPlan.parse("1")]}
    with pytest.raises(UserError, match=complaint):
        Plan("demo", **sound | changes).check()


async def test_single_replies_are_reported_on_the_chosen_scales_alone(world):
    study = await make(world, arms=warm_and_flat(2), scales=QUALITY)
    await fill(world, study, "A", lambda _, reply: (2, 1, 2 * reply.startswith("w")))
    people = printout.record(await read(world, study))["people"]
    [gap] = people["differences"]
    assert [*gap] == ["arm", "minus", *people["agreement"]] and "s_c" not in gap
    assert [gap[scale.key]["value"] for scale in QUALITY] == [0, 0, 2]
    item = (await export(world, study)).rows[0][0]
    with pytest.raises(UserError, match="headings with: item, coherence, naturalness"):
        await take(world, study, table([("item", "s_c", "s_e"), (item, 2, 2)]), "B")


async def test_sets_give_table_3_with_intervals_and_agreement(world):
    study = await make(world, kind="sets", arms=varied_and_same(12), raters=2)

    def answer(message, *replies):
        return (0, 0, 1) if len({*replies}) == 1 else (2, 1, 2 + int(message[1:]) % 2)

    for rater in "AB":
        await fill(world, study, rater, answer)
    report = await read(world, study)
    people = report.panels["people"]
    assert [[e.value for e in a.scales.values()] for a in people.arms] == [[2, 1, 2.5], [0, 0, 1]]
    gap = people.differences[0].scales["appropriate_count"]
    assert 1 < gap.low < gap.value == 1.5 < gap.high < 2
    assert [agreement.kappa for agreement in people.agreement.values()] == [1, 1, 1]
    assert "(sets of 3): 12 messages, 24 items" in next(printout.lines(report))
    async with world.database.transaction() as tx:
        written = sheets.as_csv(await sheets.results(tx, study)).decode("utf-8-sig")
    rows = [*csv.DictReader(io.StringIO(written))]
    same = {(r["reply 3"], r["appropriate_count"]) for r in rows if r["arm"] == "same"}
    assert len(rows) == 48 and same == {("OK.", "1")}


async def test_a_sheet_of_sets_takes_counts_up_to_their_size(world):
    study = await make(world, kind="sets", arms=[set_arm("a", {"hi": "dc=a"})], set_size=4)
    book = openpyxl.load_workbook(io.BytesIO(sheets.as_xlsx(await export(world, study, "A"))))
    assert [cell.value for cell in book.active[2][2:7]] == ["hi", "=", "a", "c", "d"]

    async def hand_in(count):
        book.active["H2"], book.active["I2"], book.active["J2"] = 2, "partly agree", count
        book.save(saved := io.BytesIO())
        await take(world, study, File("back.xlsx", saved.getvalue()))

    for count in (5, None):
        with pytest.raises(UserError, match="must be one of 0, 1, 2, 3, 4"):
            await hand_in(count)
    await hand_in("4,0")
    assert (await export(world, study, "A")).rows[0][-3:] == [2, 1, 4]


async def test_a_file_needs_a_whole_set_for_each_message(world):
    short = set_arm("short", {"hi": "abc", "ho": ["a", " ", "c"]})
    with pytest.raises(UserError, match=r"fewer than 3 rows .* short\.csv, row 5"):
        await make(world, kind="sets", arms=[short])
    with pytest.raises(UserError, match="--scales diversity"):
        await make(world, arms=[short])


@given(st.data(), st.lists(st.text("ab ", min_size=1), min_size=2, max_size=MAX_SET))
def test_a_set_keeps_its_replies_and_hides_their_order(data, replies):
    item = sets.as_item(data.draw(st.permutations(replies)))
    assert ballots.Ballot("id", "hi", item).replies == sorted(replies)


async def test_a_set_is_rated_in_chat_and_forgotten(world):
    await make(world, kind="sets", arms=varied_and_same(1)[:1])
    form = await world.command("/rate", BOB, BOBS)
    assert "Reply 1: Fine.\nReply 2: Oh no 0.\nReply 3: Wow!" in form.text
    stray = form.buttons[0].action[:-1] + "3"
    assert await world.press(stray, member=BOB, place=BOBS) == texts.UNKNOWN_BUTTON
    form = await click(world, form, "2", "1")
    assert [button.label for button in form.buttons] == [*"0123", "Back"]
    assert "Thank you" in (await click(world, form, "3")).text
    given = {"syntactic_diversity": 2, "affective_diversity": 1, "appropriate_count": 3}
    assert await votes(world) == [given]
    [listed] = json.loads((await world.command("/mydata", BOB, BOBS)).attachment.content)["ratings"]
    assert given.items() <= listed.items()
    await world.command("/forget", BOB, BOBS)
    assert await votes(world) == await world.rows(study_tables.raters) == []


@pytest.mark.parametrize("kind", ["replies", "sets"])
async def test_the_longest_form_fits_a_chat_message(world, kind):
    long = "word " * 400
    replies = [f"{n} {long}" for n in range(MAX_SET - 1)] + ["Short and whole."]
    own = set_arm("a", {long: replies}) if kind == "sets" else arm("a", {long: long})
    await make(world, kind=kind, arms=[own], scales=OFFERED[kind], set_size=MAX_SET)
    forms = [await world.command("/rate", BOB, BOBS)]
    assert forms[0].text.endswith("without them.")
    assert ("Short and whole." in forms[0].text) == (kind == "sets")
    for label in [*"1" * len(OFFERED[kind]), "Back"]:
        forms.append(await click(world, forms[-1], label))
    assert "(earlier: 1 partly agree)" in forms[-1].text and forms[-1].text.endswith("2 agree")
    assert all(len(form.text) < MAX_TEXT_LENGTH for form in forms)


async def test_other_scales_neither_feed_the_retrain_nor_undo_what_did(world):
    async def learned():
        return [(row.content, row.elicitation) for row in await world.rows(tables.reply_ratings)]

    await share(world)
    others = [await make_live(world, name=n, scales=named([n])) for n in ("quality", "s_e")]
    both = await make_live(world, scales=OFFERED["replies"])
    await fill(world, others[0], "A", lambda *_: (0, 0, 0))
    assert await learned() == []
    await fill(world, both, "A", lambda *_: (1, 2, 0, 0, 0))
    await fill(world, others[1], "A", lambda *_: (0,))
    async with world.database.transaction() as tx:
        for study in others:
            await ballots.remove_study(tx, study)
    assert await learned() == [(1, 2)]


async def test_the_models_page_names_the_scale_and_follows_a_changed_vote(world):
    await add_version(world.database, world.now, promote=True)
    plan = {"arms": [ArmPlan.parse("v1@1"), ArmPlan.parse("base@0.5")], "raters": 1}
    study = await make(world, messages=File("m.txt", b"hi"), scales=named(["naturalness"]), **plan)
    cache = ReportCache()
    for score in (2, 1):
        await fill(world, study, "A", lambda _, reply, score=score: [score * ("λ=1" in reply)])
        async with world.database.transaction() as tx:
            [found] = (await comparisons.by_version(tx, ["v1"], cache))["v1"]
        assert str(found).endswith(f"v1@1 against base@0.5: naturalness +{score}.00")
    json.dumps(printout.record(await read(world, study)), allow_nan=False)
