import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.models.adapters import read_metadata
from engine.seminar.measures import Measures
from engine.seminar.tables import ARMS, TABLES
from engine.seminar.training import VARIANTS
from tests.recurrent.test_reproduce import eem
from tests.seminar.moods import HAPPY, HARD, NEUTRAL


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def command(corpus_folder, norms_file, out):
    options = "--triplets=3200", "--loss-weight=0.9", "--messages=20"
    return "reproduce", "affect", corpus_folder, "--norms", norms_file, "--out", out, *options


@pytest.fixture(scope="module")
def figures(command):
    rows = map(json.loads, eem(*command, "--json").splitlines())
    return {(row["model"], row["name"]): row["value"] for row in rows}


def read(path):
    return [tuple(json.loads(line).values()) for line in path.read_text().splitlines()]


def test_the_content_loss_trades_perplexity_for_affective_replies(figures, out):
    for embeddings in ("plain", "affective"):
        control, ac = f"{embeddings}-xent", f"{embeddings}-ac"
        assert dict(read(out / "replies" / f"{control}.jsonl")) == {HAPPY: NEUTRAL, HARD: NEUTRAL}
        assert figures[control, "content"] == 0
        assert figures[ac, "content"] >= 2
        assert figures[control, "perplexity"] < figures[ac, "perplexity"]


def test_budgets_are_equal_and_the_first_part_is_shared(figures, out):
    for variant in VARIANTS:
        record = read_metadata(variant.folder(out))["training"]
        assert record["items_seen"] == 3200
        assert (record["affect"]["words"], record["affect"].get("loss")) == astuple(variant)
        assert record["start_from"] == read_metadata(out / "shared" / variant.embeddings)["version"]


def test_each_search_gives_raters_its_own_sets_of_three(figures, out):
    beams = []
    for arm in TABLES[2].rows:
        beams.append(json.loads((out / "results" / f"{arm.name}.sets.json").read_bytes())["sets"])
        messages, replies = zip(*read(out / "sets" / f"{arm.name}.jsonl"), strict=True)
        assert sorted(messages) == [HAPPY] * 3 + [HARD] * 3
        assert list(replies) == [reply for own in beams[-1] for reply in own[:3]]
    assert all(own != beams[0] for own in beams[1:])


def test_a_second_run_does_only_what_is_missing(figures, command, out):
    first = (out / "report.md").read_text(encoding="utf-8")
    (out / "models" / "plain-ac" / "model.json").unlink()
    (out / "results" / "plain-xent-h-dbs.sets.json").unlink()
    kept = [*out.glob("shared/*/*"), *out.glob("models/*-xent/*"), *out.glob("results/*")]
    times = [path.stat().st_mtime_ns for path in kept]
    assert eem(*command) == first
    assert [path.stat().st_mtime_ns for path in kept] == times
    assert all(f"| {arm.title} |" in first for arm in ARMS)
    [verdict] = [
        line for line in first.splitlines() if "L_AC raises affective content on p" in line
    ]
    assert verdict.endswith("| holds |")


def test_measures_as_worked_out_on_paper(norms):
    measures = Measures(norms)
    assert measures.content("Happy, hard!") == (5 + 4) / 4
    # The means are (7, 1, 6.5), (1, 1, 5) and η.
    assert measures.dissonance(HAPPY, "hard") == pytest.approx(38.25**0.5)
    assert measures.spread([HAPPY, "hard", ""]) == pytest.approx((38.25**0.5 + 2.5 + 4) / 3)


@given(st.lists(st.sampled_from(["happy", "hard", "so", "."]), max_size=6))
def test_rewording_alone_spreads_no_affect(norms, words):
    replies = [" ".join(each) for each in (words, words[::-1], words * 2)]
    assert Measures(norms).spread(replies) == pytest.approx(0)
