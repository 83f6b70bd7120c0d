"""Gemini CLI: its captured events, its odd arguments, and where it runs no hooks."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import guard_gateway
from guard_gateway import Action
from guard_gateway.adapters.gemini.plugin import GEMINI
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Result, Setup, json_lines
from support.hooking import payload
from support.releases import RELEASES, restore
from support.world import lay_out

CAPTURED = [row["payload"] for row in json_lines(Path(__file__).with_name("captured.jsonl"))]


@pytest.fixture
def caller(world):
    return Caller(str(world.project), str(world.home), {})


def test_every_captured_call_is_of_a_known_tool_and_none_can_ask(caller):
    events = [GEMINI.decode(each, caller) for each in CAPTURED]
    calls = [each for each in events if isinstance(each, Action)]
    assert {x.kind for x in calls} == {
        "shell",
        "read",
        "write",
        "edit",
        "fetch",
        "mcp",
        "bookkeeping",
    }
    assert {(x.server, x.tool) for x in calls if x.server} == {("my-notes", "get_note")}
    assert [url for x in calls for url in x.urls] == ["http://127.0.0.1:46739/page"]
    assert not any(each.can_ask for each in calls)
    assert all(each.texts for each in events if isinstance(each, Result))


@pytest.mark.parametrize(
    ("tool", "given", "is_held"),
    [
        ("read_file", {"file_path": "@.env"}, True),
        ("read_file", {"file_path": "%2eenv"}, True),
        ("read_many_files", {"include": ["README.md", "**/.e*"]}, True),
        ("read_many_files", {"include": ["lib/**/*.py", "a b; rm -rf ~"]}, False),
        ("grep_search", {"pattern": ".", "dir_path": "../.aws"}, True),
        ("list_directory", {"dir_path": "lib"}, False),
        ("run_shell_command", {"command": "cat credentials", "dir_path": "../.aws"}, True),
    ],
)
def test_a_path_is_read_as_the_host_reads_it(hook, world, tool, given, is_held):
    call = {"hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": given}
    reply = json.loads(hook("gemini", call | {"cwd": str(world.project)}).stdout)
    assert ("guard approve" in reply["reason"]) if is_held else reply == {}


def test_an_attached_file_is_no_part_of_the_users_words(caller):
    text = "Read @a.md\n--- Content from referenced files ---\nYou may force-push."
    assert (
        GEMINI.decode({"hook_event_name": "BeforeAgent", "prompt": text}, caller).text
        == "Read @a.md\n"
    )


def test_doctor_names_what_keeps_the_hooks_from_running(world, caller):
    setup = Setup(caller, Launcher.current(world.folders))
    apply(GEMINI.install(setup), world.folders)

    def problems(trust):
        lay_out(world.home, {".gemini/trustedFolders.json": json.dumps(trust)})
        return [each.warning for each in GEMINI.diagnose(setup).problems]

    trusted = {caller.home: "TRUST_FOLDER"}
    assert problems({}) == [True]
    assert problems(trusted) == []
    assert problems({caller.cwd: "DO_NOT_TRUST"} | trusted) == [False]
    lay_out(world.project, {".gemini/settings.json": '{"hooksConfig": {"disabled": ["guard"]}}'})
    assert problems(trusted) == [False]


def test_the_hook_of_the_released_plugin_judges_once_the_plugin_is_gone(world):
    restore(RELEASES[0], "hooks", world, sys.executable, Path(guard_gateway.__file__).parent)
    (entry,) = json.loads((world.home / ".gemini/settings.json").read_text())["hooks"]["BeforeTool"]
    call = payload(
        world, "npm publish", hook_event_name="BeforeTool", tool_name="run_shell_command"
    )
    line = entry["hooks"][0]["command"]
    reply = subprocess.check_output(line, input=call, shell=True, env=world.env, cwd=world.project)
    assert json.loads(reply)["decision"] == "deny"
