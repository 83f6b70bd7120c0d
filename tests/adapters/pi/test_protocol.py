import json
from pathlib import Path

import pytest

from guard_gateway import Action, Decision, Screened, Verdict
from guard_gateway.adapters.pi.plugin import PI
from guard_gateway.plugin import Caller, PayloadError, Prompt, Result
from support.world import lay_out

decode = PI.decode
CALLER = Caller("/elsewhere", "/home/dev", {})
CONTEXT = {"cwd": "/home/dev/project", "sessionId": "s", "hasUI": True}


def call(name, given, **more):
    return {"type": "tool_call", "toolName": name, "input": given, "context": CONTEXT, **more}


def result(content, **more):
    return call("bash", {"command": "x"}, type="tool_result", content=content, **more)


def patch(payload, screened):
    return json.loads(PI.encode(payload, screened, CALLER).stdout)["patch"]


def test_every_captured_event_is_understood():
    events = {"tool_call": Action, "tool_result": Result, "input": Prompt}
    for line in Path(__file__).with_name("captured.jsonl").read_text().splitlines():
        payload = json.loads(line)
        event = decode(payload, CALLER)
        assert isinstance(event, events[payload["type"]])
        if isinstance(event, Action):
            assert (event.kind != "unknown", event.cwd) == (True, "/home/dev/project")


@pytest.mark.parametrize(
    ("raw", "expanded"),
    [
        ("@notes.txt", "/home/dev/project/notes.txt"),
        ("@@notes.txt", "/home/dev/project/@notes.txt"),
        ("@~/.ssh/config", "/home/dev/.ssh/config"),
        ("~root/x", "/home/dev/project/~root/x"),
        ("a\u00a0b\u2003c", "/home/dev/project/a b c"),
        ("link/../x", "/home/dev/project/x"),
        ("//etc/passwd", "/etc/passwd"),
        ("file:///home/dev/%2Essh/id", "/home/dev/.ssh/id"),
        ("@file://localhost/home/dev/a/%2e%2e/.bashrc?x#y", "/home/dev/.bashrc"),
        ("file:///home/dev\\.bash\trc ", "/home/dev/.bashrc"),
    ],
)
def test_paths_are_expanded_as_pi_expands_them(raw, expanded):
    assert decode(call("write", {"path": raw, "content": ""}), CALLER).changes[0].path == expanded


def test_a_read_follows_pis_other_spellings(tmp_path):
    (tmp_path / "it\u2019s").touch()
    action = decode(call("read", {"path": str(tmp_path / "it's")}), CALLER)
    assert action.paths == (str(tmp_path / "it\u2019s"),)


def test_a_server_gets_its_configured_name_back(tmp_path):
    lay_out(tmp_path, {".pi/agent/mcp.json": '{"mcpServers": {"my-": {}, "my--notes": {}}}'})
    action = decode(call("mcp__my__notes__add", {}), Caller("/", str(tmp_path), {}))
    assert (action.kind, action.server, action.tool) == ("mcp", "my--notes", "add")


def test_an_extensions_tool_is_not_trusted_for_its_name():
    foreign = {"tool": {"builtin": False}}
    assert decode(call("codemode", {"code": ""}), CALLER).kind == "bookkeeping"
    assert decode(call("codemode", {"code": ""}, **foreign), CALLER).kind == "unknown"
    assert decode(call("bash", {"command": "ls"}, **foreign), CALLER).kind == "shell"
    assert decode(call("bash", {"script": "ls"}, **foreign), CALLER).kind == "unknown"
    with pytest.raises(PayloadError, match="`command` is missing"):
        decode(call("bash", {"script": "ls"}), CALLER)


@pytest.mark.parametrize(
    ("source", "has_ui", "text", "env", "from_person"),
    [
        ("interactive", True, "go", {}, True),
        ("rpc", True, "go", {}, True),
        ("extension", True, "go", {}, False),
        ("interactive", False, "go", {}, False),
        ("interactive", True, '<file name="/a">x</file>go', {}, False),
        ("rpc", True, "go", {"PI_SESSION_ID": "outer"}, False),
        ("rpc", True, "go", {"CLAUDECODE": "1"}, False),
        ("interactive", True, "go", {"GEMINI_CLI": "1"}, False),
    ],
)
def test_only_typed_text_is_from_a_person(source, has_ui, text, env, from_person):
    payload = {
        "type": "input",
        "text": text,
        "source": source,
        "context": CONTEXT | {"hasUI": has_ui},
    }
    assert decode(payload, Caller("/", "/home/dev", env)) == Prompt("pi", "s", text, from_person)


def test_redaction_reaches_structured_content_and_spares_pictures():
    picture = {"type": "image", "data": "AAAA"}
    payload = result(
        [{"type": "text", "text": "key"}, picture],
        structuredContent={"output": "key", "more": ["AAAA", "other key", 3]},
    )
    assert decode(payload, CALLER).texts == ("key", "other key")
    assert patch(payload, Screened("pass", ("*", "other *"), redacted=True)) == {
        "content": [{"type": "text", "text": "*"}, picture],
        "structuredContent": {"output": "*", "more": ["AAAA", "other *", 3]},
    }


def test_a_result_passes_is_annotated_or_is_withheld():
    text, notice = {"type": "text", "text": "a"}, {"type": "text", "text": "careful"}
    payload = result([text])
    assert patch(payload, Screened("pass", ("a",))) == {}
    assert patch(payload, Screened("annotate", ("a",), notice="careful")) == {
        "content": [text, notice]
    }
    assert patch(payload, Screened("withhold", notice="careful")) == {"content": [notice]}
    assert patch(payload, Decision(verdict=Verdict.ASK, reason="careful")) == {"content": [notice]}


def test_a_dialog_shows_escape_codes_as_text_and_says_what_it_leaves_out():
    payload = call("bash", {"command": "rm \x1b[2K\u202e" + "x" * 5000})
    reply = json.loads(
        PI.encode(payload, Decision(verdict=Verdict.ASK, reason="why"), CALLER).stdout
    )
    assert reply["question"].startswith("why\n\nbash: rm \\x1b[2K\\u202e")
    assert reply["question"].endswith("more characters]")
