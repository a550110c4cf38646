import json
import math
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from bot.cli import build_app
from bot.cli.reproduce import writing_to
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.evaluation.statistics import mean
from engine.messages import Reading
from engine.recurrent import design, report, reproduce
from engine.recurrent.claims import claims
from engine.recurrent.evaluation import Elicited, generate
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.results import Result, diversity, exponential, token_shares
from tests.recurrent.synthetic import TINY


class KeywordClassifier:
    version = "keywords"

    def read(self, texts):
        return [Reading(0.9 if "love" in text else 0.1, False, self.version) for text in texts]


@pytest.fixture(scope="module", autouse=True)
def _tiny(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("away"))
        # Matrices this small are quicker in float32.
        patch.setattr("engine.recurrent.objective.has_bfloat16", lambda _: False)
        patch.setitem(design.PRESETS, "small", TINY)
        patch.setattr("engine.emotion.classifier.Classifier.load", KeywordClassifier)
        for command in ("reproduce", "research"):
            patch.setattr(f"bot.cli.{command}.configure", lambda: None)
        yield


def eem(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def command(corpus_folder, out):
    return "reproduce", "eem", corpus_folder, "--out", out, "--pretrained=none", "--messages=12"


@pytest.fixture(scope="module")
def figures(command):
    rows = map(json.loads, eem(*command, "--json").splitlines())
    return {(row["model"], row["name"]): row["value"] for row in rows}


def test_lambda_steers_the_reply(figures, out):
    model = RecurrentEEM.load(out / "models" / "eem")
    replies = [generate(model, [["Here is my song."]], lam)[0] for lam in (1, 0)]
    assert replies == ["what a lovely song!", "that is one more song."]


def test_only_models_that_aim_for_it_elicit_a_good_reaction(figures):
    for each in design.COMPARED:
        aims = each.factor or each.on_positive
        assert figures[each.name, "s2"] == pytest.approx(0.9 if aims else 0.1), each.name
        assert figures[each.name, "perplexity"] < figures[each.name, "perplexity_swapped"]
    assert figures["eem", "perplexity"] < figures["encdec", "perplexity"]
    assert figures["eem", "perplexity"] < figures["eem", "perplexity_at_1"]
    assert figures["eem", "increment"] == pytest.approx((figures["eem", "rise"] + 1) / 2)


def test_budgets_are_equal_and_mu_is_recorded(figures, out):
    records = {
        name: json.loads((out / "models" / name / "model.json").read_bytes())["training"]
        for name in design.VARIANTS
    }
    assert {records[each.name]["items_seen"] for each in design.COMPARED} == {2016}
    assert 0.5 < records["eem"]["mean_mu"] < 1


def test_a_second_run_trains_and_measures_only_what_is_missing(figures, command, out, monkeypatch):
    first = (out / "report.md").read_text(encoding="utf-8")
    (out / "results" / "emb-s2.json").unlink()
    kept = [*out.glob("models/*/*"), *out.glob("results/*")]
    times = [path.stat().st_mtime_ns for path in kept]
    assert eem(*command) == first
    assert [path.stat().st_mtime_ns for path in kept] == times
    assert all((out / f"figure{n}.png").read_bytes().startswith(b"\x89PNG") for n in (4, 5, 6))
    assert all(f"| {each.title} |" in first for each in design.COMPARED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--variant=gpt"], "No variant 'gpt'"),
        (["--variant=eem", "--preset=huge"], "No preset"),
        (["--variant=eem", "--epochs=2", "--triplets=9"], "not both"),
        (["--variant=eem", "--backbone=small"], "takes no"),
        (["--variant=eem", "talk.jsonl"], "one corpus folder"),
        (["--preset=small"], "--variant"),
    ],
)
def test_mistaken_options_are_named(corpus_folder, tmp_path, options, message):
    with pytest.raises(EngineError, match=message):
        eem("train", corpus_folder, "--out", tmp_path, *options)


def test_a_folder_takes_one_run_at_a_time(corpus_folder, tmp_path):
    with writing_to(tmp_path), pytest.raises(EngineError, match="Another command"):
        eem("train", corpus_folder, "--variant=eem", "--out", tmp_path)


def test_the_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    monkeypatch.delattr("engine.recurrent.plots")
    for module in (reproduce.plots, reproduce):
        monkeypatch.delitem(sys.modules, module.__name__)
    with pytest.raises(EngineError, match="research"):
        eem(*command)


def test_perplexity_is_per_token_with_the_interval_of_resampled_triplets():
    dice = np.random.default_rng(0)
    tokens = dice.integers(2, 25, 400)
    losses = np.stack([tokens * dice.normal(4, 1, 400) + 5, tokens], 1)
    figure = exponential(mean("", token_shares(losses.tolist())))
    resampled = [math.exp(np.divide(*dice.choice(losses, 400).sum(0))) for _ in range(2000)]
    assert figure.value == pytest.approx(math.exp(losses[:, 0].sum() / tokens.sum()))
    assert [figure.low, figure.high] == pytest.approx(np.quantile(resampled, [0.025, 0.975]), 0.02)


def test_diversity_counts_words_pairs_and_whole_replies():
    values = [figure.value for figure in diversity(["a b c", "A b c", "a d"])]
    assert values == pytest.approx([4 / 8, 3 / 5, 2 / 3])


def test_each_claim_is_judged_by_its_interval():
    def result(name, *curve, loss=30.0):
        elicited = {1 - n / 2: Elicited([], [], [], [], s2 * 20) for n, s2 in enumerate(curve)}
        return Result(name, name, elicited, {"perplexity": [(loss, 10)] * 40})

    results = {each.name: result(each.name, [0.4, 0.6]) for each in design.COMPARED}
    results["eem"] = result("eem", [0.5, 0.7], [0.6, 0.8], [0.1, 0.2], loss=31.0)
    results["eem-no-dual-attention"] = result("rival", [0.9, 0.3])
    results["eem-s2"] = result("winner", [0.8, 0.9])
    assert [claim.verdict for claim in claims(results)] == [
        "does not hold",  # The highest ŝ2.
        "holds",  # Above EncDec,
        "does not hold",  # by 0.19.
        "does not hold",  # Perplexity.
        "does not hold",  # The curve, which falls from λ = 0.5 to 1.
        "undecided",  # Dual attention.
        "holds",  # Dual decoder.
    ]


@pytest.mark.filterwarnings("error")
def test_a_correlation_that_cannot_be_resampled_has_no_interval():
    asked = [Triplet("a", "b", "c", s2=s2) for s2 in (0.1, 0.9)]
    table = report.simulator_check(asked, Elicited([], [], [], ["no", "yes"], [0.3, 0.6]))
    assert "| Pearson's r between them | 1.000 |" in table


def test_a_reply_stays_text_in_the_report():
    assert report.cases(["hi"], {"EEM": ["a | <b>"]}).endswith(r"| EEM | a \| \<b\> |")
