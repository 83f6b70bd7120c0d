"""Qwen Code: its captured events, when it can ask, and where it runs no hooks."""

import json
from pathlib import Path

import pytest

from guard_gateway import Action
from guard_gateway.adapters.qwen.plugin import QWEN
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Prompt, Result, Setup, json_lines
from support import dialects
from support.world import lay_out

CAPTURED = [row["payload"] for row in json_lines(Path(__file__).with_name("captured.jsonl"))]


@pytest.fixture
def caller(world):
    return Caller(str(world.project), str(world.home), {})


def test_the_captured_session_has_one_prompt_and_known_tools(caller):
    events = [QWEN.decode(each, caller) for each in CAPTURED]
    assert [each.text for each in events if isinstance(each, Prompt)] == ["go"]
    kinds = [each.kind for each in events if isinstance(each, Action)]
    assert kinds == ["shell", "read", "edit", "write", "mcp"]
    # The first call failed, and the host lets no hook replace that result.
    assert [x.replaceable for x in events if isinstance(x, Result)] == [False, *[True] * 4]


def test_it_asks_in_the_terminal_and_holds_elsewhere(hook, world):
    call = dialects.qwen_payload(Action.read("\\#/../.env ", **world.context()))
    call["transcript_path"] = str(world.home / "chats/s.jsonl")
    assert "guard approve" in hook("qwen", call).stdout
    lay_out(world.home, {"chats/s.runtime.json": "{}"})
    assert dialects.hook_verdict(hook("qwen", call)) == "ask"


def test_a_tool_that_is_called_by_name_is_judged_as_itself(caller):
    given = {"name": "monitor", "arguments": {"command": "ls"}}
    action = QWEN.decode({"tool_name": "tool_call", "tool_input": given}, caller)
    assert (action.kind, action.command) == ("shell", "ls")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".qwen/settings.json", json.dumps({"disableAllHooks": True})),
        (".env", "QWEN_CODE_SIMPLE=1"),
    ],
)
def test_doctor_names_the_file_that_switches_the_hooks_off(world, caller, name, text):
    setup = Setup(caller, Launcher.current(world.folders))
    apply(QWEN.install(setup), world.folders)
    assert QWEN.diagnose(setup).problems == ()
    lay_out(world.project, {name: text})
    (problem,) = QWEN.diagnose(setup).problems
    assert str(world.project / name) in problem.what
