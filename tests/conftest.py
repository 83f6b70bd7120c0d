import os
import shutil
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from guard_gateway.pipeline.router import Pipeline
from support.world import World

settings.register_profile("guard", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("guard")

OUTSIDE_SETTINGS = ("XDG_", "CLAUDE", "ANTHROPIC", "OPEN", "TYPESAFE", "PI_", "COPILOT", "GIT_")


def pytest_configure():
    """Under `nohup` or `&`, the programs that tests start would inherit ignored signals."""
    for name in ("SIGHUP", "SIGINT", "SIGQUIT"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def _no_real_user_state(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS) or name == "DBUS_SESSION_BUS_ADDRESS":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "no-home"))
    monkeypatch.setenv("GUARD_HOME", str(tmp_path / "no-guard"))


@pytest.fixture(scope="session")
def shared_world(tmp_path_factory):
    """One world for tests that change nothing in it."""
    return World.at(tmp_path_factory.mktemp("shared").resolve() / "home").build()


@pytest.fixture
def world(shared_world, monkeypatch):
    """A world of the test's own, entered. Its path is short enough for a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="guard-", ignore_cleanup_errors=True) as root:
        world = World.at(Path(root).resolve() / "home")
        shutil.copytree(shared_world.home, world.home, symlinks=True)
        for name, value in world.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(world.project)
        yield world
        if world.folders.socket.exists():
            world.guard("stop")
        monkeypatch.chdir(shared_world.home)


@pytest.fixture
def pipeline(world):
    with closing(Pipeline(world.folders)) as opened:
        yield opened
