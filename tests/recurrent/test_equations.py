from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.corpora.triplets import Triplet
from engine.decoding.beam import Search, beam_search
from engine.recurrent import objective
from engine.recurrent.design import EEM, PRESETS, VARIANTS
from engine.recurrent.evaluation import attend, triplet_losses
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.vocabulary import END, UNKNOWN, Vocabulary

WORDS = Vocabulary.commonest(["a b c d e f g"], 100)
TRIPLETS = [
    Triplet("a b c d", "e f", "g a", s1=0.2, s2=0.9),
    Triplet("g", "a a b c d", "b", s1=0.7, s2=0.1),
]


def made(design=EEM):
    torch.manual_seed(0)
    model = RecurrentEEM(replace(design, embedding=5, hidden=8), WORDS)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    return model


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def by_the_paper(model, triplet):
    """Eqs. 1-11 for one triplet, a vector at a time, in NumPy and with no padding."""
    w = {name: value.double().numpy() for name, value in model.state_dict().items()}
    design = model.design

    def gru(name, x, h, suffix=""):
        xr, xu, xn = np.split(w[f"{name}.weight_ih{suffix}"] @ x + w[f"{name}.bias_ih{suffix}"], 3)
        hr, hu, hn = np.split(w[f"{name}.weight_hh{suffix}"] @ h + w[f"{name}.bias_hh{suffix}"], 3)
        update = sigmoid(xu + hu)
        return (1 - update) * np.tanh(xn + sigmoid(xr + hr) * hn) + update * h

    delta = (triplet.s2 - triplet.s1 + 1) / 2
    lam = delta if design.factor == "increment" else triplet.s2
    if design.factor == "learned":
        mu = sigmoid(w["factor.w"] @ [triplet.s2, delta] + w["factor.b"])
        lam = mu * triplet.s2 + (1 - mu) * delta
    z, h = [np.zeros(8), np.zeros(8)], []
    for token in WORDS.turn(triplet.u1):
        lower = gru("encoder.layers.0", w["embedding.weight"][token], z[0], "_l0")
        z = [lower, gru("encoder.layers.1", lower, z[1], "_l0")]
        h.append(z[1])
    total, previous = 0, END
    for token in WORDS.turn(triplet.r1):
        c = 0
        for side, share in enumerate([lam, 1 - lam] if design.dual_attention else [1]):
            k, v, q = (w[f"attentions.{side}.{part}.weight"] for part in ("key", "value", "query"))
            alpha = softmax(np.array([(k @ h_j) @ (q @ z[1]) / np.sqrt(8) for h_j in h]))
            c += share * sum(a * (v @ h_j) for a, h_j in zip(alpha, h, strict=True))
        x = np.concatenate([w["embedding.weight"][previous], c])
        if design.embeds_factor:
            x = np.append(x, [lam, 1 - lam] @ w["factor_embedding.weight"])
        mixed = 0
        for side, share in enumerate([lam, 1 - lam] if design.dual_decoder else [1]):
            lower = gru(f"decoders.{side}.cells.0", x, z[0])
            mixed += share * np.array([lower, gru(f"decoders.{side}.cells.1", lower, z[1])])
        z, previous = mixed, token
        total -= np.log(softmax(w["output.weight"] @ z[1])[token])
    return total


@pytest.mark.parametrize("name", [name for name, d in VARIANTS.items() if not d.hierarchical])
def test_a_padded_batch_has_the_likelihood_of_the_equations(name):
    model = made(VARIANTS[name])
    losses, lengths = zip(*triplet_losses(model, TRIPLETS), strict=True)
    assert losses == pytest.approx([by_the_paper(model, t) for t in TRIPLETS], rel=1e-4)
    assert lengths == (3, 6)


@pytest.mark.parametrize(("lam", "idle"), [(1.0, 1), (0.0, 0)])
def test_at_either_end_the_other_side_has_no_effect_and_no_gradient(lam, idle):
    model = made()
    batch = [objective.example_of(model, triplet) for triplet in TRIPLETS]
    before = objective.token_losses(model, objective.predict(model, batch, lam))
    before.sum().backward()
    for side in (0, 1):
        for parameter in (*model.attentions[side].parameters(), *model.decoders[side].parameters()):
            assert parameter.grad.any() == (side != idle)
            if side == idle:
                torch.nn.init.normal_(parameter)
    assert torch.equal(before, objective.token_losses(model, objective.predict(model, batch, lam)))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_parameter_learns(name):
    model = made(VARIANTS[name])
    objective.loss(model, [objective.example_of(model, t) for t in TRIPLETS], 4).backward()
    idle = [name for name, parameter in model.named_parameters() if not parameter.grad.any()]
    # With one turn to read, Emo-HRED's encoders over turns have no earlier state to weigh.
    assert all(name.startswith("dialogue.") and "weight_hh" in name for name in idle)


@pytest.mark.parametrize("name", ["emo-hred", "std-hred"])
def test_a_hierarchical_model_reads_each_row_alone(name):
    model = made(VARIANTS[name])
    alone = [triplet_losses(model, [triplet])[0][0] for triplet in TRIPLETS]
    assert [loss for loss, _ in triplet_losses(model, TRIPLETS)] == pytest.approx(alone, rel=1e-5)


def test_the_simulator_reads_both_turns_and_writes_the_reaction():
    model, triplet = made(VARIANTS["std-hred"]), TRIPLETS[0]
    changed = [triplet, *(replace(triplet, **{turn: "c c"}) for turn in ("u1", "r1", "u2"))]
    assert len({round(loss, 4) for loss, _ in triplet_losses(model, changed)}) == 4
    assert objective.example_of(model, triplet).target == WORDS.turn(triplet.u2)


@pytest.mark.parametrize("name", ["eem", "emb-s2", "emo-hred"])
def test_beams_have_the_probability_that_training_gives_them(name):
    model, lams = made(VARIANTS[name]), [0.3, 0.9]
    prompts = [model.format.prompt([triplet.u1]) for triplet in TRIPLETS]
    results = beam_search(model.decoding(prompts, lams, 0), END, Search(2, 2, 1, 5))
    for prompt, lam, beams in zip(prompts, lams, results, strict=True):
        for beam in beams:
            example = objective.Example([prompt], [*beam.tokens, *[END] * beam.ended], 0.5, 0.5)
            prediction = objective.predict(model, [example], lam)
            logits = model.output(prediction.z).index_fill(1, torch.tensor(UNKNOWN), -torch.inf)
            loss = torch.nn.functional.cross_entropy(logits, prediction.targets, reduction="sum")
            assert beam.log_probability == pytest.approx(-loss.item(), rel=1e-4)


def test_both_attentions_spread_over_the_message():
    attended = attend(made(), "a b c", 1.0)
    assert attended.weights.shape == (2, len(attended.reply), 4)
    assert torch.allclose(attended.weights.sum(2), torch.tensor(1.0))
    assert not torch.allclose(*attended.weights)


def test_the_paper_preset_has_the_sizes_of_section_6_1():
    paper = PRESETS["paper"]
    with torch.device("meta"):
        model = RecurrentEEM(paper.sized(EEM), Vocabulary(list(map(str, range(paper.vocabulary)))))
    assert model.embedding.weight.shape == (30_000, 300)
    assert [cell.hidden_size for side in model.decoders for cell in side.cells] == [600] * 4
    assert [layer.hidden_size for layer in model.encoder.layers] == [600] * 2
    assert (paper.batch_size, paper.learning_rate, paper.epochs) == (512, 1e-4, 5)
