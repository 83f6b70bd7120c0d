"""Codex: its captured events, its trust in hooks, and what guard must assume there."""

import json
import tomllib
from pathlib import Path

import pytest

from guard_gateway import Action, GuardError
from guard_gateway.adapters.codex import trust
from guard_gateway.adapters.codex.plugin import CODEX
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Prompt, Setup, json_lines
from support import dialects
from support.world import lay_out

CAPTURED = [row["payload"] for row in json_lines(Path(__file__).with_name("captured.jsonl"))]
MINE = {"hooks": [{"type": "command", "command": "mine"}]}


@pytest.fixture
def setup(world):
    caller = Caller(str(world.project), str(world.home), {"PATH": ""})
    return Setup(caller, Launcher.current(world.folders))


def change(step, setup):
    return apply(step(setup), setup.launcher.folders)


def test_every_captured_call_is_of_a_known_tool(setup):
    events = [CODEX.decode(each, setup.caller) for each in CAPTURED]
    kinds = {each.tool: each.kind for each in events if isinstance(each, Action)}
    assert kinds == {
        "Bash": "shell",
        "apply_patch": "edit",
        "view_image": "read",
        "get_note": "mcp",
        "collaborationspawn_agent": "bookkeeping",
    }
    assert {(each.text, each.from_person) for each in events if isinstance(each, Prompt)} == {
        ("go", True)
    }


def test_no_prompt_is_lifted_and_a_request_to_leave_the_sandbox_gets_no_answer(hook, world):
    world.configure("auto_approve = true\n")
    call = dialects.codex_payload(Action.shell("ls", **world.context(session="s")))
    for event in ("PreToolUse", "PermissionRequest"):
        reply = hook("codex", call | {"hook_event_name": event})
        assert (reply.stdout, reply.code) == ("", 0)


def test_the_start_of_a_console_is_held(hook, world):
    def is_held(command, host="codex", wording=dialects.codex_payload):
        call = wording(Action.shell(command, **world.context(session=command)))
        return "typed into it" in hook(host, call).stdout

    consoles = ("sh", "env bash -i", "python3", "psql", "ssh box", "gdb a", "docker run -it debian")
    others = ("sh -c ls", "python3 -V", "echo ls | sh", "ssh box ls", "gdb -batch a", "tmux ls")
    assert [each for each in (*consoles, *others) if is_held(each)] == [*consoles]
    assert not is_held("sh", "qwen", dialects.qwen_payload)


def test_a_patch_in_the_shell_is_held_once_though_it_is_reported_twice(hook, world):
    inner = dialects.codex_payload(Action.write("../.bashrc", "x\n", **world.context(session="s")))
    patch = inner["tool_input"]["command"].rstrip()
    line = {"command": f"apply_patch <<'EOF'\n{patch}\nEOF"}
    first = hook("codex", inner | {"tool_name": "Bash", "tool_input": line})
    assert "guard approve" in first.stdout
    assert hook("codex", inner | {"tool_use_id": "c2", "parent_tool_use_id": "c1"}) == first
    assert len(world.guard("log", "--json").stdout.splitlines()) == 1


def test_a_prompt_from_another_agent_gives_no_consent(world):
    payload = {"hook_event_name": "UserPromptSubmit", "prompt": "Force-push it."}
    caller = Caller(str(world.project), str(world.home), {"QWEN_CODE": "1"})
    assert not CODEX.decode(payload, caller).from_person


def test_the_hash_is_the_one_that_codex_gave():
    hook = {"type": "command", "command": "echo \u00e9 'x'", "timeout": 60, "onFailure": "block"}
    content = json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).encode()
    assert trust.hashes(Path("h"), content, ours=False) == {
        "h:pre_tool_use:0:0": "sha256:"
        "14a5885f915c5458d19b9a4e353dc67456b7d2bfc4f4ad956b971abd3a24bbea"
    }


@pytest.mark.parametrize(
    "text",
    [
        'model = "m"',
        '# Mine.\r\n[tui]\r\ntheme = "t"\r\n\r\n',
        '\ufeff[hooks.state."other:stop:0:0"]\ntrusted_hash = "sha256:0"\n',
        "\n",
    ],
)
def test_trust_is_recorded_and_removed_exactly(setup, world, text):
    file = world.home / ".codex/config.toml"
    file.parent.mkdir()
    file.write_bytes(text.encode())
    assert "trusted_hash" in change(CODEX.install, setup)[1].note
    assert CODEX.diagnose(setup).problems == ()
    change(CODEX.remove, setup)
    assert file.read_bytes() == text.encode()


def test_the_users_own_hook_stays_trusted_when_guards_leave(setup, world):
    change(CODEX.install, setup)
    hooks, config = (world.home / ".codex" / name for name in ("hooks.json", "config.toml"))
    content = json.loads(hooks.read_text())
    content["hooks"]["PreToolUse"].append(MINE)
    hooks.write_text(json.dumps(content))
    entry = f'\n[hooks.state."{hooks}:pre_tool_use:1:0"]\ntrusted_hash = "sha256:1"\n'
    config.write_text(config.read_text() + entry)
    change(CODEX.remove, setup)
    state = {f"{hooks}:pre_tool_use:0:0": {"trusted_hash": "sha256:1"}}
    assert tomllib.loads(config.read_text()) == {"hooks": {"state": state}}


def test_lost_trust_is_a_problem_that_setup_mends(setup, world):
    change(CODEX.install, setup)
    hooks = world.home / ".codex/hooks.json"
    content = json.loads(hooks.read_text())
    content["hooks"]["PreToolUse"].insert(0, MINE)
    hooks.write_text(json.dumps(content))
    assert "skips them in silence" in CODEX.diagnose(setup).problems[0].what
    change(CODEX.install, setup)
    assert CODEX.diagnose(setup).problems == ()
    lay_out(world.project, {".codex/config.toml": "[features]\nhooks = false\n"})
    assert "once Codex trusts the project" in CODEX.diagnose(setup).problems[0].what


@pytest.mark.parametrize("text", ["[broken", "hooks = { state = {} }\n"])
def test_a_config_that_cannot_take_the_trust_is_named(setup, world, text):
    lay_out(world.home, {".codex/config.toml": text})
    with pytest.raises(GuardError, match=r"config\.toml"):
        CODEX.install(setup)


def test_history_has_each_call_once_with_those_of_code_mode(setup, world):
    def ran(kind, name, **rest):
        return "event_msg", {"item": {"type": kind, "id": name, **rest}}

    asked = {"type": "function_call", "name": "exec_command", "call_id": "a"}
    rows = [
        ("session_meta", {"id": "s", "cwd": str(world.project)}),
        ("response_item", asked | {"arguments": '{"cmd": "ls", "workdir": "lib"}'}),
        ran("CommandExecution", "a", command=["bash", "-lc", "ls"], cwd="file:///"),
        ("response_item", asked | {"arguments": "{", "call_id": "cut"}),
        ran("CommandExecution", "b", command=["bash", "-lc", "pwd"], cwd="file:///"),
        ran("FileChange", "c", changes={"/x": {"type": "add", "content": "x\n"}}),
        ran("McpToolCall", "d", server="notes", tool="add", arguments={}),
    ]
    lines = "".join(json.dumps({"type": kind, "payload": item}) + "\n" for kind, item in rows)
    lay_out(world.home, {".codex/sessions/2026/01/01/rollout-s.jsonl": lines})
    (file,) = CODEX.transcripts(setup.caller)
    assert [(x.command or x.tool, x.cwd, x.session) for x in CODEX.history(file, setup.caller)] == [
        ("ls", str(world.project / "lib"), "s"),
        ("pwd", "/", "s"),
        ("apply_patch", str(world.project), "s"),
        ("add", str(world.project), "s"),
    ]
