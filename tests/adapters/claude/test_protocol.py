import json
from pathlib import Path

import pytest

from guard_gateway.adapters.claude.plugin import CLAUDE
from guard_gateway.config.errors import PayloadError
from guard_gateway.datatypes.action import Change, Replacement
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.events import Screened
from guard_gateway.hosts.contract import Caller

CAPTURED = [
    json.loads(line) for line in Path(__file__).with_name("captured.jsonl").read_text().splitlines()
]
CALLER = Caller("/elsewhere", "/home/dev", {})
LIFT = Decision(verdict=Verdict.ALLOW, lifts_prompt=True)

adapter = CLAUDE


def captured(event, tool=None):
    return next(p for p in CAPTURED if (p["hook_event_name"], p.get("tool_name")) == (event, tool))


def call(tool="Bash", given=None, **more):
    payload = captured("PreToolUse", "Bash")
    return payload | {"tool_name": tool, "tool_input": given or {"command": "ls"}} | more


def answer(payload, outcome, caller=CALLER):
    return json.loads(adapter.encode(payload, outcome, caller).stdout or "{}")


def test_each_captured_tool_has_its_kind():
    actions = [adapter.decode(p, CALLER) for p in CAPTURED if p["hook_event_name"] == "PreToolUse"]
    assert {action.tool: action.kind for action in actions} == {
        "Bash": "shell",
        "Monitor": "shell",
        "Read": "read",
        "Write": "write",
        "Edit": "edit",
        "NotebookEdit": "edit",
        "Glob": "search",
        "Grep": "search",
        "WebFetch": "fetch",
        "add_note": "mcp",
        "Agent": "bookkeeping",
    }
    assert [action.command for action in actions if action.agent] == ["touch child-marker"]


@pytest.mark.parametrize(
    ("payload", "wanted"),
    [
        (call("PowerShell"), {"kind": "shell", "dialect": "powershell"}),
        (call("Monitor", {"ws": {"url": "wss://a.example"}}), {"urls": ("wss://a.example",)}),
        (call("Grep", {"pattern": "x"}), {"paths": ("/home/dev/project",), "names_only": True}),
        (
            call("Grep", {"output_mode": "content", "glob": ".env"}),
            {"names_only": False, "glob": ".env"},
        ),
        (
            call("mcp__my_db__a__b", mcp_server={"name": "my.db"}),
            {"server": "my.db", "tool": "a__b"},
        ),
        (call("mcp__db__Read"), {"kind": "mcp", "server": "db", "tool": "Read"}),
        (call("SomethingNew"), {"kind": "unknown", "arguments": {"command": "ls"}}),
        (call("ExitWorktree", {"action": "remove", "discard_changes": True}), {"kind": "shell"}),
        (
            call(
                "MultiEdit", {"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}
            ),
            {"changes": (Change("a", replacements=(Replacement("x", "y"),)),)},
        ),
        (call(permission_mode="dontAsk"), {"can_ask": False}),
        (call(entry="mod"), {"can_ask": False, "entry": "mod"}),
        (call(entry="mod", approver="person"), {"can_ask": True}),
        (call(entry="mod", approver="person", tool_use_id=None), {"can_ask": False}),
    ],
)
def test_a_call_is_decoded(payload, wanted):
    action = adapter.decode(payload, CALLER)
    assert {name: getattr(action, name) for name in wanted} == wanted


@pytest.mark.parametrize(
    ("more", "env", "from_person"),
    [
        ({"entry": "mod", "origin": "composer"}, {}, True),
        ({"entry": "mod", "origin": "sdk"}, {}, True),
        ({"entry": "mod", "origin": "sdk"}, {"CLAUDECODE": "1"}, False),
        ({"entry": "mod", "origin": "sdk"}, {"CODEX_THREAD_ID": "outer"}, False),
        ({"entry": "mod", "origin": "composer"}, {"PI_SESSION_ID": "outer"}, False),
        ({"entry": "mod", "origin": "composer"}, {"CLAUDECODE": "1"}, False),
        ({"entry": "mod", "origin": "task-notification"}, {}, False),
        ({"entry": "mod", "origin": "invented-later"}, {}, False),
        ({"origin": "composer"}, {}, False),
    ],
)
def test_only_known_origins_are_a_person(more, env, from_person):
    prompt = adapter.decode(captured("UserPromptSubmit") | more, Caller("/", "/home/dev", env))
    assert (prompt.text, prompt.from_person) == ("please do the task", from_person)


@pytest.mark.parametrize(
    ("more", "lifts"),
    [
        ({}, True),
        ({"permission_mode": "acceptEdits"}, True),
        *(({"permission_mode": mode}, False) for mode in ("auto", "dontAsk", "plan", "unknown")),
        *(({"host": {"decision": "ask", by: "x"}}, False) for by in ("rule", "hook", "setting")),
        ({"host": {"decision": "deny"}}, False),
        ({"tool_name": "ExitPlanMode"}, False),
        ({"tool_input": {"command": "ls", "dangerouslyDisableSandbox": True}}, False),
    ],
)
def test_the_mod_lifts_only_the_hosts_default_prompt(more, lifts):
    payload = call(entry="mod", host={"decision": "ask"}) | more
    lifted = {"verdict": {"decision": "allow", "reason": "guard: routine"}}
    assert answer(payload, LIFT) == (lifted if lifts else {})


def test_a_reason_reaches_the_terminal_as_text():
    reply = answer(call(), Decision(verdict=Verdict.ASK, reason="a\x1b[2Jb"))
    assert reply["hookSpecificOutput"]["permissionDecisionReason"] == "🛑 WARNING a\\x1b[2Jb"


def test_every_captured_result_keeps_its_shape_when_edited():
    for payload in (p for p in CAPTURED if p["hook_event_name"] == "PostToolUse"):
        texts = adapter.decode(payload, CALLER).texts
        assert answer(payload, Screened("pass", texts)) == {}
        edited = Screened("pass", tuple(f"<{text}>" for text in texts), redacted=True)
        output = answer(payload, edited)["hookSpecificOutput"]["updatedToolOutput"]
        assert adapter.decode(payload | {"tool_response": output}, CALLER).texts == edited.texts
        unedited = json.dumps(output).replace('"<', '"').replace('>"', '"')
        assert json.loads(unedited) == payload["tool_response"]


def test_pictures_are_not_text():
    blocks = [
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "text", "text": "hi"},
    ]
    payload = captured("PostToolUse", "mcp__notes__add_note") | {"tool_response": blocks}
    assert adapter.decode(payload, CALLER).texts == ("hi",)


def test_a_result_that_could_not_be_screened_is_withheld():
    payload, failure = captured("PostToolUse", "Bash"), Decision(verdict=Verdict.ASK, reason="late")
    assert answer(payload, failure)["hookSpecificOutput"]["updatedToolOutput"]["stdout"] == "late"
    assert answer(payload | {"entry": "mod"}, failure) == {"result": {"deny": "late"}}


@pytest.mark.parametrize(
    ("args", "origin", "words"),
    [
        ("", "plugin", ["status"]),
        ("check  --json 'a  b'", "plugin", ["check", "--", "--json 'a  b'"]),
        ("backend off", "composer", ["config", "set", "classifier.provider", "off"]),
        ("backend off", "plugin", None),
        ("model --help", "composer", None),
        ("approve 1", "composer", None),
    ],
)
def test_the_slash_command_runs_only_what_it_offers(args, origin, words):
    payload = {"entry": "mod", "hook_event_name": "Command", "args": args, "origin": origin}
    assert answer(payload, adapter.decode(payload, CALLER)).get("words") == words


def test_history_gives_the_calls_and_skips_what_is_damaged(tmp_path):
    def row(given, **more):
        block = {"type": "tool_use", "id": "1", "name": "Bash", "input": given}
        head = {"type": "assistant", "sessionId": "s", "cwd": "/p", **more}
        return json.dumps(head | {"message": {"content": [{"type": "text"}, block]}})

    lines = [row({"command": "a"}), row({"cmd": "b"}), row({"command": "c"})[:-9], '["tool_use"]']
    lines.append(row({"command": "d"}, isSidechain=True, agentId="child"))
    folder = tmp_path / ".claude/projects/-p"
    folder.mkdir(parents=True)
    (folder / "s.jsonl").write_text("\n".join(lines))
    caller = Caller("/", str(tmp_path), {})
    (transcript,) = adapter.transcripts(caller)
    found = [(a.command, a.cwd, a.session, a.agent) for a in adapter.history(transcript, caller)]
    assert found == [("a", "/p", "s", ""), ("d", "/p", "s", "child")]


def test_written_rules_come_from_the_users_settings_alone(tmp_path):
    for folder, rule in ((tmp_path, "mine"), (tmp_path / "project", "the project's")):
        (folder / ".claude").mkdir(parents=True)
        rules = {"autoMode": {"soft_deny": ["$defaults", rule, 3], "allow": "not a list"}}
        (folder / ".claude/settings.json").write_text(json.dumps(rules), "utf-8-sig")
    caller = Caller(str(tmp_path / "project"), str(tmp_path), {})
    assert adapter.written_rules(caller) == {"soft_deny": ("$defaults", "mine")}


def test_a_call_with_no_id_is_denied_when_guard_fails_on_it():
    failure = Decision(verdict=Verdict.ASK, reason="unreadable")
    assert answer(call(entry="mod", tool_use_id=None), failure)["verdict"]["decision"] == "deny"


@pytest.mark.parametrize("cwd", ["/a\0b", "/a\ud800"], ids=ascii)
def test_a_cwd_that_is_no_path_is_named(cwd):
    with pytest.raises(PayloadError, match="`cwd`"):
        adapter.decode(call(cwd=cwd), CALLER)


def test_a_relative_cwd_starts_at_the_hooks_own():
    assert adapter.decode(call(cwd="lib"), CALLER).cwd == "/elsewhere/lib"
