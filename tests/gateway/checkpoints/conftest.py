from contextlib import closing

import pytest

from guard_gateway.pipeline.router import Pipeline
from support.undoing import Worker


@pytest.fixture
def agent(world, pipeline):
    return Worker(world, pipeline)


@pytest.fixture(params=["walk", "watcher"])
def any_agent(world, request):
    with closing(Pipeline(world.folders, watch=request.param == "watcher")) as pipeline:
        yield Worker(world, pipeline)
