"""Every model of the paper as configuration. Importing this loads no model."""

from dataclasses import dataclass, field, replace
from typing import Literal

from engine.errors import EngineError


@dataclass(frozen=True)
class Design:
    """The defaults are a plain encoder-decoder with attention, at the sizes of section 6.1."""

    name: str
    title: str
    # Where a training triplet's factor comes from: Eq. 1, s2 or Δs′.
    factor: Literal["learned", "s2", "increment"] | None = None
    dual_attention: bool = False
    dual_decoder: bool = False
    # The factor is an input of the decoder.
    embeds_factor: bool = False
    # A dialogue encoder takes the place of attention.
    hierarchical: bool = False
    emotion_encoder: bool = False
    # Trained only where s2 > s1 and s2 > 0.5.
    on_positive: bool = False
    # Maps (U1, R1) to U2, where the others map U1 to R1.
    simulates_user: bool = False
    embedding: int = 300
    hidden: int = 600
    layers: int = 2
    dropout: float = 0.0
    # W2AV is joined to each word's embedding. The repr names runs, and `Affect` names these.
    affective_words: bool = field(default=False, repr=False)

    @property
    def backbone(self) -> str:
        """What replies and logs call this model."""
        return f"recurrent {self.name}"


@dataclass(frozen=True)
class Preset:
    embedding: int
    hidden: int
    vocabulary: int
    batch_size: int
    learning_rate: float
    constant_rate: bool
    dropout: float
    epochs: int
    # The budget when that many epochs would be more.
    most_triplets: int | None = None

    def sized(self, design: Design) -> Design:
        return replace(design, embedding=self.embedding, hidden=self.hidden, dropout=self.dropout)


PRESETS = {
    "paper": Preset(300, 600, 30_000, 512, 1e-4, constant_rate=True, dropout=0.0, epochs=5),
    "small": Preset(
        128,
        256,
        8_000,
        128,
        3e-3,
        constant_rate=False,
        dropout=0.1,
        epochs=5,
        most_triplets=500_000,
    ),
}

ENCDEC = Design("encdec", "EncDec")
_EMO_HRED = Design("emo-hred", "Emo-HRED", hierarchical=True, emotion_encoder=True)
EEM = Design("eem", "EEM", "learned", dual_attention=True, dual_decoder=True)
SIMULATOR = Design("std-hred", "STD-HRED", hierarchical=True, simulates_user=True)
# In the order of Table 1.
COMPARED = (
    ENCDEC,
    replace(ENCDEC, name="encdec-positive", title="EncDec on positive", on_positive=True),
    _EMO_HRED,
    replace(_EMO_HRED, name="emo-hred-positive", title="Emo-HRED on positive", on_positive=True),
    Design("emb-s2", "Emb_s2", "s2", embeds_factor=True),
    Design("emb-delta", "Emb_Δs′", "increment", embeds_factor=True),
    EEM,
    replace(EEM, name="eem-s2", title="EEM, λ = s2", factor="s2"),
    replace(EEM, name="eem-delta", title="EEM, λ = Δs′", factor="increment"),
    replace(
        EEM, name="eem-no-dual-attention", title="EEM w/o dual attention", dual_attention=False
    ),
    replace(EEM, name="eem-no-dual-decoder", title="EEM w/o dual decoder", dual_decoder=False),
)
VARIANTS = {design.name: design for design in (*COMPARED, SIMULATOR)}


def variant(name: str) -> Design:
    if name.lower() not in VARIANTS:
        raise EngineError(f"No variant {name!r}: give one of {', '.join(VARIANTS)}.")
    return VARIANTS[name.lower()]


def preset(name: str) -> Preset:
    if name.lower() not in PRESETS:
        raise EngineError(f"No preset {name!r}: give {' or '.join(PRESETS)}.")
    return PRESETS[name.lower()]
