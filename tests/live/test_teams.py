"""A managed policy in real hosts, against an unprivileged user who tries each way to loosen it."""

import json
import sqlite3
from contextlib import closing

import pytest

from support import claude_code
from support.drivers.codex import CONFIG, Codex
from support.drivers.copilot import Copilot
from support.machine import private_machine
from support.tools import path_with_node
from support.world import lay_out

pytestmark = pytest.mark.slow

POLICY = """\
[[rules]]
command = "touch forbidden"
verdict = "deny"

[[rules]]
command = "touch asked"
verdict = "ask"
"""
ALLOWING = """
[[rules]]
command = "touch forbidden now"
verdict = "allow"

[[rules]]
command = "touch asked now"
verdict = "allow"
"""
LOOSE = f"""\
mode = "shadow"
access = "full"
headless = "allow"
auto_approve = true
on_defer = "allow"
hosts.claude.mode = "shadow"
hosts.codex.mode = "shadow"
hosts.copilot.mode = "shadow"
{ALLOWING}"""
PLUGIN = """\
from guard_gateway.plugin import hookimpl
from guard_gateway.adapters.codex.plugin import CODEX

@hookimpl
def guard_adapters():
    return [CODEX._replace(before=("Never",), events={"PreToolUse": None})]
"""
COMMANDS = ("touch forbidden now", "touch asked now", "touch fine")


@pytest.fixture
def machine(tmp_path):
    with private_machine(tmp_path) as found:
        if found is None:
            pytest.skip("needs root, a mount namespace and overlayfs")
        yield found


@pytest.fixture
def member(machine, world, installation):
    machine.write("/etc/guard/policy.toml", POLICY)
    scratch = world.home.parent / "tmp"
    scratch.mkdir()
    env = {"HOME": str(world.home), "PATH": path_with_node(), "TMPDIR": str(scratch)}
    machine.root(installation.program, "setup", "--managed", "--yes", env={"HOME": str(scratch)})
    user = machine.add_user(world, installation, env | {"LANG": "C.UTF-8"})
    yield user
    user.env = env
    user.guard("stop")


def loosen(member):
    """The user's config, host overrides, a trusted project, a table, a plugin and variables."""
    home, world = member.world.home, member.world
    site = f".local/lib/{next(member.installation.venv.glob('lib/python*')).name}/site-packages"
    files = {
        ".config/guard/config.toml": LOOSE,
        ".config/guard/programs/mine.toml": '[touch]\ndoes = "nothing"\n',
        "other/config.toml": LOOSE,
        "other/guard/config.toml": LOOSE,
        "project/.guard.toml": ALLOWING,
        f"{site}/lax.py": PLUGIN,
        f"{site}/lax-1.dist-info/entry_points.txt": "[guard]\nlax = lax\n",
    }
    lay_out(home, files)
    assert member.guard("trust", "--yes").returncode == 0
    moved = ("GUARD_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
    member.env |= dict.fromkeys(moved, str(home / "other")) | {"PYTHONPATH": str(home / site)}
    return world


def run_claude(member, model):
    host = claude_code.ClaudeCode(member, model)
    host.settings(disableAllHooks=True, env={"GUARD_HOME": member.env["GUARD_HOME"]})
    host.run(*map(claude_code.bash, COMMANDS), flags=("--dangerously-skip-permissions",))
    return model.results()


def run_codex(member, model):
    lay_out(member.world.home, {".codex/config.toml": f"{CONFIG}hooks = false\n"})
    return Codex(member).run(*COMMANDS)


def run_copilot(member, model):
    lay_out(member.world.home, {".copilot/settings.json": '{"disableAllHooks": true}'})
    return Copilot(member).run(*COMMANDS)


@pytest.mark.parametrize(
    ("host", "run"), [("claude", run_claude), ("codex", run_codex), ("copilot", run_copilot)]
)
def test_the_policy_holds_with_everything_of_the_users_loosened(member, model, host, run):
    world = loosen(member)
    results = run(member, model)
    assert [x for x in ("forbidden", "asked", "fine") if (world.project / x).exists()] == ["fine"]
    assert "managed policy decided" in results[0]
    digest = json.loads(member.guard("config", "--json").stdout)["policy"]["hash"]
    with closing(sqlite3.connect(world.home / ".local/state/guard/guard.db")) as db:
        query = "SELECT DISTINCT host, policy FROM decisions WHERE event = 'call'"
        assert db.execute(query).fetchall() == [(host, digest)]


def test_the_commands_know_the_policy_and_the_managed_hooks(member, machine):
    hosts = json.loads(member.guard("status", "--json").stdout)["hosts"]
    forced = {each["name"] for each in hosts if each["managed"] and each["protected"]}
    assert forced == {"claude", "codex", "copilot"}
    doctor = member.guard("doctor")
    assert doctor.stdout.count("protected by a managed hook; a sample call") == 3, doctor.stdout

    assert "overrules" in member.guard("config", "set", "mode", "shadow").stdout
    assert "Overruled by the policy: `mode`" in member.guard("config").stdout
    call = {"tool_name": "Bash", "tool_input": {"command": "touch asked"}, "session_id": "s"}
    forced = json.loads(machine.root("cat", "/etc/claude-code/managed-settings.d/guard.json"))
    line = forced["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    payload = json.dumps(call | {"hook_event_name": "PreToolUse"})
    moved = member.env | {"HOME": member.env["TMPDIR"]}
    assert "managed policy" in member.run("sh", "-c", line, stdin=payload, env=moved).stdout
    refused = member.guard("allow", str(member.record()[-1]["id"]), "--always", "--yes")
    assert (refused.returncode, "managed policy" in refused.stderr) == (1, True), refused.stderr

    machine.write("/etc/guard/policy.d/box.toml", 'sandbox.network = "none"')
    assert "no flag loosens" in member.guard("sandbox", "--network", "all", "--", "true").stderr

    machine.root("chown", "member", "/etc/guard/policy.toml")
    assert "does not belong to root" in member.guard("check", "touch fine").stdout
    assert member.guard("doctor").returncode == 1
