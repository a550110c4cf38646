import csv
import io
import json
from pathlib import Path

import pytest

from bot.errors import UserError
from bot.studies.files import File
from bot.studies.plan import ArmPlan, Plan
from tests.cli.conftest import eem


def test_from_a_file_of_messages_to_a_report():
    Path("messages.txt").write_text("\n".join(f"message {n}" for n in range(30)))
    Path("people.jsonl").write_text(
        "\n".join(json.dumps({"text": f"message {n}", "reply": "Tell me more."}) for n in range(30))
    )
    arms = ["--arm=1", "--arm=flat=active@0", "--arm=canned", "--arm=people.jsonl"]
    made = eem(
        "study", "create", "demo", "--messages=messages.txt", "--size=3", "--raters=1", *arms
    )
    assert "3 messages, 12 items" in made.stdout, made.stderr

    heading, *rows = csv.reader(io.StringIO(eem("study", "export", "demo").stdout))
    with Path("filled.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([heading, *([*r[:4], 1, 2 * ("λ=1" in r[3])] for r in rows)])
    nameless = eem("study", "import", "1", "filled.csv")
    assert nameless.returncode == 1 and "filled.csv, row 2: no rater" in nameless.stderr
    assert "imported: 12" in eem("study", "import", "1", "filled.csv", "--rater=A").stdout

    report = json.loads(eem("study", "report", "demo", "--json").stdout)
    means = {arm["arm"]: arm["s_e"]["value"] for arm in report["people"]["arms"]}
    assert means == {"active@1": 2, "flat": 0, "canned": 0, "people": 0}
    assert json.loads(eem("study", "list", "--json").stdout)["finished"]


@pytest.mark.parametrize(
    ("arms", "complaint"),
    [
        (["active@2"], "λ must be"),
        (["gone.csv"], "no such file"),
        (["canned@1"], "only a model"),
        (["canned:beam"], "only a model"),
        (["1:greedy"], "search must be one of opening, beam"),
        (["1", "active@100%"], "same name"),
        (["live"], "needs members' messages"),
        ([], "--arm"),
    ],
)
def test_a_bad_arm_is_explained(arms, complaint):
    with pytest.raises(UserError, match=complaint):
        Plan("demo", messages=File("m.txt", b"hi"), arms=[*map(ArmPlan.parse, arms)]).check()


def test_a_scale_for_sets_makes_a_study_of_sets():
    Path("mine.csv").write_text("message,reply\nhi,Wow!\nhi,Oh no.\n")
    create = "study", "create", "demo", "--arm=mine.csv", "--set-size=2"
    assert "--scales diversity" in eem(*create).stderr
    made = json.loads(eem(*create, "--scales=affective_diversity", "--json").stdout)
    assert (made["kind"], made["scales"], made["set_size"]) == ("sets", ["affective_diversity"], 2)
