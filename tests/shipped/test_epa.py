from engine.affect.sentences import SentenceEPA


def test_the_emoji_head_tells_apart_feelings_that_positivity_does_not():
    texts = ["I hate you, get out", "i feel so alone", "WE WON!!!", "what time is it", "😴"]
    angry, lonely, elated, plain, sleepy = SentenceEPA.load().score(texts)
    assert max(angry[0], lonely[0]) < -1 and elated[0] > 1
    assert lonely[1] < 0 < angry[1]
    assert sleepy[2] < 0 < min(angry[2], elated[2])
    assert abs(plain).max() < 1
