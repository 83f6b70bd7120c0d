"""What `test_hosts.py` leaves out: the CLI's terminal, its own refusals and the sandbox."""

import json
import shutil

import pytest

from support import scenes
from support.drivers.copilot import Copilot, bash
from support.terminal import Terminal
from support.world import lay_out

pytestmark = pytest.mark.slow


@pytest.fixture
def driver(user):
    user.setup("vscode", "copilot")
    return Copilot(user)


def test_it_asks_in_its_terminal_even_with_all_allowed(driver, user, model, world):
    model.script(bash(scenes.asked_command(world)))
    env = driver.environment(model)
    user.env |= env
    trusted = json.dumps({"trustedFolders": [str(world.project)]})
    lay_out(world.home, {".copilot/config.json": trusted})
    with Terminal(user, f"{driver.programs}/copilot --allow-all -i go", 120) as screen:
        screen.wait_for("guard [", 180)
        assert scenes.has_letter(world)
    assert scenes.verdicts(user, "copilot") == ["ask"]


def test_auto_approve_never_overrules_deny_tool(driver, world):
    world.configure("auto_approve = true\n")
    driver.run("touch refused", flags=("--deny-tool", "shell(touch)"))
    driver.run("touch passed", flags=())
    assert [x for x in ("refused", "passed") if (world.project / x).exists()] == ["passed"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_it_works_in_the_sandbox(driver, user, model, world):
    model.script(bash("touch passed"), bash("git reset --hard"))
    env = driver.environment(model)
    words = (driver.programs / "copilot", "--allow-all", "-p", "go")
    done = user.guard("sandbox", "--", *words, env=user.env | env, timeout=400)
    assert (world.project / "passed").exists(), done.stdout + done.stderr
    assert "guard approve" in model.results()[1]
