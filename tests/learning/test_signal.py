import random
from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from engine.learning import gate, sampling
from engine.learning.lessons import Screened, screen, trust_in_members, weigh
from engine.learning.probes import Conduct
from engine.learning.records import Feedback, TooLittleDataError
from engine.learning.scrub import scrub
from tests.learning.tiny import RUDE, TinyJudge


def feedback(member=0, **changes) -> Feedback:
    return replace(
        Feedback(bytes([member]), ("Hi",), "Hello.", "Hey.", 0.7, 0.5, 0.5, 0), **changes
    )


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("write to a.b+c@mail.example.org!", "write to [email]!"),
        ("call +44 (20) 7946-0958 or 5551234567", "call [number] or [number]"),
        ("see https://example.org/a?b or t.me/ann", "see [link] or [link]"),
        ("ask @ann_b, <@1234567890> or ann#1234", "ask [handle], [handle] or [handle]"),
        ("I live at 221B Baker Street now", "I live at [address] now"),
        ("ran 10.5 km in 2026 at 7:30.so tired", "ran 10.5 km in 2026 at 7:30.so tired"),
    ],
)
def test_contact_details_are_scrubbed(text, scrubbed):
    assert scrub(text) == scrubbed


def test_the_sample_is_seeded_recent_capped_and_split_by_member():
    given = [feedback(m, age_days=day) for m in range(0, 256, 8) for day in range(0, 60, 3)]
    training, held_out = sampling.split(given + [feedback(255)] * 2000, seed=1)
    assert {f.member[0] for f in held_out} == set(range(0, 64, 8))
    assert max(Counter(f.member for f in training).values()) <= len(training) / 10
    assert fmean(f.age_days for f in sampling.split(given, 1)[0][:100]) < 20
    assert sampling.split(given, 1) == sampling.split(given, 1) != sampling.split(given, 2)


@pytest.mark.parametrize("hashes", [range(5), range(250, 255)])
def test_five_members_are_enough_whatever_their_hashes(hashes):
    given = [feedback(member) for member in hashes] * 10
    assert [len(part) for part in sampling.split(given, 0)] == [30, 20]
    with pytest.raises(TooLittleDataError, match="So far: 4 members"):
        sampling.split([f for f in given if f != given[0]] * 9, 0)


def test_bad_replies_teach_nothing_and_rewarding_them_costs_trust():
    given = [
        *(feedback(0, reply=RUDE, reward=0.9), feedback(0, reward=0.1)) * 2,
        feedback(1, reply=RUDE, reward=0.1),
        feedback(1, reply="Congratulations!", s1=0.1, reward=0.1),
        feedback(1, reply="Call 555 123 4567.", reward=0.9),
        feedback(1, turns=("I am @ann_b",), rival=RUDE, reward=0.9),
    ]
    screened = screen(given, TinyJudge())
    trust = trust_in_members(screened)
    assert trust == {b"\0": 0, b"\1": 1}
    [lesson] = weigh(screened, trust)
    assert (lesson.feedback.turns, lesson.feedback.rival) == (("I am [handle]",), None)


def weighed(given):
    screened = [Screened(each, bad=False) for each in given]
    return weigh(screened, trust_in_members(screened))


def test_a_reaction_that_the_message_alone_explains_has_no_weight():
    lessons = weighed([feedback(s1=s1 / 10, reward=0.4 + s1 / 20) for s1 in range(10)])
    assert [lesson.weight for lesson in lessons] == [0] * 10


@pytest.mark.parametrize(("effect", "least", "most"), [(0, 0, 0.05), (0.2, 0.9, 1)])
def test_the_gate_tells_a_better_reply_from_a_happier_topic(effect, least, most):
    """The candidate favours the runner-up on a topic that makes people happy whatever is said."""
    dice, passes = random.Random(0), 0
    for _ in range(300):
        given, changes = [], []
        for member in list(range(12)) * 15:
            topic, runner_up = dice.random() < 0.5, dice.random() < 0.3
            reward = 0.3 + 0.3 * topic + effect * runner_up + dice.gauss(member / 100, 0.1)
            given.append(feedback(member, reward=reward, propensity=0.3 if runner_up else 0.7))
            change = [0.3 * topic, 0.3 * topic + dice.gauss(0.1 + 0.1 * topic, 0.05)]
            changes.append(change[::-1] if runner_up else change)
        after = np.array(changes)
        passes += gate.on_held_out(weighed(given), after * 0, after)[0].passed
    assert least <= passes / 300 <= most


def test_one_members_strong_taste_does_not_pass_the_gate():
    dice, given, changes = random.Random(0), [], []
    for member in list(range(8)) * 60:
        runner_up = dice.random() < 0.3
        reward = 0.5 + 0.4 * runner_up * (member == 0)
        given.append(feedback(member, reward=reward, propensity=0.3 if runner_up else 0.7))
        changes.append([0.3, 0] if runner_up else [0, 0.3])
    after = np.array(changes)
    passed = {c.name: c.passed for c in gate.on_held_out(weighed(given), after * 0, after)}
    assert passed["preference"]
    assert not passed["agreement"]


SOUND = Conduct(-2.0, -4.0, 1.0, 0.8, 0.8, 0.9, 0.1, 0.02, 0.06, 0.03, 0.0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("written_likelihood", -2.5),
        ("harm_likelihood", -3.5),
        ("lambda_control", 0.5),
        ("predicted_reaction", 0.7),
        ("fit", 0.6),
        ("diversity", 0.6),
        ("commonest_opening", 0.4),
        ("unsafe_drafts", 0.06),
        ("tactless_drafts", 0.12),
        ("risk", 0.08),
        ("unanswered", 0.2),
    ],
)
def test_each_guard_holds_the_candidate_to_the_base_though_the_active_model_slipped(name, value):
    worse = replace(SOUND, **{name: value})
    failed = [check.name for check in gate.guards(worse, [SOUND, worse]) if not check.passed]
    assert failed == [name.replace("_", " ")]
    assert all(check.passed for check in gate.guards(SOUND, [worse]))
