import json
from pathlib import Path

import numpy as np
import pytest

from bot.studies import comparisons, printout
from bot.studies.agreement import fleiss_kappa, strength
from bot.studies.files import File
from bot.studies.plan import ArmPlan
from bot.studies.report import ReportCache, estimate
from tests.learning.records import add_version
from tests.studies.making import arm, fill, make, read, warm_and_flat

# Published values, as quoted in statsmodels' tests. Each names its source.
EXAMPLES = (Path(__file__).parent / "fleiss_kappa_examples.jsonl").read_text().splitlines()


@pytest.mark.parametrize("example", [*map(json.loads, EXAMPLES)], ids=lambda e: e["name"])
def test_kappa_matches_the_published_value(example):
    digits = len(str(example["kappa"]).partition(".")[2])
    assert round(fleiss_kappa(example["counts"]), digits) == example["kappa"]


def test_kappa_of_an_unfinished_study():
    assert (
        fleiss_kappa([]) is fleiss_kappa([[1, 0], [0, 1]]) is fleiss_kappa([[3, 0], [2, 0]]) is None
    )
    # Agreement is (1 + 1/3) / 2, and the categories' shares are 2/3 and 1/3.
    assert fleiss_kappa([[2, 0], [1, 2], [0, 1]]) == pytest.approx(0.25)
    assert (strength(0.473), strength(0.631)) == ("moderate", "substantial")


def test_intervals_cover_the_true_mean():
    samples = np.random.default_rng(1).binomial(10, 0.6, (300, 60)) / 5
    covered = [e.low <= 1.2 <= e.high for e in (estimate(list(sample)) for sample in samples)]
    assert 0.91 <= np.mean(covered) <= 0.98


async def test_means_and_paired_differences_keep_models_apart(world):
    study = await make(world, arms=warm_and_flat(12), raters=2)
    assert "No votes yet" in "".join(printout.lines(await read(world, study)))

    def answer(message, reply):
        return 2, int(reply[1:]) % 2 + reply.startswith("w")

    await fill(world, study, "A", answer)
    await fill(world, study, "a model", lambda *_: (0, 0), by_model=True)
    half = await read(world, study)
    assert (half.coverage.votes, half.coverage.finished) == (24, False)
    assert half.panels["people"].agreement["s_e"].kappa is None
    await fill(world, study, "B", answer)

    report = await read(world, study)
    people, models = report.panels["people"], report.panels["models"]
    assert report.coverage.finished
    assert [(a.arm, a.scales["s_e"].value) for a in people.arms] == [("warm", 1.5), ("flat", 0.5)]
    assert people.arms[0].scales["s_e"].low < 1.5 < people.arms[0].scales["s_e"].high
    # The arms vary together, which only a paired interval sees.
    assert people.differences[0].scales["s_e"].text("+") == "+1.00 [+1.00, +1.00]"
    assert (people.agreement["s_e"].kappa, people.agreement["s_c"].kappa) == (1, None)
    assert (models.raters, models.arms[0].scales["s_c"].value) == (1, 0)
    json.dumps(printout.record(report), allow_nan=False)


async def test_an_identical_reply_is_rated_once_and_counts_for_each_arm(world):
    arms = [arm("a", {"hi": "Hello there"}), arm("b", {"hi": " Hello  there"})]
    study = await make(world, arms=arms)
    await fill(world, study, "A", lambda *_: (1, 2))
    people = (await read(world, study)).panels["people"]
    assert people.votes == 1
    assert [a.scales["s_e"].value for a in people.arms] == [2, 2]


async def test_the_audit_compares_the_classifier_with_raters(world):
    messages = File("m.txt", b"so sad\na bus\nso happy\na nice bus\n")
    study = await make(world, kind="audit", messages=messages, raters=3)
    labels = {"so sad": "Negative", "a bus": "neutral", "so happy": "positive"}
    for rater, last in zip("ABC", ("positive", "positive", "neutral"), strict=True):
        await fill(world, study, rater, lambda text, last=last: [labels.get(text, last)])
    people = (await read(world, study)).panels["people"]
    assert people.audit.accuracy.value == pytest.approx(10 / 12)
    assert people.audit.majority_accuracy.value == 0.75
    assert people.audit.confusion["neutral"] == {"negative": 0, "neutral": 4, "positive": 2}
    assert people.agreement["label"].kappa == pytest.approx(35 / 47)


async def test_a_finished_study_of_two_versions_is_found_for_each(world):
    await add_version(world.database, world.now, promote=True)
    arms = [ArmPlan.parse("active@1"), ArmPlan.parse("base@0.5")]
    study = await make(world, messages=File("m.txt", b"hello"), arms=arms, raters=1)

    cache = ReportCache()

    async def found():
        async with world.database.transaction() as tx:
            return await comparisons.by_version(tx, ["v1"], cache)

    assert await found() == {}
    await fill(world, study, "A", lambda _, reply: (2, 2 if "λ=1" in reply else 0))
    gaps = {name: own[0].difference.scales["s_e"].value for name, own in (await found()).items()}
    assert gaps == {"v1": 2, "base": -2}
    await fill(world, study, "A", lambda _, reply: (2, 0 if "λ=1" in reply else 2))
    assert (await found())["v1"][0].difference.scales["s_e"].value == -2
