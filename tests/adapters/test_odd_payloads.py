"""Payloads that are another host's, too large, or from a folder that is gone."""

import json
import subprocess
import sys

import pytest

from guard_gateway import Action, Verdict
from guard_gateway.datatypes.limits import MAX_PAYLOAD
from support import dialects


@pytest.mark.parametrize(
    ("host", "key"), [("claude", "hook_event_name"), ("vscode", "hook_event_name"), ("pi", "type")]
)
@pytest.mark.parametrize("call", [{"tool_name": "Run", "tool_input": {}}, {"command": "ls"}])
def test_an_unknown_event_is_blocked_only_if_it_holds_a_call(hook, host, key, call):
    reply = hook(host, {key: "aboutToRun", **call})
    assert (reply.code, reply.stdout) == (2, "")
    assert "no event `aboutToRun`" in reply.stderr
    assert hook(host, {key: "aboutToRun"}).code == 0


def test_copilots_call_through_claudes_settings_is_judged_as_copilots(hook, world):
    action = Action.write("~/.bashrc", "x", cwd=str(world.home))
    payload = dialects.copilot_payload(action)
    payload["tool_input"]["path"] = str(world.home / ".bashrc")
    assert dialects.hook_verdict(hook("claude", payload)) is Verdict.DENY
    row = json.loads(world.guard("log", "--json").stdout)
    assert (row["host"], row["entry"], row["tool"]) == ("vscode", "claude-settings", "Write")


@pytest.mark.parametrize(
    ("host", "dialect", "more", "place"),
    [
        (
            "claude",
            dialects.claude_payload,
            lambda text: {"tool_response": {"stdout": text}},
            ("hookSpecificOutput", "updatedToolOutput", "stdout"),
        ),
        (
            "claude",
            dialects.claude_payload,
            lambda text: {"entry": "mod", "tool_response": [{"type": "text", "text": text}]},
            ("result", "deny"),
        ),
        (
            "vscode",
            dialects.copilot_payload,
            lambda text: {"tool_result": {"text_result_for_llm": text}},
            ("reason",),
        ),
        (
            "pi",
            dialects.pi_payload,
            lambda text: {"type": "tool_result", "content": [{"type": "text", "text": text}]},
            ("patch", "content", 0, "text"),
        ),
    ],
)
def test_a_result_that_is_too_large_is_withheld(hook, world, host, dialect, more, place):
    payload = dialect(Action.shell("ls", cwd=str(world.project)))
    payload |= {"hook_event_name": "PostToolUse"} | more('a"{' + "x" * MAX_PAYLOAD)
    said = json.loads(hook(host, payload).stdout)
    for key in place:
        said = said[key]
    assert "32 MiB" in said


def in_deleted_folder(world, *argv, stdin=""):
    (world.project / "gone").mkdir()
    return subprocess.run(
        ["sh", "-c", 'rmdir ../gone && exec "$@"', "sh", sys.executable, *argv],
        input=stdin,
        cwd=world.project / "gone",
        env=world.env,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("words", "stdin", "shown"),
    [
        (["status"], "", "Claude Code"),
        (["doctor"], "", "No host is protected"),
        (["check", "git checkout -- ../lib/core.py"], "", "discard-work"),
        (["check", "--jsonl"], '{"command": "rm -rf ../.git"}', "delete-project"),
        (["config"], "", "log.keep_days"),
        (["setup", "pi", "--dry-run"], "", "guard.js"),
        (["screen"], "Hello.", "pass"),
        (["wrap", "mcp.json"], "", "is gone. Change to another."),
    ],
)
def test_commands_work_in_a_deleted_folder(world, words, stdin, shown):
    done = in_deleted_folder(world, "-m", "guard_gateway", *words, stdin=stdin)
    assert shown in done.stdout + done.stderr


def test_an_action_keeps_the_path_of_a_deleted_folder(world):
    code = "from guard_gateway import Action; print(Action.shell('ls').cwd)"
    assert in_deleted_folder(world, "-c", code).stdout == f"{world.project / 'gone'}\n"
