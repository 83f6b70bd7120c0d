from dataclasses import replace

import pytest

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Result
from guard_gateway.pipeline.router import Pipeline
from support.model_server import ModelServer
from support.world import lay_out


class Desk:
    """guard with a config and record of its own, whose environment points at `server`."""

    def __init__(self, world, server):
        self.world, self.server = world, server
        self.env = world.env | server.env
        self.pipeline = Pipeline(Folders.under(world.guard_home), budget=False)

    def configure(self, text):
        lay_out(self.world.guard_home, {"config.toml": text})

    def action(self, **attributes):
        return Action(**self.world.context(**{"env": self.env, "session": "one", **attributes}))

    def shell(self, command="./some-tool --go", **more):
        return self.pipeline.judge(self.action(kind="shell", command=command, **more))

    def screen(self, text, **more):
        call = more or {"kind": "mcp", "server": "web", "tool": "get"}
        return self.pipeline.screen(Result(self.action(**call), (text,)))


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def desk(shared_world, tmp_path, server):
    desk = Desk(replace(shared_world, guard_home=tmp_path / "guard"), server)
    yield desk
    desk.pipeline.close()
