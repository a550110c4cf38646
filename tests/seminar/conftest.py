import pytest

from engine.affect.words import Norms
from engine.recurrent import design
from tests.engine.conftest import _private_cache, tiny_llama, tiny_roberta  # noqa: F401
from tests.recurrent.synthetic import TINY
from tests.seminar import moods


@pytest.fixture(scope="package", autouse=True)
def _tiny():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.recurrent.objective.has_bfloat16", lambda _: False)
        patch.setitem(design.PRESETS, "small", TINY)
        for command in ("reproduce", "research"):
            patch.setattr(f"bot.cli.{command}.configure", lambda: None)
        yield


@pytest.fixture(scope="package")
def corpus_folder(tmp_path_factory):
    return moods.corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="package")
def norms_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("norms") / "norms.csv"
    path.write_text(moods.NORMS, encoding="utf-8")
    return path


@pytest.fixture(scope="package")
def norms(norms_file):
    return Norms.read(norms_file)
