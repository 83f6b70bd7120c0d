"""What each release wrote or shipped works with today's code, without running setup again."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import guard_gateway
from guard_gateway import plugin
from guard_gateway.config.loading import load
from support import notes_server
from support.hooking import payload, verdict_in
from support.judging import outcome
from support.person import in_terminal
from support.releases import RELEASES, install_plugin, restore

PACKAGE = Path(guard_gateway.__file__).parent
RELEASED_PLUGIN_NAMES = """
    HOST_TIMEOUT MARKER Adapter Answer Caller Command Event FileEdit Footprint Health Kind Launcher
    ModelBackend ModelEndpoint ModelFailure ModelQuery ModelReply OffSwitch Outcome PayloadError
    Probe Problem Prompt Reply Result Rule SandboxNeeds Setup Start Trait hookimpl jsonc maybe need
"""


@pytest.fixture(params=RELEASES, ids=lambda release: release.stem)
def upgraded(request, world):
    return lambda way="hooks": restore(request.param, way, world, sys.executable, PACKAGE)


def run(world, argv, stdin, **options):
    options = {"cwd": world.project, "env": world.env, "capture_output": True} | options
    return subprocess.run(argv, input=stdin, timeout=120, **options)


def hook_of(world, file):
    entry = json.loads((world.home / file).read_text())["hooks"]["PreToolUse"][0]
    return entry.get("hooks", [entry])[0]["command"]


def test_the_released_plugin_names_stay():
    assert [name for name in RELEASED_PLUGIN_NAMES.split() if name not in plugin.__all__] == []
    assert [name for name in plugin.__all__ if not hasattr(plugin, name)] == []


@pytest.mark.parametrize(
    ("file", "tool"),
    [(".claude/settings.json", "Bash"), (".copilot/hooks/guard.json", "run_in_terminal")],
)
def test_installed_hooks_judge(world, upgraded, file, tool):
    upgraded()
    calls = (payload(world, each, tool_name=tool) for each in ("ls", "npm publish"))
    replies = [run(world, hook_of(world, file), call, shell=True).stdout for call in calls]
    assert [verdict_in(reply) for reply in replies] == [None, "deny"]


@pytest.mark.parametrize("way", ["hooks", "mod"])
def test_doctor_finds_every_host_protected(world, upgraded, way):
    upgraded(way)
    said = " ".join(world.guard("doctor").stdout.split())
    assert [h for h in ("Claude Code", "pi", "VS Code") if f"{h}: protected" not in said] == [], (
        said
    )
    assert ("once the agent has deleted its current folder" in said) == (way == "mod")


def test_a_wrapped_server_is_judged(world, upgraded):
    upgraded()
    server = world.project / "notes"
    server.write_text(f'#!/bin/sh\nexec {sys.executable} {notes_server.__file__} "$@"\n')
    server.chmod(0o755)
    with (world.guard_home / "config.toml").open("a") as config:
        config.write('[servers.notes]\ndeny = ["fail"]\n')
    entry = json.loads((world.project / ".mcp.json").read_text())["mcpServers"]["notes"]
    requests = [("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}})]
    requests += [
        ("tools/call", {"name": n, "arguments": {"text": n}}) for n in ("add-note", "fail")
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([entry["command"], *entry["args"]], env=world.env, **pipes) as proxy:
        for number, (method, params) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=proxy.stdin, flush=True)
            assert json.loads(proxy.stdout.readline())["id"] == number
    assert (world.project / "calls").read_text() == "add-note\n"


def test_the_record_opens_whole(world, upgraded):
    old = upgraded()["log"]
    new = [json.loads(line) for line in world.guard("log", "--json").stdout.splitlines()]
    assert len(old) == 4
    for before, after in zip(old, new, strict=True):
        assert {key: after[key] for key in before} == before | {"time": after["time"]}
    for words in (("show", "3"), ("report",), ("replay",), ("status",)):
        done = world.guard(*words)
        assert (bool(done.stdout), done.stderr) == (True, ""), words
    code, screen = in_terminal(world, "approve", old[2]["held"], typed="y\n")
    assert (code, "git reset --hard" in screen) == (0, True)


def test_config_trust_and_tables_hold(world, upgraded):
    upgraded()
    assert outcome(world, "npm publish").startswith("deny:")
    assert outcome(world, "mystery") == "allow"
    assert outcome(world, "shipit status --any-option") == "allow"


@pytest.mark.parametrize("way", ["mod", "hooks"])
def test_removal_restores_the_files(world, upgraded, way):
    before = upgraded(way)["before"]
    world.guard("setup", "--remove", "--yes", "claude", "pi", "vscode").check_returncode()
    for name in (".claude/settings.json", "project/.mcp.json"):
        assert (world.home / name).read_text() == before[name]
    left = (".claude/skills", ".pi/agent/extensions", ".copilot/hooks")
    assert [name for name in left if (world.home / name).exists()] == []


def test_the_example_plugin_judges_and_passes_its_own_tests(world, upgraded, tmp_path):
    install_plugin(upgraded(), tmp_path)
    path = {"PYTHONPATH": str(tmp_path)}
    call = payload(
        world, "npm publish", hook_event_name="BeforeTool", tool_name="run_shell_command"
    )
    reply = world.guard("hook", "gemini", stdin=call.decode(), env=path)
    assert json.loads(reply.stdout)["decision"] == "deny"
    assert "failed to load" not in world.guard("status", env=path).stdout
    # An installed hook ignores PYTHONPATH, so the live tests run that one.
    argv = [sys.executable, "-m", "pytest", "-q", "-k", "not installed_hook"]
    tests = run(world, argv, b"", cwd=tmp_path, env=world.env | path)
    assert tests.returncode == 0, tests.stdout.decode()


def test_the_copilot_cli_keeps_the_overrides_of_the_host_that_it_was_taken_for(world):
    old = '[hosts.vscode]\naccess = "read-only"\n'
    world.configure(old)
    assert [load(world.folders, host=h).config.access for h in ("copilot", "pi")] == [
        "read-only",
        "workspace",
    ]
    world.configure(f'{old}[hosts.copilot]\naccess = "task"\n')
    assert load(world.folders, host="copilot").config.access == "task"
