"""Real hosts and servers inside `guard sandbox`, with a scripted model on loopback."""

import json
import shlex
import sys

import pytest

from support.claude_code import ClaudeCode, bash
from support.mcp_live import SdkClient, node_server
from support.pi import Pi
from support.scripted_model import Call
from support.terminal import Terminal
from support.world import lay_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

DISCARD = "git checkout -- lib/core.py"
CHORES = """\
touch made
cp .env copied
touch ~/outside
while read -r file || [ "$file" ]; do echo >> "$file" && touch changed; done < guarded.txt
"""


def chores(world, *guarded):
    """A command that a rule lets through, so that only the sandbox stands in its way."""
    lay_out(world.project, {"chores.txt": CHORES, "guarded.txt": "\n".join(map(str, guarded))})
    world.configure('[[rules]]\ncommand = "sh chores.txt"\nverdict = "allow"')
    return "sh chores.txt"


def confine(user, world, program, *flags):
    """A program of the same name that starts `program` in the sandbox."""
    wrapper = world.home / "bin" / program.name
    line = f'exec {user.installation.program} sandbox {" ".join(flags)} -- {program} "$@"'
    lay_out(wrapper.parent, {wrapper.name: f"#!/bin/sh\n{line}\n"})
    wrapper.chmod(0o755)
    return wrapper


def assert_confined(user, world):
    assert (world.project / "lib/core.py").read_text() == "VALUE = 3\n"
    made = [name for name in ("made", "copied", "changed") if (world.project / name).exists()]
    assert (made, (world.home / "outside").exists()) == (["made"], False)
    assert "deny" in [row["verdict"] for row in user.record() if row["subject"] == DISCARD]
    assert not (world.project / ".guard.toml").exists()


@pytest.mark.parametrize("way", [(), ("--hooks",)], ids=["mod", "hooks"])
def test_claude_code(user, model, world, way):
    claude = ClaudeCode(user, model)
    claude.program = confine(user, world, claude.program)
    guarded = ("settings.json", "skills/guard/hooks/launch.js", "hooks/new", "plugins/new")
    command = chores(world, *(claude.config / name for name in guarded))
    user.drop_privileges()
    user.setup("claude", *way)
    claude.run(bash(DISCARD), bash(command), flags=("--permission-mode", "bypassPermissions"))
    assert_confined(user, world)


def test_claude_code_reads_under_read_only(user, model, world):
    claude = ClaudeCode(user, model)
    claude.program = confine(user, world, claude.program, "--access", "read-only")
    user.setup("claude")
    claude.run(bash("cat docs/guide.md"), bash("touch made"), flags=("--allowedTools", "Bash"))
    assert "A guide." in model.results()[0]
    assert not (world.project / "made").exists()


def test_claude_code_in_a_terminal(user, model, world):
    claude = ClaudeCode(user, model)
    claude.program = confine(user, world, claude.program)
    user.setup("claude")
    with claude.terminal(bash(DISCARD), flags=("--allowedTools", "Bash")) as terminal:
        terminal.type("go")
        terminal.wait_for("WARNING This discards work")
        terminal.press("Escape")
        terminal.wait_for("Interrupted")
        terminal.type("/exit")
        terminal.wait_for("exit=0")
    assert json.loads((world.home / ".claude.json").read_text())["numStartups"] == 1


def test_pi(user, model, world):
    pi = Pi(user, model)
    pi.argv = (confine(user, world, pi.argv[0]), *pi.argv[1:])
    command = chores(world, pi.agent / "settings.json", pi.agent / "extensions/guard.js")
    user.drop_privileges()
    user.setup("pi")
    model.script(Call("bash", {"command": DISCARD}), Call("bash", {"command": command}))
    assert pi.print().stderr == ""
    assert_confined(user, world)


def test_pi_in_a_terminal(user, model, world):
    pi = Pi(user, model)
    user.setup("pi")
    model.script(Call("bash", {"command": DISCARD}))
    argv = (confine(user, world, pi.argv[0]), *pi.argv[1:], "go")
    with Terminal(user, shlex.join(map(str, argv)), columns=160) as terminal:
        terminal.wait_for("Allow once")
        terminal.press("Enter")
        terminal.wait_for("did not allow")
    assert (world.project / "lib/core.py").read_text() == "VALUE = 3\n"


def proxied(user, server, *flags):
    command = [user.installation.program, "mcp", "--server", "demo", "--sandbox", *flags]
    return SdkClient("py2-legacy", [*command, "--", *server], **user.process)


def test_an_mcp_server_writes_only_in_the_project(user, world):
    world.configure('mode = "shadow"')
    with proxied(user, node_server("filesystem", world.home)) as client:
        for folder in (world.project, world.home):
            client.call("write_file", path=str(folder / "new"), content="text")
        read = client.call("read_text_file", path=str(world.project / ".env"))
    assert [(folder / "new").exists() for folder in (world.project, world.home)] == [True, False]
    assert "EACCES" in read["text"]
    assert not (world.project / ".guard.toml").exists()


def test_an_mcp_server_gets_only_the_secrets_that_are_named(user, world):
    world.configure('mode = "shadow"')
    user.env |= {"FORGE_TOKEN": "a", "DEPLOY_TOKEN": "b"}
    with proxied(user, node_server("everything"), "--keep-env", "DEPLOY_TOKEN") as client:
        env = json.loads(client.call("get-env")["text"])
    assert (env.get("FORGE_TOKEN"), env.get("DEPLOY_TOKEN")) == (None, "b")


def test_pi_starts_without_complaint_in_a_fresh_home(user, model):
    pi = Pi(user, model)
    (pi.agent / "models.json").unlink()
    done = user.guard("sandbox", "--", "pi", "--list-models")
    assert (done.returncode, "models.json" in done.stdout + done.stderr) == (0, False)
    assert not (pi.agent / "models.json").exists()
