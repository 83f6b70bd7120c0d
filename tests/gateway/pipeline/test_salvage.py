"""guard's own failure hides no harm, and takes back no denial."""

import threading

import pytest

from guard_gateway.analysis import dispatch
from guard_gateway.config.schema import Config
from guard_gateway.pipeline import assessment, salvage
from guard_gateway.policy.evaluate import Policy
from guard_gateway.policy.rule import Rule
from guard_gateway.server.direct import too_slow
from support.calls import HARD, SOFT, call


def crash(*_):
    raise KeyError


def at_frobnicate(monkeypatch, fault):
    run = dispatch.run_program
    monkeypatch.setattr(
        dispatch, "run_program", lambda c: fault() if c.program == "frobnicate" else run(c)
    )


def test_the_harm_comes_before_a_config_typo(world):
    world.configure('mod = "strict"')
    harmless, harmful = world.check("touch x"), world.check(SOFT)
    assert (harmless.verdict, harmless.rule) == ("ask", "guard-failure")
    assert (harmful.verdict, harmful.is_failure) == ("ask", True)
    assert harmful.reason.index("lib/core.py") < harmful.reason.index(harmless.reason)


@pytest.mark.parametrize(("command", "verdict"), [(HARD, "deny"), (SOFT, "ask")])
def test_a_later_command_crashes(world, pipeline, monkeypatch, command, verdict):
    sound = pipeline.judge(call(world, command))
    at_frobnicate(monkeypatch, crash)
    decision = pipeline.judge(call(world, f"{command}; frobnicate"))
    assert (decision.verdict, decision.rule, decision.is_failure) == (verdict, sound.rule, True)
    assert pipeline.judge(call(world, "ls; frobnicate")).rule == "guard-failure"


def test_redacting_the_reason_crashes(world, pipeline, monkeypatch):
    for module in (assessment, salvage):
        monkeypatch.setattr(module, "cleaner_of", crash)
    assert pipeline.judge(call(world, HARD)).verdict == "deny"


def test_a_later_command_outlasts_the_deadline(world, pipeline, monkeypatch):
    over = threading.Event()
    at_frobnicate(monkeypatch, over.wait)
    decision = pipeline.refuse(call(world, f"{HARD}; frobnicate"), too_slow())
    over.set()
    assert (decision.verdict, decision.is_failure) == ("deny", True)


def test_a_plugin_that_crashes_comes_after_the_harm(world, pipeline):
    action = call(world, SOFT)
    context = pipeline.context(action)
    policy = Policy(Config(), [Rule("broken", "soft", "", test=crash)])
    context = context._replace(settings=context.settings._replace(policy=policy))
    reason = pipeline.judge(action, context=context).reason
    assert reason.index("lib/core.py") < reason.index("`broken` failed")
