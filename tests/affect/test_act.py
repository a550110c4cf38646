import csv
import json

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.cli import act
from bot.errors import UserError
from engine.act import events
from engine.act.dictionary import Dictionary
from engine.act.equations import Equations
from engine.act.events import Person
from engine.errors import EngineError
from tests.affect.conftest import DATA, needs_data

ACT = DATA / "affect" / "act"
# Made up, so that the results can be worked out on paper.
TERMS = """term,component,group,E,P,A
nurse,identity,all,2,1,0
nurse,identity,male,1,1,0
nurse,behavior,all,3,0,-1
old_friend,identity,all,1,-1,2
shout_at,behavior,all,-2,1.5,3
tired,modifier,all,-1,-1,-2
"""
RULES = """code,term,Ae,Ap,Aa,Be,Bp,Ba,Oe,Op,Oa
Z000000000,1,0.5,0,0,0,0,0,0,0,0
Z100000000,Ae,0.5,0,0,0.5,0,0,0,0,0
Z000100100,Be*Oe,0.25,0,0,0,0,0,0,0,0
Z000000100,Oe,0,0,0,0,0,0,1,0,0
"""


def run(*arguments):
    app = typer.Typer()
    act.register(app)
    result = CliRunner().invoke(app, ["act", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def files(tmp_path):
    def write(terms=TERMS, rules=RULES):
        (tmp_path / "terms.csv").write_text(terms, encoding="utf-8")
        (tmp_path / "rules.csv").write_text(rules, encoding="utf-8")
        return "--dictionary", tmp_path / "terms.csv", "--equations", tmp_path / "rules.csv"

    return write


def test_an_event_as_worked_out_on_paper(files):
    record = json.loads(run("event", "nurse", "shout_at", "old_friend", *files(), "--json"))
    # Ae′ = 0.5 + 0.5·2 + 0.25·(−2·1), Be′ = 0.5·2, Oe′ = 1.
    assert record["transients"] == [1, 0, 0, 1, 0, 0, 1, 0, 0]
    assert record["deflection"] == (1 + 1 + 0) + (9 + 2.25 + 9) + (0 + 1 + 4)
    # Next, (2 − 1 − b/4)² + (b − 0.5)² is least at b = 12/17.
    assert record["next_behavior"] == pytest.approx([12 / 17, 0, 0])
    assert record["nearest"]["next_behavior"] == "nurse"
    text = run("event", "Nurse", "shout at", "Old Friend", *files())
    assert "deflection 27.25" in text
    assert "next behavior            0.71" in text


def test_a_conversation_carries_each_persons_transient(files):
    lines = run("conversation", "nurse", "old_friend", *["shout_at"] * 2, "?", *files(), "--json")
    _, second, third = map(json.loads, lines.splitlines())
    assert (second["actor"], second["object"]) == ("old_friend", "nurse")
    # The nurse now seems 1 on E, not 2: Ae′ = 0.5 + 0.5·1 + 0.25·(−2·1).
    assert second["transients"] == [0.5, 0, 0, 0.5, 0, 0, 1, 0, 0]
    assert (third["actor"], third["behavior"]) == ("nurse", "~nurse")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "My survey\n\n" + text.upper().replace(",", "\t").replace("\n", "\n\n"),
        lambda text: text.replace("-", "−").replace("behavior", "Behaviour"),
    ],
)
def test_files_as_people_save_them(files, saved):
    event = ("event", "nurse", "shout_at", "old_friend", "--json")
    assert run(*event, *files()) == run(*event, *files(saved(TERMS), saved(RULES)))


def test_groups_and_terms_rated_twice(files):
    path = files(TERMS + "nurse,identity,all,3,2,0\n")[1]
    assert Dictionary.read(path).epa("nurse", "identity").tolist() == [2.5, 1.5, 0]
    assert Dictionary.read(path, "Male").epa("nurse", "identity").tolist() == [1, 1, 0]
    with pytest.raises(EngineError, match=r"no group 'female'\. Choose one of: all, male"):
        Dictionary.read(path, "female")


@pytest.mark.parametrize(
    ("actor", "terms", "rules", "complaint"),
    [
        ("nurce", TERMS, RULES, "no identity 'nurce'. Did you mean nurse"),
        ("tired", TERMS, RULES, "under: modifier"),
        ("tired+nurse", TERMS, RULES, "--modifiers"),
        ("nurse", TERMS.replace("1.5", "15"), RULES, "row 6: P is '15'"),
        ("nurse", TERMS.replace("1.5", "nan"), RULES, "row 6: P is 'nan'"),
        ("nurse", TERMS.replace("modifier", "adverb"), RULES, "row 7: the component"),
        ("nurse", TERMS.replace("tired", ""), RULES, "row 7: the term is blank"),
        ("nurse", TERMS.replace("behavior", "setting"), RULES, "component is behavior"),
        ("nurse", TERMS.splitlines()[0], RULES, "holds no terms"),
        ("nurse", RULES, TERMS, "no row of headings with: term, component, E, P, A"),
        ("nurse", TERMS, RULES.replace("0.25", ""), "row 4: Ae is blank"),
        ("nurse", TERMS, RULES.replace("Z000100100", "Z000110000"), "row 4: the code"),
        ("nurse", TERMS, RULES.replace("Z000100100", "Z000000000"), "other coefficients"),
        ("nurse", TERMS, RULES.splitlines()[0], "holds no coefficients"),
    ],
)
def test_mistakes_are_named(files, actor, terms, rules, complaint):
    with pytest.raises((EngineError, UserError), match=complaint):
        run("event", actor, "shout_at", "old_friend", *files(terms, rules))


def test_impressions_that_run_away_are_refused(files):
    rules = RULES + "Z100000100,Ae*Oe,2,0,0,0,0,0,2,0,0\n"
    with pytest.raises(EngineError, match="run away"):
        run("conversation", "nurse", "nurse", *["nurse"] * 20, *files(rules=rules))


@given(st.integers(0, 2**32))
def test_nothing_deflects_less_than_a_solution(seed):
    random = np.random.default_rng(seed)
    factors = np.eye(4, 3, dtype=bool)[random.integers(4, size=(20, 3))].reshape(20, 9)
    rules = Equations(factors, random.normal(0, 0.3, (20, 9)))
    one, other = (Person(*random.uniform(-4, 4, (2, 3))) for _ in range(2))
    done = random.uniform(-4, 4, 3)
    for best, roles in [
        (events.optimal_behavior(rules, one, other), lambda x: (one, x, other)),
        (events.reidentify_actor(rules, done, other), lambda x: (Person(x, x), done, other)),
        (events.reidentify_object(rules, one, done), lambda x: (one, done, Person(x, x))),
    ]:
        least = events.happen(rules, *roles(best)).deflection
        for nudge in random.normal(0, 0.01, (5, 3)):
            assert least <= events.happen(rules, *roles(best + nudge)).deflection


def _references():
    if not DATA.is_dir():
        return [None]
    with (ACT / "reference_values.csv").open(encoding="utf-8") as file:
        return [pytest.param(r, id=f"{r['quantity']} {r['event']}") for r in csv.DictReader(file)]


def _computed(row):
    quantity, words = row["quantity"], row["event"].split()
    dictionary, equations = ACT / f"dictionary_{row['dictionary']}.csv", ACT / row["equations"]
    options = ["--dictionary", dictionary, "--group", row["group"], "--json", "--equations"]
    if quantity == "modified_identity":
        terms = Dictionary.read(dictionary, row["group"])
        modified = Equations.of_modifiers(equations)
        return modified(terms.epa(words[0], "modifier"), terms.epa(words[1], "identity"))
    if quantity == "deflection_sequence":
        lines = run("conversation", words[0], words[3], *words[1::3], *options, equations)
        return [json.loads(line)["deflection"] for line in lines.splitlines()]
    if quantity == "transients_modified_actor":
        words = [f"{words[0]}+{words[1]}", *words[2:]]
        options = ["--modifiers", ACT / "equations_us2010_traitid_all.csv", *options]
    # Who is reidentified makes no difference to the result.
    actor, behavior, object_ = words
    actor, object_ = ("friend" if name == "?" else name for name in (actor, object_))
    record = json.loads(run("event", actor, behavior, object_, *options, equations))
    return {
        "deflection": [record["deflection"]],
        "transients": record["transients"],
        "transients_actor": record["transients"][:3],
        "transients_modified_actor": record["transients"],
        "optimal_first_behavior": record["fundamentals"][3:6],
        "optimal_next_behavior_actor": record["next_behavior"],
        "optimal_next_behavior_object": record["object_next_behavior"],
        "reidentify_actor": record["actor_reidentified"],
        "reidentify_object": record["object_reidentified"],
    }[quantity]


@needs_data
@pytest.mark.parametrize("row", _references())
def test_published_values_reproduce(row):
    expected = [float(value) for value in row["expected"].split()]
    assert list(_computed(row)) == pytest.approx(expected, abs=float(row["tolerance"]))
