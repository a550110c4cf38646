"""Each term of L_G against values worked out on paper, or by torch.distributions."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from engine.affect.writer import losses
from engine.affect.writer.losses import SOFT_LENGTH, Example, Weights
from engine.affect.writer.networks import Networks, Sizes
from engine.recurrent.vocabulary import END

SIZES = Sizes(embedding=6, reader=5, generator=7, latent=2)
BATCH = [Example([2, 3, END], [1.0, 0.0, -1.0]), Example([3, END], [0.0, 2.0, 0.0])]
HALF_LOG_2PI = 0.9189385


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(losses, "has_bfloat16", lambda _: False)


def seeded():
    torch.manual_seed(0)
    return Networks(4, SIZES).eval()


@pytest.fixture
@torch.no_grad()
def constant():
    """Whatever they read: q_E = N([1, 0], [1, 4]), q_D = N([1, 1, 1], 1), p_G = 1:4:2:1."""
    networks = seeded()
    for weights in networks.parameters():
        weights.zero_()
    networks.encoder.output.bias += torch.tensor([1, 0, 0, math.log(4)])
    networks.discriminator.output.bias += 1
    networks.generator.bias += torch.tensor([1.0, 4, 2, 1]).log()
    return networks


def test_the_autoencoders_loss_on_paper(constant):
    reconstruction, kl = losses.vae_terms(constant, *losses.tensors(BATCH))
    # The sentences have chances 1/4 · 1/8 · 1/2 and 1/8 · 1/2. Padding costs nothing.
    assert reconstruction.item() == pytest.approx(5 * math.log(2))
    assert kl.tolist() == pytest.approx([0.5, 0.8068528])
    assert losses.generator_loss(constant, BATCH, Weights()).item() == pytest.approx(4.7725887)


def test_free_nats_cost_the_same_whether_used_or_not(constant):
    loss = losses.generator_loss(constant, BATCH, Weights(kl=0.5, free_nats=0.6))
    assert loss.item() == pytest.approx(3.4657359 + 0.5 * (0.6 + 0.8068528))
    loss.backward()
    # Only the second dimension is over its allowance: 0.5 · (4 − 1) / 2 on its log variance.
    assert constant.encoder.output.bias.grad.tolist() == pytest.approx([0, 0, 0, 0.75])


def test_the_attribute_and_discriminator_losses_on_paper(constant):
    z, c = torch.tensor([[0.0, 2.0], [3.0, 0.0]]), losses.tensors(BATCH)[1]
    attr_c, attr_z = losses.attribute_losses(constant, z, c, 0.5)
    # The squared distances of c from [1, 1, 1] are 5 and 3, and the scaled ones of z, 2 and 4.
    assert attr_c.item() == pytest.approx(2 + 3 * HALF_LOG_2PI)
    assert attr_z.item() == pytest.approx(1.5 + math.log(2) + 2 * HALF_LOG_2PI)
    assert losses.discriminator_loss(constant, BATCH).item() == pytest.approx(attr_c.item())


def test_a_soft_word_sharpens_with_the_temperature(constant):
    soft = constant.generator.soft(torch.zeros(1, 5), 2, temperature=0.5)
    assert torch.allclose(soft, torch.tensor([1, 16, 4, 1]) / 22)


def test_the_whole_loss_matches_one_computed_a_word_at_a_time():
    networks = seeded()
    generator, (sentences, c) = networks.generator, losses.tensors(BATCH)

    def posterior(words):
        mean, log_variance = networks.encoder(words).chunk(2, 1)
        return Normal(mean, log_variance.exp().sqrt())

    def logits_after(code, words):
        embedded = torch.stack([generator.embedding.weight[END], *words])[None]
        return generator.logits(generator.advance(code[None], embedded)[0])[0, -1]

    torch.manual_seed(1)
    q = posterior(sentences)
    z = q.rsample()
    torch.rand(sentences.shape)  # The draws for word dropout.
    wanted_c, wanted_z = c[:1] + 0.3 * torch.randn(1, 3), torch.randn(1, 2)
    vae = kl_divergence(q, Normal(0, 1)).sum()
    for code, example in zip(torch.cat([z, c], 1), BATCH, strict=True):
        for at, token in enumerate(example.tokens):
            before = generator.embedding.weight[example.tokens[:at]]
            vae = vae - logits_after(code, before).log_softmax(0)[token]
    soft = []
    for _ in range(SOFT_LENGTH):
        before = [word @ generator.embedding.weight for word in soft]
        soft.append((logits_after(torch.cat([wanted_z[0], wanted_c[0]]), before) / 0.4).softmax(0))
    soft = torch.stack(soft)[None]
    attr_c = -Normal(networks.discriminator(soft), 1).log_prob(wanted_c).sum()
    attr_z = -posterior(soft).log_prob(wanted_z).sum()

    torch.manual_seed(1)
    weights = Weights(lambda_c=2, lambda_z=0.25, temperature=0.4, spread=0.3)
    loss = losses.generator_loss(networks, BATCH, weights)
    assert loss.item() == pytest.approx((vae / 2 + 2 * attr_c + 0.25 * attr_z).item(), rel=1e-5)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("which", [0, 1])
def test_an_attribute_loss_trains_the_generator_alone(which, bfloat16):
    networks = seeded().train()
    sentences, c = losses.tensors(BATCH)
    with torch.autocast("cpu", torch.bfloat16, bfloat16):
        losses.vae_terms(networks, sentences, c)
        loss = losses.attribute_losses(networks, torch.randn(2, 2), c, 0.5)[which]
    loss.backward()
    for name, weights in networks.named_parameters():
        assert (weights.grad is not None) == name.startswith("generator."), name
        assert weights.requires_grad
    assert networks.discriminator.training


@given(st.lists(st.integers(2, 3), max_size=5), st.lists(st.integers(0, 3), max_size=4))
def test_a_certain_soft_sentence_reads_as_the_plain_one_whatever_follows_its_end(words, after):
    reader = seeded().discriminator
    soft = functional.one_hot(torch.tensor([[*words, END, *after]]), 4).float()
    last = reader.gru(reader.embedding(torch.tensor([[*words, END]])))[0][:, -1]
    assert torch.allclose(reader(soft), reader.output(last), atol=1e-6)
    assert torch.allclose(reader(soft.argmax(2)), reader.output(last), atol=1e-6)


def test_a_soft_sentence_is_read_at_each_place_by_its_chance_of_ending_there():
    reader = seeded().discriminator
    soft = torch.tensor([[[0, 0.5, 0.5, 0], [0, 0.2, 0, 0.8], [0, 0.1, 0.9, 0]]])
    each = reader.output(reader.gru(soft @ reader.embedding.weight)[0])[0]
    assert torch.allclose(reader(soft)[0], torch.tensor([0.5, 0.1, 0.4]) @ each, atol=1e-6)
