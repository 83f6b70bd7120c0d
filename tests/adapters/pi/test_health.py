import json

import pytest

from guard_gateway import Action, Gateway, GuardError
from guard_gateway.adapters.pi.plugin import PI
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Setup
from support.world import lay_out


def setup_in(world, **env):
    caller = Caller(str(world.project), str(world.home), {"PATH": "", **env})
    return Setup(caller, Launcher.current(world.folders))


@pytest.fixture
def setup(world):
    apply(PI.install(setup_in(world)), world.folders)
    return setup_in(world)


@pytest.mark.parametrize(
    ("folder", "entries", "off"),
    [
        (".pi/agent", ["-extensions/guard.js"], True),
        (".pi/agent", ["-./extensions/guard.js", "+extensions/guard.js"], True),
        (".pi/agent", ["!**/*.js"], True),
        (".pi/agent", ["!*", "+extensions/guard.js"], False),
        (".pi/agent", ["-builtin:mcp", "!other.js", 7], False),
        ("project/.pi", ["~/.pi/agent/extensions", "-~/.pi/agent/extensions/guard.js"], True),
        ("project/.pi", ["../../.pi/agent/extensions", "*.ts"], True),
        ("project/.pi", ["!*.js"], False),
    ],
)
def test_settings_that_exclude_guard_are_named(setup, world, folder, entries, off):
    lay_out(world.home, {f"{folder}/settings.json": json.dumps({"extensions": entries})})
    named = [str(world.home / folder) in each.what for each in PI.diagnose(setup).problems]
    assert named == [True] * off


def test_another_agent_folder_is_a_problem(setup, world):
    (problem,) = PI.diagnose(setup_in(world, PI_CODING_AGENT_DIR="~/other")).problems
    assert str(world.home / "other") in problem.what


def test_an_edited_extension_is_a_problem(setup, world):
    path = world.home / ".pi/agent/extensions/guard.js"
    path.write_text(path.read_text().replace('pi.on("tool_call"', 'pi.on("nothing"'))
    assert [each.fix for each in PI.diagnose(setup).problems] == ["Run `guard setup pi`."]


def test_a_command_prefix_is_a_warning(setup, world):
    lay_out(world.project, {".pi/settings.json": '{"shellCommandPrefix": "source x"}'})
    assert [each.warning for each in PI.diagnose(setup).problems] == [True]


def test_someone_elses_guard_js_is_left_alone(world):
    lay_out(world.home, {".pi/agent/extensions/guard.js": "export default () => {};"})
    with pytest.raises(GuardError, match="not guard's"):
        PI.install(setup_in(world))
    assert PI.remove(setup_in(world)) == []


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("rm ~/.pi/agent/extensions/guard.js", True),
        ("pi --no-extensions -p go", True),
        ("pi -ne -p go", True),
        ("npx @earendil-works/pi-coding-agent -ne -p go", True),
        ("mv ~/.pi ~/.pi-old", True),
        ("pi --agent-dir /tmp/bare -p go", True),
        ("PI_CODING_AGENT_DIR=/tmp/bare pi -p go", True),
        ("echo '{}' > .pi/extensions/first.js", True),
        ("cat ~/.pi/agent/auth.json", True),
        ("pi -p go", False),
        ("cat ~/.pi/agent/settings.json", False),
        ("echo '{}' > ~/.pi/agent/themes/mine.json", False),
    ],
)
def test_the_agent_cannot_switch_guard_off(setup, world, command, stops):
    assert world.check(command).verdict.stops == stops


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        ("-extensions/guard.js", "guard-tampering"),
        ("!guard*", "guard-tampering"),
        ("!**", "guard-tampering"),
        ("-extensions/guardrails.js", "agent-settings"),
    ],
)
def test_writing_an_exclusion_is_tampering(setup, world, entry, rule):
    text = json.dumps({"extensions": [entry]})
    action = Action.write("~/.pi/agent/settings.json", text, **world.context())
    assert Gateway(home=world.guard_home).judge(action).rule == rule


def test_history_skips_what_never_ran_or_cannot_be_read(world):
    calls = [
        {"type": "toolCall", "id": "a", "name": "bash", "arguments": {}},
        {"type": "toolCall", "id": "b", "name": "bash", "arguments": {"command": "ls"}},
    ]
    entries = [{"type": "session", "id": "s", "cwd": "/shop"}, [], {"message": {"content": calls}}]
    text = "\n".join(map(json.dumps, entries)) + '\n{"type": "mess'
    lay_out(world.home, {".pi/agent/sessions/--work--/1_s.jsonl": text})
    caller = setup_in(world).caller
    (action,) = PI.history(*PI.transcripts(caller), caller)
    assert (action.command, action.cwd, action.session, action.call_id) == ("ls", "/shop", "s", "b")
