"""The example plugin, installed beside an unchanged guard, in the real Gemini CLI."""

import shutil
from pathlib import Path

import pytest

from support import scenes
from support.gemini import SETTINGS, run_gemini
from support.installation import CHECKOUT
from support.scripted_model import Call
from support.world import lay_out

pytestmark = pytest.mark.slow


def shell(command):
    return Call("run_shell_command", {"command": command})


@pytest.fixture
def settings(user, world, tmp_path):
    source = shutil.copytree(CHECKOUT / "docs/examples/guard-gemini", tmp_path / "plugin")
    pip = (user.installation.python, "-m", "pip", "install", "--no-index", "--no-build-isolation")
    done = user.run(*pip, source)
    assert done.returncode == 0, done.stderr
    lay_out(world.home, {".gemini/settings.json": SETTINGS})
    user.setup("gemini")
    return world.home / ".gemini/settings.json"


def test_calls_pass_are_denied_or_are_held(settings, user, world):
    passed, denied, held, read = run_gemini(
        user,
        shell("touch passed"),
        shell(scenes.denied_command(world)),
        shell(scenes.asked_command(world)),
        Call("read_file", {"file_path": "README.md"}),
    )
    assert (world.project / "passed").exists(), passed
    assert "guard [wipe-home-or-system]" in denied
    assert "guard approve" in held
    assert "# sample" in read
    assert scenes.has_letter(world)
    assert scenes.verdicts(user, "gemini") == ["allow", "deny", "deny", "allow"]
    user.setup("gemini", "--remove")
    assert settings.read_text() == SETTINGS


def test_without_guards_environment_calls_are_blocked(settings, user, world):
    scenes.uninstall(user)
    (result,) = run_gemini(user, shell("touch passed"))
    assert not (world.project / "passed").exists()
    assert scenes.says_how_to_recover(result, settings)


def test_the_plugin_passes_the_contract_suite(settings, user, tmp_path):
    # The installation has no pytest, so it borrows this one's, after its own packages.
    borrow = (
        f"import sys; sys.path.append({str(Path(pytest.__file__).parents[1])!r}); import pytest"
    )
    argv = ("-c", f"{borrow}; sys.exit(pytest.main(['-q', 'test_gemini.py']))")
    env = user.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = user.run(user.installation.python, *argv, cwd=tmp_path / "plugin", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
