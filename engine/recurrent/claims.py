"""What the paper reports, and whether each of its claims holds in a run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from engine.evaluation.statistics import Figure
from engine.recurrent.design import COMPARED, EEM
from engine.recurrent.results import Result, difference, exponential, token_shares

# Table 1: perplexity, ŝ2 and Δŝ′.
PUBLISHED = {
    "encdec": (48.94, 0.383, -0.027),
    "encdec-positive": (51.19, 0.452, 0.042),
    "emo-hred": (47.00, 0.387, -0.023),
    "emo-hred-positive": (47.66, 0.458, 0.047),
    "emb-s2": (48.79, 0.481, 0.071),
    "emb-delta": (48.87, 0.460, 0.050),
    "eem": (46.78, 0.574, 0.164),
    "eem-s2": (48.04, 0.500, 0.090),
    "eem-delta": (46.72, 0.543, 0.133),
    "eem-no-dual-attention": (46.77, 0.541, 0.131),
    "eem-no-dual-decoder": (48.81, 0.479, 0.069),
}


@dataclass(frozen=True)
class Claim:
    text: str
    # The evidence, which the figure's name describes.
    figure: Figure
    verdict: str


def claims(results: Mapping[str, Result]) -> Iterator[Claim]:
    eem = results[EEM.name]

    def lead(name: str) -> Figure:
        ours, other = eem.elicited[1.0].s2, results[name]
        return difference(f"ŝ2 less that of {other.title}", ours, other.elicited[1.0].s2)

    rival = min((lead(d.name) for d in COMPARED if d is not EEM), key=lambda each: each.value)
    yield Claim("EEM has the highest ŝ2", rival, above(rival, 0))

    gain, published = lead("encdec"), PUBLISHED["eem"][1] - PUBLISHED["encdec"][1]
    yield Claim("Its ŝ2 is above EncDec's", gain, above(gain, 0))
    yield Claim(f"It is above by {published:.2f} or more", gain, above(gain, published))

    shares = (token_shares(each.losses["perplexity"]) for each in (results["encdec"], eem))
    ratio = exponential(difference("EncDec's perplexity over EEM's", *shares))
    yield Claim("Its perplexity is no worse than EncDec's", ratio, above(ratio, 1))

    curve = [elicited.s2 for _, elicited in sorted(eem.elicited.items())]
    rise = difference("ŝ2 at λ = 1 less that at λ = 0", curve[-1], curve[0])
    steps = [above(difference("step", high, low), 0) for low, high in pairwise(curve)]
    yield Claim("Its curve rises with λ", rise, _FAILS if _FAILS in steps else above(rise, 0))

    for part in ("attention", "decoder"):
        helped = lead(f"eem-no-dual-{part}")
        yield Claim(f"The dual {part} helps", helped, above(helped, 0))


_FAILS = "does not hold"


def above(figure: Figure, bar: float) -> str:
    """Only an interval wholly on one side of the bar decides."""
    if figure.low is not None and figure.low > bar:
        return "holds"
    return _FAILS if figure.high is not None and figure.high < bar else "undecided"
