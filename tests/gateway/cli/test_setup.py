"""`guard setup`, and what `status` and `doctor` say afterwards."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from guard_gateway.cli.installation import vanishing
from guard_gateway.cli.main import main
from guard_gateway.hosts.contract import Caller
from support.world import lay_out


@pytest.fixture
def guard(world, monkeypatch, capsys):
    """Runs a command in this process, and gives its exit code and its words on one line."""
    monkeypatch.setenv("PATH", str(world.home / "no-programs"))

    def run(*words):
        code = main(words)
        return code, " ".join("".join(capsys.readouterr()).split())

    return run


def files(world):
    paths = (path for path in world.home.rglob("*") if not path.is_relative_to(world.guard_home))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_the_whole_life_of_an_installation(guard, world):
    (world.home / ".claude").mkdir()
    before = files(world)
    code, said = guard("setup", "--yes")
    assert (code, "Claude Code is protected. A sample call" in said) == (0, True)
    assert "~/.local/bin is not on your PATH" in said
    assert (world.home / ".local/bin/guard").is_symlink()
    assert not world.folders.config_file.exists()
    assert guard("log", "--json") == (0, "")
    assert "protected; has not called yet" in guard("status")[1]
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "hook_event_name": "PreToolUse"}
    world.guard("hook", "claude", stdin=json.dumps(call))
    assert "protected; last called just now" in guard("status")[1]
    assert guard("doctor")[0] == 0
    assert "Nothing to change" in guard("setup", "--yes")[1]
    assert guard("setup", "--remove", "--yes")[0] == 0
    assert files(world) == before
    code, said = guard("doctor")
    assert (code, "No host is protected" in said, "hook is gone" in said) == (1, True, False)


@pytest.mark.parametrize(("flags", "wanted"), [((), 2), (("--dry-run", "--shadow"), 0)])
def test_without_consent_it_only_shows_the_changes(guard, world, flags, wanted):
    before = files(world)
    code, said = guard("setup", "claude", *flags)
    assert (code, "create ~/.claude/skills/guard/hooks/register.js" in said) == (wanted, True)
    assert (files(world), world.guard_home.exists()) == (before, False)


def test_a_wrong_or_missing_host_is_explained(guard):
    code, said = guard("setup", "clod")
    assert (code, "The hosts are: claude" in said) == (2, True)
    code, said = guard("setup", "--yes")
    assert (code, "no host was found" in said) == (1, True)


def test_each_style_sets_its_keys_and_is_proven(guard, world):
    world.configure('# mine\naccess = "task"\n')
    for style, keys in [
        ("--shadow", {"mode": "shadow"}),
        ("--unattended", {"mode": "enforce", "auto_approve": True, "on_ask": "deny"}),
        ("--supervised", {"mode": "enforce", "auto_approve": False, "on_ask": "prompt"}),
    ]:
        code, said = guard("setup", "claude", "--yes", style)
        assert (code, "was stopped" in said) == (0, True)
        assert tomllib.loads(world.folders.config_file.read_text()) == {"access": "task", **keys}


def test_an_unreadable_file_is_named_and_the_other_hosts_go_on(guard, world):
    lay_out(world.home, {".claude/settings.json": '{"a": }'})
    code, said = guard("setup", "claude", "pi", "--hooks", "--yes")
    assert code == 1
    assert "Claude Code is left alone problem ~/.claude/settings.json, line 1, column 7" in said
    assert "pi is protected" in said
    assert (world.home / ".claude/settings.json").read_text() == '{"a": }'


def test_all_three_name_a_project_file_that_switches_guard_off(guard, world):
    lay_out(world.project, {".claude/settings.json": '{"disableAllHooks": true}'})
    for words, wanted in [(("setup", "claude", "--yes"), 0), (("status",), 0), (("doctor",), 1)]:
        code, said = guard(*words)
        assert (code, "not protected" in said) == (wanted, True)
        assert "~/project/.claude/settings.json switches guard off" in said


@pytest.mark.parametrize("settings", ['{"disableAllHooks": true}', '{"theme": "dark",}'])
def test_setup_fails_if_the_users_own_settings_keep_guard_out(guard, world, settings):
    lay_out(world.home, {".claude/settings.json": settings})
    code, said = guard("setup", "claude", "--hooks", "--yes")
    assert (code, "not protected" in said, "~/.claude/settings.json" in said) == (1, True, True)


@pytest.mark.parametrize("command", ["status", "doctor", "stop"])
def test_inside_the_sandbox_nothing_is_guessed_about_the_outside(guard, world, command):
    for path in (world.folders.config_file, world.folders.database):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to("/dev/null")
    code, said = guard(command)
    assert (code, "inside `guard sandbox`" in said, "running" in said) == (1, True, False)


def test_doctor_finds_a_lost_hook_beside_a_healthy_one(guard, world):
    guard("setup", "claude", "pi", "--hooks", "--yes")
    (world.home / ".claude/settings.json").write_text("{}")
    code, said = guard("doctor")
    assert code == 1
    assert "Claude Code: not protected problem guard was set up here, and its hook is gone" in said


def test_doctor_runs_the_hook(guard, world):
    guard("setup", "claude", "--yes")
    launch = world.home / ".claude/skills/guard/hooks/launch.js"
    settings = json.loads(launch.read_text().partition(" = ")[2])
    for file in launch.parent.iterdir():
        file.write_text(
            file.read_text().replace(
                settings["hook"][0], shutil.which("true", path="/usr/bin:/bin")
            )
        )
    code, said = guard("doctor")
    assert (code, "exited with 0 and said nothing" in said) == (1, True)


def test_doctor_names_a_broken_config(guard, world):
    guard("setup", "claude", "--yes")
    world.configure("auto_aprove = true\n")
    code, said = guard("doctor")
    assert (code, "auto_approve" in said) == (1, True)


def test_servers_are_wrapped_on_request_and_restored(guard, world):
    text = '{"mcpServers": {"notes": {"command": "notes-server"}}}'
    lay_out(world.project, {".mcp.json": text})
    assert "lists MCP servers: notes. --wrap" in guard("setup", "claude", "--yes")[1]
    assert (world.project / ".mcp.json").read_text() == text
    guard("setup", "claude", "--yes", "--wrap")
    assert "guard_gateway" in (world.project / ".mcp.json").read_text()
    guard("setup", "claude", "--yes", "--remove")
    assert (world.project / ".mcp.json").read_text() == text


def test_the_link_stays_until_the_last_host_goes_and_never_replaces_a_file(guard, world):
    link = world.home / ".local/bin/guard"
    guard("setup", "claude", "pi", "--yes")
    guard("setup", "pi", "--yes", "--remove")
    assert link.is_symlink()
    link.unlink()
    link.write_text("mine")
    guard("setup", "claude", "--yes")
    guard("setup", "--yes", "--remove")
    assert link.read_text() == "mine"


@pytest.mark.parametrize(
    ("prefix", "warns"),
    [
        ("/home/dev/.cache/uv/archive-v0/abc", True),
        ("/home/dev/.local/pipx/.cache/abc", True),
        ("/tmp/try/venv", True),
        ("/home/dev/.local/share/guard/venv", False),
        ("/home/dev/.local/share/uv/tools/guard-gateway", False),
    ],
)
def test_a_vanishing_environment_is_warned_about(prefix, warns):
    assert bool(vanishing(Path(prefix), Caller("/", "/home/dev", {}))) == warns


def test_a_trusted_project_cannot_turn_on_shadow(guard, world):
    (world.project / ".guard.toml").write_text('mode = "shadow"')
    assert "Still ignored" in guard("trust", "--yes")[1]
    assert world.check("git reset --hard").verdict == "ask"


def test_overrides_for_a_misspelt_host_are_reported(guard, world):
    world.configure('[hosts.claude-code]\nmode = "strict"')
    assert "names no host" in guard("doctor")[1]


def test_a_setting_that_only_names_guards_client_is_no_hook(guard, world):
    rules = '{"permissions": {"deny": ["Edit(**/guard_client.py)"]}}'
    lay_out(world.home, {".claude/settings.json": rules})
    assert guard("setup", "claude", "--yes")[0] == 0
    assert (world.home / ".claude/settings.json").read_text() == rules


def test_removal_unwraps_the_servers_of_other_projects(guard, world, monkeypatch):
    servers = '{"mcpServers": {"notes": {"command": "notes-server"}}}'
    lay_out(world.project, {".mcp.json": servers})
    lay_out(world.home, {"other/mcp.json": servers, "gone/mcp.json": servers})
    guard("setup", "claude", "--yes", "--wrap")
    for name in ("other", "gone"):
        guard("wrap", str(world.home / name / "mcp.json"), "--write")
    shutil.rmtree(world.home / "gone")
    monkeypatch.chdir(world.home)
    wrapped = (world.project / ".mcp.json", world.home / "other/mcp.json")
    assert guard("setup", "claude", "--remove", "--yes")[0] == 0
    assert all("guard_gateway" in file.read_text() for file in wrapped)
    assert guard("setup", "--remove", "--yes")[0] == 0
    assert [file.read_text() for file in wrapped] == [servers, servers]
