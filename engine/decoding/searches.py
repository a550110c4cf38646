"""How wide the bot's searches are, and what each named method makes of them."""

from dataclasses import replace

from torch import Tensor

from engine.affect.words import Norms
from engine.decoding.beam import Search
from engine.decoding.diversity import Hamming, Opening, Penalty, SentenceAffect, WordAffect
from engine.decoding.methods import Method
from engine.models.pretrained import PretrainedEEM
from engine.recurrent.model import RecurrentEEM

SEARCH = Search(groups=5, enough=4)
# When no draft survives, one wider search is better than a fallback.
_SECOND_SEARCH = Search(groups=10, max_tokens=40, enough=9)
# The words least like a kind reply's are such as "die", which an unbounded penalty writes.
_MOST_GAIN = 2.0


def searches(method: Method, generator: PretrainedEEM | RecurrentEEM) -> list[Search]:
    """To try in turn."""
    usual = SEARCH, _SECOND_SEARCH
    if method.name == "beam":
        return [replace(search, groups=1, width=search.groups) for search in usual]
    penalty: Penalty
    match method.name:
        case "opening":
            penalty = Opening()
        case "hamming":
            penalty = Hamming()
        case "word":
            penalty = WordAffect(_w2av(method, generator), 30, _MOST_GAIN)
        case "sentence":
            penalty = SentenceAffect(_w2av(method, generator), 400, _MOST_GAIN)
    return [replace(search, penalties=(penalty,)) for search in usual]


def _w2av(method: Method, generator: PretrainedEEM | RecurrentEEM) -> Tensor:
    norms = Norms.read(method.norms_file())
    if isinstance(generator, RecurrentEEM):
        return norms.table(generator.format.words)
    return norms.piece_table(generator.llama.backbone.tokenizer())
