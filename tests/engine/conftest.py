import pytest

from engine.models.pretrained import Design, PretrainedEEM
from tests.engine import tiny


@pytest.fixture(scope="package", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("cache")
        patch.setattr("engine.models.hub.user_cache_path", lambda _: cache)
        yield


@pytest.fixture(scope="package")
def tiny_llama(tmp_path_factory):
    return tiny.llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="package")
def tiny_roberta(tmp_path_factory):
    return tiny.roberta(tmp_path_factory.mktemp("roberta"))


@pytest.fixture
def model(tiny_llama):
    return PretrainedEEM(Design(tiny_llama, "Be kind."))
