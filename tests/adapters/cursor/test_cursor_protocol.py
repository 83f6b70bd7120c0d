"""Cursor has not been run: these payloads are written from its documentation."""

import json
from contextlib import closing

import pytest

from guard_gateway import Action
from guard_gateway.adapters.cursor.plugin import CURSOR
from guard_gateway.hosts.writing import apply
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.plugin import Caller, Launcher, Setup
from support import dialects
from support.secrets import TOKEN
from support.world import lay_out


@pytest.fixture
def hook(world):
    def send(through="cursor", **members):
        usual = dialects.cursor_payload(Action.shell("ls", cwd=str(world.project), session="one"))
        if "tool_name" not in members:
            del usual["tool_name"], usual["tool_input"]
        raw = json.dumps(usual | members).encode("utf-8-sig")
        return json.loads(respond(pipeline, through, raw, caller).stdout)

    caller = Caller(str(world.home / ".cursor"), str(world.home), world.env)
    with closing(Pipeline(world.folders)) as pipeline:
        yield send


@pytest.mark.parametrize(
    ("tool", "given", "said"),
    [
        ("Shell", {"command": "git reset --hard", "cwd": ""}, "discard-work"),
        ("Shell", {"command": "rm -r Documents", "working_directory": ".."}, "guard approve"),
        ("Delete", {"path": "../Documents/letter.txt"}, "guard approve"),
        ("Write", {"path": "../.bashrc", "contents": "x"}, "guard approve"),
        ("Write", {"file_path": ".cursor/hooks.json"}, "guard approve"),
        ("Write", {"somewhere": "a"}, "names no file"),
        ("Read", {"file_path": "README.md", "path": ".env"}, "guard approve"),
        ("MCP:read_file", '{"path": ".env"}', "guard approve"),
    ],
)
def test_harm_is_denied_in_both_messages(hook, tool, given, said):
    reply = hook(tool_name=tool, tool_input=given)
    assert reply["permission"] == "deny"
    assert said in reply["user_message"] == reply["agent_message"]


def test_a_call_that_also_comes_by_claudes_hooks_is_recorded_once(hook, world):
    call = {"tool_name": "Shell", "tool_input": {"command": "git reset --hard"}}
    assert hook(**call) == hook("claude", **call)
    (row,) = world.guard("log", "--json").stdout.splitlines()
    assert json.loads(row)["host"] == "cursor"
    assert b"dev@example.org" not in b"".join(
        x.read_bytes() for x in world.folders.state.glob("*.db*")
    )


def test_a_token_is_redacted_where_cursor_allows_and_warned_of_elsewhere(hook):
    after, text = {"hook_event_name": "postToolUse"}, f"pushed with {TOKEN}"
    output = json.dumps({"content": [{"type": "text", "text": text}]})
    served = hook(**after, tool_name="MCP:get", tool_input={}, tool_output=output)
    assert served["updated_mcp_tool_output"]["content"][0]["text"].startswith("pushed with [RED")
    read = hook(hook_event_name="beforeReadFile", file_path="out.log", content=text)
    assert (read["permission"], "pushed with [RED" in read["user_message"]) == ("deny", True)
    ran = hook(**after, tool_name="Shell", tool_input={"command": "make"}, tool_output=output)
    assert "holds a secret" in ran["additional_context"]


def test_routine_events_get_an_object(hook):
    assert hook(tool_name="Shell", tool_input={"command": "ls"}) == {}
    assert hook(hook_event_name="beforeSubmitPrompt", prompt="go") == {"continue": True}
    read = hook(hook_event_name="beforeReadFile", file_path="README.md", content="Hello.")
    assert read == {"permission": "allow"}


def test_setup_fails_closed_keeps_the_users_hooks_and_says_untested(world):
    mine = '{\n  "version": 1,\n  "hooks": {"preToolUse": [{"command": "./mine.sh"}]}\n}\n'
    lay_out(world.home, {".cursor/hooks.json": mine})
    caller = Caller(str(world.project), str(world.home), world.env)
    setup, file = Setup(caller, Launcher.current(world.folders)), world.home / ".cursor/hooks.json"
    apply(CURSOR.install(setup), world.folders)
    theirs, ours = json.loads(file.read_text())["hooks"]["preToolUse"]
    assert (theirs, ours["failClosed"]) == ({"command": "./mine.sh"}, True)
    (problem,) = CURSOR.diagnose(setup).problems
    assert (problem.warning, "untested" in problem.what) == (True, True)
    assert world.check("echo {} > ~/.cursor/hooks.json").rule == "guard-tampering"
    apply(CURSOR.remove(setup), world.folders)
    assert file.read_text() == mine
