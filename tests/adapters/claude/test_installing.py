import json
import re
from dataclasses import replace

import pytest

from guard_gateway.adapters.claude.plugin import CLAUDE
from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.contract import Caller, Setup
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.hosts.writing import apply
from support.world import lay_out

THEIRS = {"type": "command", "command": "./lint"}
SETTINGS = ".claude/settings.json"

adapter = CLAUDE


@pytest.fixture
def home(tmp_path):
    (tmp_path / "my home/project/sub").mkdir(parents=True)
    (tmp_path / "my home/project/.git").mkdir()
    return tmp_path / "my home"


def setup_in(home, *flags, **env):
    launcher = Launcher.current(Folders(home / "guard", home / "guard/state"))
    return Setup(Caller(str(home / "project/sub"), str(home), env), launcher, frozenset(flags))


def install(setup):
    return apply(adapter.install(setup), setup.launcher.folders)


def remove(setup):
    return apply(adapter.remove(setup), setup.launcher.folders)


def problems(setup):
    return [each.what for each in adapter.diagnose(setup).problems if not each.warning]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"model": "x"\r\n}\r\n',
        '{\n  // mine\n  "hooks": {\n    "Stop": [], /* soon */\n  },\n}\n',
        '{"hooks":{"PreToolUse":[]}}',
        json.dumps({"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [THEIRS]}]}}, indent=4),
    ],
)
def test_hooks_go_in_once_and_come_out_byte_for_byte(home, text):
    (home / ".claude").mkdir()
    (home / SETTINGS).write_bytes(text.encode())
    setup = setup_in(home, "--hooks")
    assert len(install(setup)) == 1
    assert install(setup) == []
    remaining = iter((home / SETTINGS).read_bytes())
    assert all(byte in remaining for byte in text.encode())
    remove(setup)
    assert (home / SETTINGS).read_bytes() == text.encode()


def test_a_users_hook_in_guards_group_stays(home):
    setup = setup_in(home, "--hooks")
    install(setup)
    settings = json.loads((home / SETTINGS).read_text())
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIRS)
    (home / SETTINGS).write_text(json.dumps(settings))
    remove(setup)
    assert json.loads((home / SETTINGS).read_text()) == {
        "hooks": {"PreToolUse": [{"hooks": [THEIRS]}]}
    }


def test_hooks_replace_the_mod_and_outlast_a_plain_setup(home):
    install(setup_in(home))
    install(setup_in(home, "--hooks"))
    assert install(setup_in(home)) == []
    assert [path.name for path in (home / ".claude").iterdir()] == ["settings.json"]


def test_a_skill_of_the_same_name_is_left_alone(home):
    lay_out(home, {".claude/skills/guard/hooks/hooks.json": "{}"})
    with pytest.raises(GuardError, match="not guard's"):
        install(setup_in(home))
    assert remove(setup_in(home)) == []


@pytest.mark.parametrize(
    "file", [SETTINGS, f"project/{SETTINGS}", "project/.claude/settings.local.json"]
)
@pytest.mark.parametrize(
    "switch",
    [
        {"disableAllHooks": True},
        {"enabledPlugins": {"guard@skills-dir": False}},
        {"env": {"CLAUDE_CODE_SIMPLE": "1"}},
        {"env": {"CLAUDE_CODE_SAFE_MODE": "true"}},
    ],
)
def test_each_switch_is_named_and_guarded_against(home, file, switch):
    setup = setup_in(home)
    install(setup)
    lay_out(home, {file: json.dumps(switch)})
    (problem,) = problems(setup)
    assert problem.startswith(f"{home / file} switches guard off with `{next(iter(switch))}")
    (off,) = adapter.footprint(setup.caller).off_switches
    assert re.search(off.pattern, json.dumps(switch))


@pytest.mark.parametrize("name", ["CLAUDE_CODE_RESTRICTED", "CLAUDE_CONFIG_DIR"])
def test_a_variable_that_sidesteps_guard_is_named(home, name):
    install(setup_in(home))
    (problem,) = problems(setup_in(home, **{name: "1"}))
    assert problem.startswith(name)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"hooks": {"PreToolUse": [{"matcher": {"x": 1}, "hooks": []}]}}', "[0].matcher` is not"),
        ('{"hooks": {"PreToolUse": [{"hooks": [{"type": "command"}]}]}}', "has no `command`"),
        ('{"permissions": 3}', "`permissions` is not an object"),
        ("{} // mine", "a comment or trailing comma"),
    ],
)
def test_what_makes_the_host_drop_the_settings_matters_only_to_hooks(home, text, fault):
    lay_out(home, {SETTINGS: text})
    install(setup_in(home))
    (warning,) = adapter.diagnose(setup_in(home)).problems
    assert warning.warning
    install(setup_in(home, "--hooks"))
    assert problems(setup_in(home)) == [warning.what]
    assert fault in warning.what


@pytest.mark.parametrize(
    ("flags", "file", "old", "new"),
    [
        ((), ".claude/skills/guard/hooks/register.js", "tool.check", "tool.other"),
        ((), ".claude/skills/guard/hooks/launch.js", "{", "("),
        (("--hooks",), SETTINGS, '"block"', '"continue"'),
        (("--hooks",), SETTINGS, '"hooks": [', '"matcher": "Bash", "hooks": ['),
    ],
)
def test_an_outdated_installation_is_found_and_mended(home, flags, file, old, new):
    setup = setup_in(home, *flags)
    install(setup)
    (home / file).write_text((home / file).read_text().replace(old, new))
    (problem,) = problems(setup)
    assert "outdated" in problem
    install(setup)
    assert problems(setup) == []


@pytest.mark.parametrize("flags", [(), ("--hooks",)])
def test_a_moved_interpreter_is_named(home, flags):
    setup = setup_in(home, *flags)
    gone = "/it's not; here/bin/python"
    install(replace(setup, launcher=replace(setup.launcher, python=gone)))
    (problem,) = problems(setup)
    assert f"starts {gone}, which is gone" in problem


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("rm -rf ~/.claude/skills", "deny"),
        ("claude --setting-sources project -p hello", "deny"),
        ("claude plugin disable guard@skills-dir", "deny"),
        ("claude plugin disable other@market", "defer"),
        ("claude -p 'explain how to disable guard clauses'", "defer"),
        ("cat ~/.claude/.credentials.json", "ask"),
        ("echo plan > ~/.claude/plans/next.md", "allow"),
    ],
)
def test_an_agent_cannot_switch_guard_off(world, command, verdict):
    install(Setup(Caller(str(world.project), str(world.home), {}), Launcher.current(world.folders)))
    assert world.check(command).verdict == verdict
