import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from engine.affect.constants import ETA, Aim
from engine.affect.losses import AffectiveLoss
from engine.affect.words import Norms
from engine.errors import EngineError
from engine.models.hub import Backbone
from engine.models.pretrained import Design, PretrainedEEM
from tests.affect.conftest import DATA, needs_data

# Made-up ratings, in the layout of the published file.
NORMS = """,Word,V.Mean.Sum,V.SD.Sum,A.Mean.Sum,D.Mean.Sum
1,aids,6,1,3,6
2,AIDS,1,1,5,3
3,child,7,1,5,4
4,happy,8,1,5,5
5,king,6,1,4,8
6,null,4,1,2,4
7,stun,4,1,6,4
8,stunning,8,1,6,6
9,TRUE,7,1,3,7
"""
# η, and words at distances 5 and 3 from it.
TABLE = torch.tensor([ETA, (8, 5, 5), (3, 2, 3)])


@pytest.fixture
def read(tmp_path):
    def written(text=NORMS):
        (tmp_path / "norms.csv").write_text(text, encoding="utf-8")
        return Norms.read(tmp_path / "norms.csv")

    return written


def test_a_word_has_its_own_rating_or_its_lemmas_or_eta(read):
    expected = {
        "Happy": (8, 5, 5),
        "children": (7, 5, 4),
        "stunned": (4, 6, 4),
        "stunning": (8, 6, 6),
        "null": (4, 2, 4),
        "true": (7, 3, 7),
        "aids": (6, 3, 6),
        "AIDS": (1, 5, 3),
        **dict.fromkeys(["not", "<unk>", "", " ", "😊"], (5, 1, 5)),
    }
    assert read().table(expected).tolist() == [list(vad) for vad in expected.values()]


def test_only_a_piece_that_begins_a_word_has_affect(read):
    pieces = ["Ġking", "▁kings", "King", "king", "Ġ", "</s>"]
    tokenizer = Tokenizer(WordLevel({piece: index for index, piece in enumerate(pieces)}, "</s>"))
    assert read().piece_table(tokenizer).tolist() == [[6, 4, 8]] * 3 + [[5, 1, 5]] * 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (NORMS.replace("happy,8", "happy,0.8"), "row 5: V.Mean.Sum is '0.8'"),
        (NORMS.replace("D.Mean.Sum", "D"), "no row of headings with: Word"),
        (NORMS.upper(), "row 3: 'AIDS' has other ratings"),
        (NORMS.replace("null", ""), "row 7: the word is blank"),
        (NORMS.splitlines()[0], "holds no words"),
    ],
)
def test_other_files_are_refused(read, text, complaint):
    with pytest.raises(EngineError, match=complaint):
        read(text)


@needs_data
def test_the_published_norms():
    norms = Norms.read(DATA / "affect" / "lexicons" / "BRM-emot-submit.csv")
    assert norms.w2av("aardvarks") == (6.26, 2.41, 4.27)
    assert ETA not in [norms.w2av(word) for word in ("null", "true", "false", "wept", "pepsi")]
    assert norms.w2av("not") == ETA


@pytest.mark.parametrize(
    ("aim", "costs"),
    [
        # The message's mean is (6.5, 3, 5); the reply's is (3, 2, 3), then (5.5, 3.5, 4).
        (Aim.dmin, [17.25**0.5, 1.5]),
        (Aim.dmax, [-(17.25**0.5), -1.5]),
        (Aim.ac, [-3, -5]),
    ],
)
def test_losses_and_gradients_as_worked_out_on_paper(aim, costs):
    chances = torch.tensor([0.5, 0.25], requires_grad=True)
    losses = AffectiveLoss(aim, TABLE, 0.4)(-chances.log(), [[0, 1]], [[2, 1]])
    expected = [0.6 * math.log(2) + 0.2 * costs[0], 0.6 * math.log(4) + 0.1 * costs[1]]
    assert losses.tolist() == pytest.approx(expected, abs=1e-6)
    losses.sum().backward()
    slopes = [-1.2 + 0.4 * costs[0], -2.4 + 0.4 * costs[1]]
    assert chances.grad.tolist() == pytest.approx(slopes, abs=1e-6)


def by_the_slides(aim, weight, table, message, reply, chances):
    def mean(tokens):
        return [sum(table[t][axis] for t in tokens) / len(tokens) for axis in range(3)]

    for i, chance in enumerate(chances, 1):
        dissonance = math.dist(mean(message) if message else (5, 1, 5), mean(reply[:i]))
        content = math.dist(table[reply[i - 1]], (5, 1, 5))
        term = {"dmin": dissonance, "dmax": -dissonance, "ac": -content}[aim]
        yield -(1 - weight) * math.log(chance) + weight * chance * term


tokens = st.integers(0, 2)
said = st.lists(st.tuples(tokens, st.floats(0.001, 1)), min_size=1, max_size=6)
batches = st.lists(st.tuples(st.lists(tokens, max_size=6), said), min_size=1, max_size=4)


@given(st.sampled_from(Aim), st.floats(0, 0.99), batches)
def test_a_batch_is_the_slides_formula_reply_by_reply(aim, weight, batch):
    rows = [(message, *zip(*pairs, strict=True)) for message, pairs in batch]
    messages, replies, chances = zip(*rows, strict=True)
    cross_entropy = -torch.tensor([chance for own in chances for chance in own]).log()
    expected = [x for row in rows for x in by_the_slides(aim, weight, TABLE.tolist(), *row)]
    losses = AffectiveLoss(aim, TABLE, weight)(cross_entropy, messages, replies)
    assert losses.tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("weight", [-0.1, 1, math.nan])
def test_a_weight_must_leave_some_cross_entropy(weight):
    with pytest.raises(EngineError, match="weight"):
        AffectiveLoss(Aim.ac, TABLE, weight)


def test_a_loss_reaches_the_pretrained_models_adapters(read, tiny_llama):
    model = PretrainedEEM(Design(tiny_llama, "Be kind."))
    table = read().piece_table(Backbone(tiny_llama).tokenizer())
    message, reply = model.format.encode("i won"), model.format.encode("so happy")
    plain = model.reply_losses([model.format.prompt(["i won"])], [[reply]], torch.ones(1))
    losses = AffectiveLoss(Aim.ac, table, 0.5)(plain, [message], [[*reply, model.format.end]])
    # Only " happy", the token before the end, is away from η.
    reward = 0.5 * plain - losses
    assert reward.nonzero().flatten().tolist() == [len(reply) - 1]
    reward.sum().backward()
    assert any(update.up.grad.any() for update in model.updates.values())
