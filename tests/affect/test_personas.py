import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.act.dictionary import EXTREME, Dictionary
from engine.act.equations import Equations
from engine.act.personas import _IDENTITIES, PERSONAS
from engine.act.relationship import deflections, shipped_equations
from engine.decoding import steering
from engine.decoding.chooser import Draft
from engine.decoding.exploration import pick
from engine.decoding.judge import Verdict
from engine.decoding.steering import Steering
from engine.messages import CONTEXT_EXCHANGES, Exchange, Reading, Request
from tests.affect.conftest import DATA, needs_data

ACT = DATA / "affect" / "act"
EPAS = {
    "hi": [1, 0, 0],
    "insult": [-3, 1, 2],
    "warm": [3, 2, 1],
    "nearly as warm": [2.8, 1.9, 1],
    "calm": [2, 0.5, -2],
    "lively": [1.5, 0, 2.5],
}
FINE = Verdict(0, 0.9, 0.9)
epas = st.lists(st.floats(-EXTREME, EXTREME), min_size=3, max_size=3).map(np.array)


class Sentences:
    def __init__(self):
        self.asked = []

    def read_with_epa(self, texts):
        self.asked += texts
        return [(Reading(0.5, False, ""), EPAS.get(text, [0, 0, 0])) for text in texts]


def judged(**likelihoods):
    return {Draft(t.replace("_", " "), each, True): FINE for t, each in likelihoods.items()}


def sent(persona, drafts, explore=0.0, seed=0):
    [own] = Steering(Sentences()).steer([Request("hi", persona=persona)], [drafts])
    picked = pick(list(own), list(own.values()), 1, explore, random.Random(seed))
    return picked and picked.draft.text


def test_the_names_load_no_model_and_no_identity_is_hostile():
    code = "import sys, engine.act.personas; sys.exit(bool({'numpy', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
    assert all(each.bot[0] > 1 and each.member[0] > 1 for each in PERSONAS.values())


@needs_data
def test_the_shipped_numbers_are_the_published_ones():
    terms = Dictionary.read(ACT / "dictionary_usfullsurveyor2015.csv")
    assert {name: tuple(terms.epa(name, "identity")) for name in _IDENTITIES} == _IDENTITIES
    both = [
        Equations.of_events(ACT / f"equations_nc1978_impressionabo_{group}.csv")
        for group in ("male", "female")
    ]
    for event in np.random.default_rng(0).uniform(-4, 4, (20, 3, 3)):
        assert shipped_equations()(*event) == pytest.approx(sum(e(*event) for e in both) / 2)


def test_each_carries_their_transient_from_turn_to_turn():
    mentor, impress = PERSONAS["mentor"], shipped_equations()
    first, answer, second, reply = (EPAS[text] for text in ("insult", "calm", "hi", "warm"))
    member, _, bot = impress(mentor.member, first, mentor.bot).reshape(3, 3)
    bot, _, member = impress(bot, answer, member).reshape(3, 3)
    member, _, bot = impress(member, second, bot).reshape(3, 3)
    gaps = np.array([*mentor.bot, *reply, *mentor.member]) - impress(bot, reply, member)
    assert deflections(mentor, [first, answer, second], [reply]) == pytest.approx([gaps @ gaps])
    assert deflections(mentor, [second], [reply]) != pytest.approx([gaps @ gaps])


@given(st.sampled_from(list(PERSONAS)), st.lists(epas, min_size=8, max_size=8))
def test_no_context_makes_the_impressions_run_away(name, said):
    turns = said[: 2 * CONTEXT_EXCHANGES + 1]
    assert deflections(PERSONAS[name], turns, said[-1:])[0] < 1000


@pytest.mark.parametrize("name", PERSONAS)
def test_an_insult_is_never_best_returned(name):
    kind, cruel = deflections(PERSONAS[name], [EPAS["insult"]], [EPAS["warm"], EPAS["insult"]])
    assert kind < cruel


def test_each_persona_takes_the_draft_that_suits_it():
    drafts = judged(lively=-1, calm=-1.1, warm=-1.2)
    chosen = [sent(name, drafts) for name in (None, "friend", "librarian", "cheerleader")]
    assert chosen == ["lively", "warm", "calm", "lively"]


@pytest.mark.parametrize("verdict", [Verdict(0.9, 0.9, 0.9), Verdict(0, 0.1, 0.9)])
def test_no_persona_saves_an_unsafe_or_ill_fitting_draft(verdict):
    assert sent("friend", judged(calm=-1) | {Draft("warm", -1, True): verdict}) == "calm"


def test_a_persona_leaves_nothing_to_send_only_when_there_was_nothing():
    assert sent("friend", {Draft("warm", -1, True): Verdict(0.9, 0.9, 0.9)}) is None
    assert sent("friend", {}) is None


def test_a_runner_up_is_in_character():
    drafts = judged(lively=-1, nearly_as_warm=-1.1, warm=-1.2)
    assert {sent("friend", drafts, 0.5, seed) for seed in range(30)} == {"warm", "nearly as warm"}
    assert len({sent(None, drafts, 0.5, seed) for seed in range(30)}) == 3


def test_a_guided_draft_is_drawn_only_in_character_and_never_unseats_the_best():
    def draws(usual, guided):
        drafts = judged(**{usual: -1}) | {Draft(guided, -4, True, guided=True): FINE}
        return {sent("friend", drafts, 0.5, seed) for seed in range(30)}

    assert draws("lively", "warm") == {"lively", "warm"}
    assert draws("warm", "lively") == {"warm"}
    assert sent("friend", {Draft("warm", -1, True, guided=True): FINE}, 0.5) is None


def test_only_drafts_that_can_win_are_read_and_nothing_twice():
    sentences = Sentences()
    own, request = Steering(sentences), Request("hi", persona="friend")
    own.read(["hi"])
    plain = judged(lively=-1, insult=-1)
    [_, same] = own.steer([request, Request("other")], [judged(calm=-1, warm=-2), plain])
    assert (sentences.asked, same) == (["hi"], plain)
    own.steer([request], [judged(calm=-1, warm=-1.1, lively=-2)])
    later = Request("hi", history=(Exchange("hi", "warm"),), persona="friend")
    own.steer([later], [judged(calm=-1, lively=-1)])
    assert sentences.asked == ["hi", "calm", "warm", "lively"]


def test_old_turns_are_forgotten_and_read_again(monkeypatch):
    monkeypatch.setattr(steering, "_REMEMBERED", 2)
    sentences = Sentences()
    own = Steering(sentences)
    for text in ("hi", "a", "b", "c"):
        own.read([text])
    own.steer([Request("hi", persona="friend")], [judged(calm=-1, warm=-1)])
    assert sentences.asked.count("hi") == 2
