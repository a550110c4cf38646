import pytest

from engine.recurrent.stream import Corpus
from tests.recurrent import synthetic


@pytest.fixture(scope="package")
def corpus_folder(tmp_path_factory):
    return synthetic.corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="package")
def corpus(corpus_folder):
    return Corpus(corpus_folder)
