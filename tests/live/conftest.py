"""The live tests run the built wheel inside real hosts, with a scripted model on loopback."""

import tempfile
from pathlib import Path

import pytest

from support.installation import Installation, User, build_wheel
from support.scripted_model import ScriptedModel
from support.tools import path_with_node


@pytest.fixture(scope="session")
def build_folder():
    with tempfile.TemporaryDirectory(prefix="guard-build-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture(scope="session")
def wheel(build_folder):
    return build_wheel(build_folder)


@pytest.fixture(scope="session")
def installation(wheel, build_folder):
    """The wheel, installed once. A test that would change it takes `user` instead."""
    return Installation.of_wheel(wheel, build_folder / "home")


@pytest.fixture
def user(world, installation):
    """A world with its own copy of the installation, which the test may delete."""
    scratch = world.home.parent / "tmp"
    scratch.mkdir()
    env = world.env | {"PATH": path_with_node(), "TMPDIR": str(scratch)}
    return User(world, installation.copy_to(world.home), env)


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted
