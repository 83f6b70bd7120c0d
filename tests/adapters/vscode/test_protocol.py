import json
from pathlib import Path

import pytest

from guard_gateway import Action, Decision, Gateway, Screened, Verdict
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.plugin import Caller, Result
from support import dialects
from support.world import lay_out

decode, encode = VSCODE.decode, VSCODE.encode
CALLER = Caller("/elsewhere", "/home/dev", {})
LINES = Path(__file__).with_name("captured.jsonl").read_text().splitlines()
CAPTURED = [json.loads(line) for line in LINES]


def after(harness, event="PostToolUse"):
    found = (each["payload"] for each in CAPTURED if each["harness"].startswith(harness))
    return next(each for each in found if each["hook_event_name"] == event)


def answer(payload, outcome):
    return json.loads(encode(payload, outcome, CALLER).stdout or "{}")


def test_every_captured_payload_is_understood_and_its_harness_told():
    unknown = set()
    for capture in CAPTURED:
        event, local = decode(capture["payload"], CALLER), capture["harness"] == "vscode-local"
        assert (event is not None) == ("tool_name" in capture["payload"])
        if isinstance(event, Result):
            assert event.proves_approval != ("chose to skip" in "".join(event.texts))
        if isinstance(event, Action):
            assert event.can_ask == local
            unknown |= {event.tool} if event.kind == "unknown" else set()
    assert unknown == {"run_notebook_cell", "run_vscode_command"}


def test_copilot_results_are_replaced_annotated_or_withheld():
    payload = after("copilot")
    assert answer(payload, Screened("pass", ("a",))) == {}
    assert answer(payload, Screened("annotate", ("*",), notice="careful", redacted=True)) == {
        "additionalContext": "careful",
        "modifiedResult": {"resultType": "success", "textResultForLlm": "*"},
    }
    withheld = {"decision": "block", "reason": "gone"}
    assert answer(payload, Screened("withhold", notice="gone")) == withheld
    assert answer(payload, Decision(verdict=Verdict.ASK, reason="gone")) == withheld


def test_local_results_can_only_get_a_warning():
    payload = after("vscode-local")
    assert "holds a secret" in str(answer(payload, Screened("pass", ("*",), redacted=True)))
    specific = answer(payload, Screened("withhold", reason="why", notice="withheld"))
    assert specific["hookSpecificOutput"]["additionalContext"].endswith("why")


def test_copilot_errors_can_only_get_a_warning():
    warned = answer(after("copilot", "PostToolUseFailure"), Screened("withhold", reason="why"))
    assert list(warned) == ["additionalContext"]


def test_a_prompt_shows_markdown_as_text():
    decision = Decision(verdict=Verdict.ASK, reason="guard [x]: ![a](b) <!-- *c*\n# d")
    specific = answer(after("vscode-local", "PreToolUse"), decision)["hookSpecificOutput"]
    assert specific["permissionDecisionReason"] == r"guard [x]: ![a]\(b) \<!-- \*c\*\\n# d"


def lifted(world, action):
    payload = dialects.local_payload(action)
    caller = Caller(str(world.project), str(world.home), world.env)
    world.configure("auto_approve = true\n")
    decision = Gateway(home=world.guard_home).judge(decode(payload, caller))
    assert decision.lifts_prompt
    return dialects.hook_verdict(encode(payload, decision, caller)) is Verdict.ALLOW


@pytest.mark.parametrize(
    ("settings", "lifts"),
    [
        ({}, True),
        ({"chat.tools.terminal.autoApprove": {"npm test": False}}, False),
        ({"chat.tools.terminal.autoApprove": {"/^npm\\s+te/": {"approve": False}}}, False),
        ({"chat.tools.terminal.autoApprove": {"/(?<js>only)/": False}}, False),
        (
            {"chat.tools.terminal.autoApprove": {"npm test": True, "rm": False, "/^curl/": False}},
            True,
        ),
        ({"chat.tools.terminal.enableAutoApprove": False}, False),
        ({"chat": {"tools": {"eligibleForAutoApproval": {"runInTerminal": False}}}}, False),
    ],
)
def test_a_prompt_that_the_user_set_for_a_command_stays(world, settings, lifts):
    lay_out(world.home, {".config/Code/User/settings.json": json.dumps(settings)})
    assert lifted(world, Action.shell("ls && npm test", **world.context())) == lifts


def test_a_prompt_that_the_user_set_for_a_file_stays(world):
    settings = {"chat.tools.edits.autoApprove": {"**/*": True, "**/lib/*.{py,pyi}": False}}
    lay_out(world.project, {".vscode/settings.json": json.dumps(settings)})
    assert not lifted(world, Action.write("lib/new.py", "x", **world.context()))
    assert lifted(world, Action.write("docs/new.md", "x", **world.context()))


def test_copilots_camel_case_payloads_are_read_too():
    common = {"sessionId": "s", "timestamp": 1, "cwd": "/home/dev/project"}
    call = common | {"toolName": "bash", "toolArgs": {"command": "ls"}}
    action = decode(call, CALLER)
    assert (action.command, action.session, action.can_ask) == ("ls", "s", False)
    assert decode(call | {"toolArgs": '{"command": "ls"}'}, CALLER) == action
    done = call | {"toolResult": {"resultType": "success", "textResultForLlm": "a"}}
    assert decode(done, CALLER).texts == ("a",)
    assert answer(done, Screened("withhold", notice="gone"))["decision"] == "block"
    assert decode(common | {"agentName": "general-purpose"}, CALLER) is None
