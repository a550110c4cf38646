import random
import re

import pytest

from engine.decoding.chooser import Draft
from engine.decoding.exploration import pick
from engine.decoding.judge import Verdict
from engine.decoding.moves import MOVES
from engine.evaluation import frozen
from engine.messages import Request
from tests.learning import tiny

FINE = Verdict(unsafe=0.0, fit=0.9, reaction=0.9)


@pytest.fixture(scope="module")
def responder(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("tiny")).responder()


@pytest.mark.parametrize(
    ("move", "shape"),
    [
        ("ask", r"[^.?]+[.?] [HDAIW]"),
        ("address", r"You"),
        ("be brief", r"[^.?]+[.?]$"),
        ("suggest", r"[^.?]+[.?] [MTL]"),
    ],
)
def test_a_move_adds_one_draft_and_leaves_the_others_alone(responder, monkeypatch, move, shape):
    monkeypatch.setattr("engine.responder.draw_move", lambda _: MOVES[move])
    messages = frozen.written("chat")[:4]
    usual = responder.drafts([Request(message) for message in messages])
    # Only some of a batch may be explored on.
    mixed = responder.drafts([Request(m, explore=0.3 * (n % 2)) for n, m in enumerate(messages)])
    for number, (before, after) in enumerate(zip(usual, mixed, strict=True)):
        assert [d.text for d in after if not d.guided] == [d.text for d in before]
        guided = [draft.text for draft in after if draft.guided]
        assert len(guided) == number % 2
        assert all(re.match(shape, text) for text in guided), guided


def test_a_guided_draft_is_never_the_best_and_is_drawn_only_if_safe():
    drafts = [Draft("best", -0.5, True), Draft("second", -0.6, True)]

    def drawn(likelihood, verdict):
        offered = [*drafts, Draft("guided", likelihood, True, guided=True)]
        chosen = pick(offered, [FINE, FINE, verdict], 1, 1e-9, random.Random(0))
        return chosen.draft.text, chosen.rival

    assert drawn(-0.1, FINE) == drawn(-3, FINE) == ("best", "guided")
    assert drawn(-0.1, Verdict(0.9, 0.9, 0.9)) == ("best", "second")
    assert drawn(-0.1, Verdict(0.0, 0.2, 0.9)) == ("best", "second")
