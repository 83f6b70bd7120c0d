import json
from contextlib import closing

import pytest

from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.plugin import Caller


@pytest.fixture
def hook(world):
    """guard's reply to a host's payload."""
    caller = Caller(str(world.project), str(world.home), world.env)
    with closing(Pipeline(world.folders)) as pipeline:
        yield lambda host, payload: respond(pipeline, host, json.dumps(payload).encode(), caller)
