from contextlib import closing

import pytest

from guard_gateway.pipeline import Pipeline


@pytest.fixture
def pipeline(world):
    with closing(Pipeline(world.folders)) as opened:
        yield opened
