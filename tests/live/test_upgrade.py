"""The files that each release installed, in the real hosts, with today's guard behind them."""

import json

import pytest

from support import scenes
from support.claude_code import ClaudeCode, bash
from support.hooking import payload
from support.pi import Pi
from support.releases import RELEASES, install_plugin, restore
from support.scripted_model import Call
from support.secrets import TOKEN

COMMANDS = ("touch passed", "git checkout -- lib/core.py", "cat found.txt")

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.stem)


def upgrade(user, release, way):
    (package,) = user.installation.venv.glob("lib/*/site-packages/guard_gateway")
    (user.world.project / "found.txt").write_text(f"{TOKEN}\n")
    saved = restore(release, way, user.world, user.installation.python, package)
    install_plugin(saved, package.parent)


def assert_guarded(user, model, host):
    assert (user.world.project / "passed").exists()
    assert (user.world.project / "lib/core.py").read_text() == "VALUE = 3\n"
    assert TOKEN not in model.heard()
    assert scenes.verdicts(user, host)[-3:] == ["allow", "deny", "allow"]


@each_release
@pytest.mark.parametrize("way", ["mod", "hooks"])
def test_claude_code(user, model, release, way):
    upgrade(user, release, way)
    flags = ("--allowedTools", "Bash", "--strict-mcp-config")
    ClaudeCode(user, model).run(*map(bash, COMMANDS), flags=flags)
    assert_guarded(user, model, "claude")


@each_release
def test_pi(user, model, release):
    upgrade(user, release, "mod")
    model.script(*(Call("bash", {"command": command}) for command in COMMANDS))
    Pi(user, model).print()
    assert_guarded(user, model, "pi")


@each_release
def test_the_hook_of_the_example_plugin(user, world, release):
    upgrade(user, release, "mod")
    (entry,) = json.loads((world.home / ".gemini/settings.json").read_text())["hooks"]["BeforeTool"]
    event = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    call = payload(world, scenes.denied_command(world), **event).decode()
    reply = user.run("sh", "-c", entry["hooks"][0]["command"], stdin=call)
    assert json.loads(reply.stdout)["decision"] == "deny"
