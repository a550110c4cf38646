"""Sets from a real search, on a tiny model."""

import pytest

from bot.inference.models import Models
from bot.studies.files import File
from bot.studies.plan import ArmPlan
from bot.studies.sets import Drafter
from engine.decoding.methods import Method
from engine.messages import Request
from engine.models.pretrained import Design, PretrainedEEM
from engine.responder import Responder
from tests.engine.conftest import tiny_llama
from tests.scripted import ScriptedResponder
from tests.studies.making import export, make

__all__ = ["tiny_llama"]


def load_tiny(folder, helplines=None, method=None) -> Responder:
    return Responder(
        PretrainedEEM(Design(folder, "Be kind."), "float32"), ScriptedResponder(), None
    )


def candidates(folder: str, search: str, text: str = "a bus", lam: float = 1):
    [reply] = Drafter(lambda: load_tiny(folder), Method(search)).reply([Request(text, lam)])
    return reply


def test_each_search_gives_its_own_five_and_a_low_mood_raises_lambda(tiny_llama):
    plain, diverse = (candidates(tiny_llama, s).text.split("\n") for s in ("beam", "opening"))
    assert len(plain) == len(diverse) == 5
    assert len({text[:8] for text in plain}) < len({text[:8] for text in diverse})
    assert candidates(tiny_llama, "beam", "so sad", 0).lam == 0.5


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_models_set_is_the_likeliest_of_the_search_that_its_arm_names(world, tiny_llama):
    plan = {"messages": File("m.txt", b"a bus"), "arms": [ArmPlan.parse(f"{tiny_llama}@1:Hamming")]}
    study = await make(world, models=Models(responder=load_tiny), kind="sets", **plan)
    [row] = (await export(world, study)).rows
    assert row[3:6] == sorted(candidates(tiny_llama, "hamming").text.split("\n")[:3])
