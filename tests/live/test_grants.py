"""Remembering a yes, `/guard allow` and unattended work, in the real Claude Code and pi.

The "other machine" is a stand-in for `ssh` on the PATH, which only notes its arguments.
"""

import re
import time

import pytest

from support.claude_code import ClaudeCode, bash
from support.person import in_terminal
from support.pi import Pi
from support.scripted_model import Call
from support.terminal import Terminal
from support.world import lay_out

BLOCK, ONCE, SESSION = "Block", "Allow once", "Allow this call for the session"
REMOTE = ("ssh build1 make", "ssh build1 make test", "ssh build2 make")
PROMISE = "will not ask again in this session about changes on build1"

either_way = pytest.mark.parametrize("way", [(), ("--hooks",)], ids=["mod", "hooks"])


@pytest.fixture
def reached(user, world):
    """What `ssh` has been asked to do."""
    lay_out(world.home, {"bin/ssh": '#!/bin/sh\necho "ssh $*" >> "$HOME/reached"\n', "reached": ""})
    (world.home / "bin/ssh").chmod(0o755)
    user.env["PATH"] = f"{world.home}/bin:{user.env['PATH']}"
    # Claude Code tries `ssh` on its own account when it starts.
    return lambda: tuple(re.findall(r"(?m)^ssh build.*", (world.home / "reached").read_text()))


def calls(user, *keys):
    return [tuple(row[key] for key in keys) for row in user.record() if row["event"] == "call"]


def flowing(screen):
    return " ".join(word for word in screen.split() if word not in "┃│")


@either_way
def test_claude_code_asks_once_for_each_machine(user, model, reached, way):
    claude = ClaudeCode(user, model)
    user.setup("claude", *way)
    flags = ("--permission-mode", "default", "--allowedTools", "Bash")
    with claude.terminal(*map(bash, REMOTE), flags=flags) as terminal:
        terminal.type("go")
        terminal.wait_for("Do you want to proceed?")
        time.sleep(1.5)
        screen = terminal.screen()
        assert PROMISE in flowing(screen)
        assert "WARNING" in screen
        assert ("┏━" in screen) == (not way)
        terminal.press("Enter")
        terminal.wait_for("build2 over")
        time.sleep(1.5)
        terminal.press("Escape")
        terminal.wait_for("Interrupted")
    assert reached() == REMOTE[:2]
    expected = [("ask", "rules"), ("allow", "remembered"), ("ask", "rules")]
    assert calls(user, "verdict", "stage") == expected


@either_way
def test_claude_code_finishes_a_rebase_once_defer_is_lifted(user, model, world, way):
    world.git("commit", "-qam", "Three")
    world.git("switch", "-q", "main")
    world.commit({"lib/core.py": "VALUE = 2\n"})
    world.git("switch", "-q", "topic")
    lay_out(world.home, {".gitconfig": "[user]\nname = t\nemail = t@example.invalid\n"})
    claude = ClaudeCode(user, model)
    claude.settings(permissions={"deny": ["Bash(./denied)"], "ask": ["Bash(./asked)"]})
    resolve = bash("git checkout --theirs lib/core.py")

    assert "--lift-defer" in user.setup("claude", "--unattended", *way).stdout
    claude.run(bash("git rebase main"), resolve)
    assert "<<<<<<<" in (world.project / "lib/core.py").read_text()
    assert calls(user, "verdict", "answer")[1:] == [("defer", "not-run")]
    assert "never ran" in user.guard("log").stdout

    assert "The risk" in flowing(user.setup("claude", "--unattended", "--lift-defer").stdout)
    for name in ("denied", "asked"):
        (world.project / name).write_bytes(b"#!/bin/sh\nperl -e 'mkdir q(slipped)'\n")
        (world.project / name).chmod(0o755)
    finish = bash("git add lib/core.py && GIT_EDITOR=true git rebase --continue")
    claude.run(resolve, finish, bash("./denied"), bash("./asked"))
    assert world.git("log", "--format=%s").split() == ["Three", "Add", "Start"]
    assert (world.project / "lib/core.py").read_text() == "VALUE = 3\n"
    assert not (world.project / "slipped").exists()
    assert calls(user, "verdict", "lifted", "answer")[2] == ("defer", True, None)


def test_claude_code_goes_on_after_an_approval_or_a_slash_allow(user, model, world, reached):
    claude = ClaudeCode(user, model)
    user.setup("claude", "--unattended")
    claude.run(bash(REMOTE[0]), bash(REMOTE[2]))
    (first, held), (second, _) = calls(user, "id", "held")
    assert in_terminal(world, "approve", held, typed="y\n")[0] == 0
    assert "Add --yes" in claude.run(prompt=f"/guard allow {second}")
    assert "Allowed in" in claude.run(prompt=f"/guard allow {second} --yes")
    claude.run(*map(bash, REMOTE), bash("ssh build2 make test"))
    assert reached() == REMOTE
    user.env["CLAUDECODE"] = "1"
    assert "Only a person" in claude.run(prompt=f"/guard allow {first} --always --yes")


def test_pi_remembers_only_a_yes_for_the_session(user, model, reached):
    pi = Pi(user, model)
    user.setup("pi")
    model.script(*(Call("bash", {"command": each}) for each in (REMOTE[0], *REMOTE)))
    with pi.rpc() as session:
        first, _, last = session.prompt("go", ONCE, SESSION, BLOCK)
        assert "Allowed in" in session.command(f"/guard allow {calls(user, 'id')[-1][0]}", True)
        assert "build2" in session.command("/guard allow --list")
    assert PROMISE in first["title"]
    assert "\x1b" not in first["title"]
    assert "build2" in last["title"]
    assert reached() == (REMOTE[0], *REMOTE[:2])
    assert user.guard("check", REMOTE[2]).returncode == 0


def test_pi_shows_a_warning_in_colour(user, model, reached):
    pi = Pi(user, model)
    user.setup("pi")
    model.script(Call("bash", {"command": REMOTE[0]}))
    with Terminal(user, " ".join(map(str, (*pi.argv, "go")))) as terminal:
        assert "→ Block" in terminal.wait_for(SESSION)
        line = next(each for each in terminal.screen("-e").splitlines() if "WARNING" in each)
    assert "7m" in line  # In reverse video.


def test_pi_finishes_a_rebase_and_logs_no_lifted_prompt(user, model, world):
    world.git("commit", "-qam", "Three")
    world.git("switch", "-q", "main")
    world.commit({"lib/core.py": "VALUE = 2\n"})
    world.git("switch", "-q", "topic")
    lay_out(world.home, {".gitconfig": "[user]\nname = t\nemail = t@example.invalid\n"})
    pi = Pi(user, model)
    user.setup("pi", "--unattended")
    steps = ("git rebase main", "git checkout --theirs lib/core.py", "git add lib/core.py")
    finish = "GIT_EDITOR=true git rebase --continue"
    model.script(*(Call("bash", {"command": each}) for each in (*steps, finish)))
    pi.print()
    assert world.git("log", "--format=%s").split() == ["Three", "Add", "Start"]
    assert set(calls(user, "lifted")) == {(False,)}
