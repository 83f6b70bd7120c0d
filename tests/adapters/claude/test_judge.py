"""How the `claude -p` judge is started, and how it fails. The live tests run the real one."""

import json
import sys

import pytest

from guard_gateway import Action, Gateway


def outcome(world, program, **env):
    world.configure(f'[judge]\nprovider = "claude"\nprogram = "{program}"\ntimeout = 2\n')
    action = Action.shell("./some-tool", **world.context(env=world.env | env))
    decision = Gateway(home=world.guard_home).judge(action)
    return decision.model.get("failure"), decision.verdict


def stand_in(world, code):
    program = world.home / "stand-in"
    program.write_text(f"#!{sys.executable} -IS\nimport json, os, sys, time\n{code}\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    ("code", "failure"),
    [
        ("sys.exit(1)", "rejected"),
        ("print(json.dumps({'is_error': True, 'result': '{}'}))", "rejected"),
        ("print(json.dumps({'result': 'I cannot say.'}))", "bad-reply"),
        ("time.sleep(60)", "timeout"),
    ],
)
def test_a_failure_is_never_an_allow(world, code, failure):
    assert outcome(world, stand_in(world, code)) == (failure, "defer")


def test_a_missing_program(world):
    assert outcome(world, world.home / "absent") == ("setup", "defer")


def test_the_caller_cannot_redirect_the_login_or_load_code(world):
    seen = world.home / "seen.json"
    program = stand_in(world, f"json.dump(list(os.environ), open({str(seen)!r}, 'w'))")
    given = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "NODE_OPTIONS": "--require=x"}
    outcome(world, program, **given)
    assert given.keys().isdisjoint(json.loads(seen.read_text()))
