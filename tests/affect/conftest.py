from pathlib import Path

import pytest

from tests.engine.conftest import _private_cache, tiny_llama, tiny_roberta  # noqa: F401

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the public data sets are not in ../shared/data"
)
