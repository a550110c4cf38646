"""These tests use the shipped weights, and download the small size's backbones (1.2 GB) once."""

import pytest

from engine.errors import EngineError
from engine.models.catalog import SIZES
from engine.models.encoder import BACKBONE
from engine.models.hub import Backbone


@pytest.fixture(scope="package", autouse=True)
def _backbones():
    try:
        Backbone(BACKBONE), Backbone(SIZES["small"].backbone)
    except EngineError as error:
        pytest.skip(f"the backbones are not to be had: {error}")
