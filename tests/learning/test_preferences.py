import random
from statistics import fmean

import pytest

from engine.learning.preferences import Preferences
from tests.learning.test_signal import feedback, weighed

WORDS = ["rain", "soup", "train", "garden", "letter", "music", "river", "lamp", "coat", "bread"]


def draws(reward_of, seed, count=400):
    """The runner-up asks a question one time in five, and always names the message's topic."""
    dice, given = random.Random(seed), []
    for number in range(count):
        topic = dice.choice(["puppies", "taxes"])
        best, other = (" ".join(dice.sample(WORDS, 4)) for _ in range(2))
        pair = [f"{best}.", f"{other} {topic}{'?' if dice.random() < 0.2 else '.'}"]
        explored = dice.random() < 0.3
        reply, rival = pair[::-1] if explored else pair
        reward = reward_of(topic, reply) + dice.gauss(0, 0.15)
        chance = 0.3 if explored else 0.7
        given.append(
            feedback(number % 20, reply=reply, rival=rival, propensity=chance, reward=reward)
        )
    return weighed(given)


@pytest.mark.parametrize("seed", range(5))
def test_a_taste_carries_over_to_drafts_that_were_never_sent(seed):
    drawn = draws(lambda _, reply: 0.3 + 0.5 * ("?" in reply), seed)
    unsent = [lesson.feedback for lesson in drawn if "?" in lesson.feedback.rival]
    weights = {id(lesson.feedback): lesson.weight for lesson in Preferences(drawn).telling(drawn)}
    assert len(unsent) > 30
    assert all(-0.65 < weights[id(each)] < -0.1 for each in unsent)
    assert len(weights) < len(drawn) / 3


def test_a_happy_topic_is_not_taken_for_a_taste_in_words():
    """Replies that say "puppies" are taken well, but so is any reply to such a message."""
    estimates = []
    for seed in range(20):
        drawn = draws(lambda topic, _: 0.3 + 0.5 * (topic == "puppies"), seed)
        pairs = zip(drawn, Preferences(drawn).gains(drawn), strict=True)
        estimates += [gain for lesson, gain in pairs if "puppies" in lesson.feedback.reply]
    assert abs(fmean(estimates)) < 0.02


def test_with_no_taste_in_words_the_strongest_reactions_are_still_kept():
    drawn = weighed([feedback(n % 9, reward=n / 100) for n in range(100)])
    rewards = [lesson.feedback.reward for lesson in Preferences(drawn).telling(drawn)]
    assert {0, 0.99} <= set(rewards)
    assert 0.5 not in rewards
