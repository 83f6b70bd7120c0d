import dataclasses
import json
import shutil
import subprocess

import pytest

from guard_gateway import Action, Gateway, GuardError
from guard_gateway.adapters.vscode import health, places
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Setup
from support.world import lay_out

SWITCHES = [
    ("project/.vscode/settings.json", '{ /* mine */ "chat.useHooks": false, }'),
    ("project/.vscode/settings.json", '{"chat.hookFilesLocations": {"~/.copilot/hooks": false}}'),
    ("project/a.code-workspace", '{"settings": {"chat": {"useHooks": false}}}'),
    ("project/.claude/settings.json", '{"disableAllHooks": true}'),
    ("project/.github/copilot/settings.local.json", '{"disableAllHooks": true}'),
    (".config/Code/User/profiles/a1/settings.json", '{"chat.useHooks": false}'),
    (".vscode-server/data/Machine/settings.json", '{"chat.useHooks": false}'),
    (".copilot/settings.json", '{"disableAllHooks": true}'),
]


def setup_in(world, **env):
    caller = Caller(str(world.project / "lib"), str(world.home), {"PATH": "", **env})
    return Setup(caller, Launcher.current(world.folders))


@pytest.fixture
def setup(world):
    apply(VSCODE.install(setup_in(world)), world.folders)
    return setup_in(world)


@pytest.mark.parametrize(("name", "text"), SWITCHES)
def test_an_off_switch_cannot_be_written_and_is_named_if_it_is_there(setup, world, name, text):
    action = Action.write(world.home / name, text, **world.context())
    assert Gateway(home=world.guard_home).judge(action).rule == "guard-tampering"
    lay_out(world.home, {name: text})
    (problem,) = VSCODE.diagnose(setup).problems
    assert (str(world.home / name) in problem.what, problem.warning) == (True, False)


def test_everyday_workspace_settings_are_no_concern(setup, world):
    text = '{"editor.tabSize": 2, "chat.useHooks": true}'
    action = Action.write(".vscode/settings.json", text, **world.context())
    assert not Gateway(home=world.guard_home).judge(action).verdict.stops
    lay_out(world.project, {".vscode/settings.json": text})
    assert VSCODE.diagnose(setup).problems == ()


def test_a_comment_in_the_hook_file_is_a_problem(setup, world):
    path = world.home / ".copilot/hooks/guard.json"
    path.write_text("// guard\n" + path.read_text())
    (problem,) = VSCODE.diagnose(setup).problems
    assert "not strict JSON" in problem.what


def test_a_moved_copilot_home_needs_its_own_hook(setup, world):
    moved = setup_in(world, COPILOT_HOME=str(world.home / "moved"))
    (problem,) = VSCODE.diagnose(moved).problems
    assert "COPILOT_HOME" in problem.what
    apply(VSCODE.install(moved), world.folders)
    assert VSCODE.diagnose(moved).problems == ()


def test_a_workspace_server_that_displaces_a_wrapped_one_is_a_warning(setup, world):
    servers = '{"servers": {"notes": {"command": "notes-server"}}}'
    lay_out(
        world.home, {".config/Code/User/mcp.json": servers, "project/lib/.vscode/mcp.json": servers}
    )
    assert (
        world.guard("wrap", str(world.home / ".config/Code/User/mcp.json"), "--write").returncode
        == 0
    )
    assert [each.warning for each in VSCODE.diagnose(setup).problems] == [True]


def test_someone_elses_hook_file_is_left_alone(world):
    lay_out(world.home, {".copilot/hooks/guard.json": '{"hooks": {}}'})
    with pytest.raises(GuardError, match="not guard's"):
        VSCODE.install(setup_in(world))
    assert VSCODE.remove(setup_in(world)) == []


@pytest.mark.parametrize("shell", [("sh", "-c"), ("pwsh", "-NoProfile", "-Command")])
@pytest.mark.parametrize("python", ["/it's/gone", shutil.which("false")])
def test_a_missing_or_failing_guard_is_a_denial_on_stdout(world, shell, python):
    if not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")
    launcher = dataclasses.replace(Launcher.current(world.folders), python=python)
    path = world.home / "it\u2019s a|b's.json"
    hooks = health.hooks(launcher, path, windows=shell[0] == "pwsh")
    done = subprocess.run([*shell, hooks["PreToolUse"]["command"]], capture_output=True, input=b"")
    specific = json.loads(done.stdout)["hookSpecificOutput"]
    assert (done.returncode, specific["permissionDecision"]) == (0, "deny")
    assert specific["permissionDecisionReason"].endswith(str(path))


@pytest.mark.parametrize(
    ("platform", "env", "first"),
    [
        ("linux", {"XDG_CONFIG_HOME": "/x"}, "/x/Code/User"),
        ("darwin", {}, "/h/Library/Application Support/Code/User"),
        ("win32", {"APPDATA": "/roaming"}, "/roaming/Code/User"),
        ("linux", {"VSCODE_PORTABLE": "/p"}, "/p/user-data/User"),
    ],
)
def test_user_folders_follow_each_system(platform, env, first):
    assert str(places.user_folders(Caller("/", "/h", env), platform)[0]) == first
