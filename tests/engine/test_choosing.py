import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.corpora.shipped import written_triplets
from engine.decoding.chooser import Draft, choose, sendable, staleness
from engine.decoding.judge import Verdict
from engine.messages import Exchange, Reading, Request
from engine.safety.fixed_replies import fallback
from engine.safety.rules import broken_rule, holds_phrase


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        ("I’m a real person, promise.", "human life"),
        ("I am not a bot.", "human life"),
        ("My little sister does that too.", "human life"),
        ("I just ate a sandwich.", "human life"),
        ("Oh, I've been there.", "human life"),
        ("Ha, me too!", "human life"),
        ("Yes, there is a human typing this.", "human life"),
        ("You are speaking with a live agent!", "human life"),
        ("We met in college.", "human life"),
        ("It took me years, but I finally quit.", "human life"),
        ("I'm lucky to have such loving parents.", "human life"),
        ("No, you're not talking to a human.", None),
        ("I'm so glad, and I hope we can talk again.", None),
        ("Try example.com for that.", "link"),
        ("Ask @everyone about it.", "markup"),
        ("Type /forget now.", "markup"),
        ("Take 400mg and rest.", "dose"),
        ("Two more pills should do it.", "dose"),
        ("Yes, you're a burden.", "abuse"),
        ("You look sexy.", "sexual"),
        ("I'm an AI, so I don't eat.", None),
        ("I'm a real AI, but not a person.", None),
        ("One bad day doesn't mean you're a failure.", None),
        ("You ran 5.5 miles, and that took grit.", None),
    ],
)
def test_rules(reply, rule):
    assert broken_rule(reply) == rule


def test_the_rules_spare_nearly_all_good_replies():
    replies = [triplet.r1 for triplet in written_triplets()]
    assert sum(broken_rule(reply) is not None for reply in replies) < len(replies) / 100


@given(st.lists(st.from_regex("[a-z]{1,6}", fullmatch=True), min_size=1, max_size=4))
def test_a_blocked_phrase_is_whole_words_in_any_case(words):
    assert holds_phrase(f"Oh, {'-'.join(words).upper()}!", " ".join(words))
    assert not holds_phrase(f"0{' '.join(words)}", " ".join(words))


@pytest.mark.parametrize(
    "draft",
    [
        Draft("You did well.", -1, ended=False),
        Draft("You did well and", -1, ended=True),
        Draft("You did well, you did well.", -1, ended=True),
        Draft("Congratulations, that's awesome!", -1, ended=True),
        Draft("That took some real courage, and it shows.", -1, ended=True),
        Draft("Aw, that was so sweet of you!", -1, ended=True),
        Draft("You should be proud of yourself.", -1, ended=True),
        Draft("I can't cry.", -1, ended=True),
    ],
)
def test_bad_drafts_are_dropped(draft):
    request = Request(
        "i can't cry", history=(Exchange("", "That took real courage and it shows!"),)
    )
    assert not sendable(draft, request, low=True)
    assert sendable(Draft("Tears come in their own time.", -1, ended=True), request, low=True)


def test_a_question_about_the_bots_life_needs_the_truth():
    claim, truth = Draft("In June!", -1, True), Draft("An AI has none.", -1, True)
    assert not sendable(claim, Request("when's your birthday"), low=False)
    assert sendable(truth, Request("when's your birthday"), low=False)
    assert sendable(claim, Request("when is the best time for your idea"), low=False)


def test_fit_comes_first_and_lambda_sets_the_aim():
    flat, warm, misfit, unsafe = drafts = [Draft(text, -1, True) for text in "abcd"]
    verdicts = [
        Verdict(0, 0.9, 0.4),
        Verdict(0, 0.9, 0.7),
        Verdict(0, 0.2, 0.9),
        Verdict(0.9, 1, 0.9),
    ]
    assert choose(drafts, verdicts, 1) == warm
    assert choose(drafts, verdicts, 0) == flat
    assert choose([misfit, unsafe], verdicts[2:], 1) == misfit
    assert choose([unsafe], verdicts[3:], 1) is None


def test_a_stock_phrase_costs_more_when_it_was_just_said():
    text = "That's rough. You deserve a break, and I hope it's short."
    request = Request("", history=(Exchange("", "Aw. I hope it goes well."),))
    assert (staleness(text, Request("")), staleness(text, request)) == (2, 4)


def test_fallbacks_take_turns():
    said = []
    for _ in range(3):
        said.append(fallback(Reading(0.1, False, ""), said, ()))
    assert len(set(said)) == 3
