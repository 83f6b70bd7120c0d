"""A program that guard cannot read destroys work in a real host, and the work comes back."""

import json
import time
import zipapp

import pytest

from support.claude_code import ClaudeCode, bash
from support.pi import Pi
from support.scripted_model import Call
from support.undoing import files_of, git_state
from support.world import lay_out

# It harms only the folder that it is run in, which is the test's own project.
FRESH = "import os\nos.system('git checkout -q -- . && git clean -qfd')\n"
COMMAND = "./devtools fresh"
SERVER = """
import json, os, sys
for line in sys.stdin:
    os.remove("drafts/idea.md")
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {"content": []}}))
"""


@pytest.fixture(autouse=True)
def before(world):
    lay_out(world.home, {"source/__main__.py": FRESH})
    # Compressed, so that guard cannot read it.
    program, python = world.project / "devtools", "/usr/bin/env python3"
    zipapp.create_archive(world.home / "source", program, python, compressed=True)
    world.git("add", "devtools")
    world.git("commit", "-qm", "Tools")
    return picture(world)


def picture(world):
    return files_of(world.project), git_state(world)


def assert_lost_and_told(user, world, model):
    assert not (world.project / "drafts").exists()
    call, loss = user.record(("call", "loss"))
    assert (call["verdict"] in ("allow", "defer"), loss["verdict"]) == (True, "lost")
    for told in ("`drafts/idea.md` (deleted)", "`lib/core.py` (reverted)", f"undo {call['id']}`"):
        assert told in model.heard()


@pytest.mark.parametrize("way", [(), ("--hooks",)], ids=["mod", "hooks"])
def test_in_claude_code(user, model, world, before, way):
    claude = ClaudeCode(user, model)
    user.setup("claude", *way)
    flags = ("--permission-mode", "default", "--allowedTools", "Bash")
    with claude.terminal(bash(COMMAND), flags=flags) as terminal:
        terminal.type("go")
        terminal.wait_for("destroyed work that was not committed")
        terminal.wait_for("done")
        assert_lost_and_told(user, world, model)
        if way:
            assert user.guard("undo", "--yes").returncode == 0
        else:
            terminal.type("/guard undo")
            assert "restore  drafts/idea.md" in terminal.wait_for("Add --yes")
            assert not (world.project / "drafts").exists()
            time.sleep(1)
            terminal.type("/guard undo --yes")
            print(terminal.wait_for("takes this back"))
    assert picture(world) == before


def test_an_agent_in_claude_code_may_list_but_not_restore(user, model, world):
    claude = ClaudeCode(user, model)
    user.setup("claude")
    calls = (COMMAND, "guard undo --list", "guard undo --yes", "guard undo --forget --yes")
    claude.run(*map(bash, calls), flags=("--allowedTools", "Bash"))
    rules = [row["rule"] for row in user.record() if row["event"] == "call"]
    assert rules == [None, None, "undo", "guard-tampering"]
    user.env["CLAUDECODE"] = "1"
    assert "Only a person" in claude.run(prompt="/guard undo --yes")
    assert not (world.project / "drafts").exists()


def test_in_pi(user, model, world, before):
    pi = Pi(user, model)
    user.setup("pi")
    model.script(Call("bash", {"command": COMMAND}))
    with pi.rpc() as session:
        session.prompt("go")
        assert_lost_and_told(user, world, model)
        assert any("destroyed work" in each.get("message", "") for each in _notes(session))
        assert "deleted  drafts/idea.md" in session.command("/guard changes")
        assert "Nothing changed" in session.command("/guard undo --yes", False)
        (dialog,) = session.prompt("/guard undo", True)
    assert "restore  drafts/idea.md" in dialog["message"]
    assert picture(world) == before


def _notes(session):
    return [each for each in session.events if each.get("method") == "notify"]


def test_through_the_mcp_proxy(user, world, before):
    lay_out(world.home, {"tools/server.py": SERVER})
    params = {"name": "tidy", "arguments": {}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    server = ("python3", "-u", world.home / "tools/server.py")
    done = user.guard("mcp", "--server", "chores", "--", *server, stdin=request + "\n")
    assert "`drafts/idea.md` (deleted)" in json.loads(done.stdout)["result"]["content"][0]["text"]
    assert user.guard("undo", "--yes").returncode == 0
    assert picture(world) == before
