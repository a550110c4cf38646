import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the soak fills a disk by Linux's prlimit", allow_module_level=True)

from tests.faults.soak import Size, soak
from tests.faults.stores import INITDB

SMALL = Size(messages=200, members=14, kills=2, rounds=1, failing_requests=0.02, outage_seconds=1)
needs_initdb = pytest.mark.skipif(INITDB is None, reason="PostgreSQL's initdb is not installed")


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=needs_initdb)])
async def test_a_small_soak(tmp_path, kind):
    report = await soak(tmp_path, kind, SMALL)
    assert {name: count for name, count in report.wrong.items() if count} == {}
    assert report.found["replies"] > SMALL.messages / 2
    assert report.found["text triplets"] > 10
