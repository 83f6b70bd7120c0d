import pytest

from support.calls import HARD, ROUTINE, SOFT, UNKNOWN, call


def run(world, pipeline, commands, **more):
    return [pipeline.judge(call(world, command, **more)).verdict for command in commands]


def test_the_fourth_denial_in_a_row_goes_to_the_person(world, pipeline):
    world.configure('on_ask = "deny"')
    assert run(world, pipeline, [SOFT] * 5) == ["deny", "deny", "deny", "ask", "deny"]


def test_a_call_that_passes_ends_the_row_but_not_the_total(world, pipeline):
    world.configure('on_ask = "deny"\n[budget]\nin_a_row = 1\nper_session = 2')
    assert run(world, pipeline, [SOFT, ROUTINE] * 3)[::2] == ["deny", "deny", "ask"]


def test_each_agent_has_its_own_budget(world, pipeline):
    world.configure('on_ask = "deny"\n[budget]\nin_a_row = 1')
    assert run(world, pipeline, [SOFT]) == ["deny"]
    assert run(world, pipeline, [SOFT] * 2, agent="scout") == ["deny", "ask"]


def test_a_hard_denial_is_never_handed_back(world, pipeline):
    world.configure('on_ask = "deny"')
    assert run(world, pipeline, [SOFT] * 3 + [HARD] * 25) == ["deny"] * 28


def test_a_hand_back_is_held_whatever_headless_says(world, pipeline):
    world.configure('on_ask = "deny"\nheadless = "allow"\n[budget]\nin_a_row = 1')
    first, second = (pipeline.judge(call(world, SOFT, can_ask=False)) for _ in range(2))
    assert [(x.verdict, x.stage) for x in (first, second)] == [
        ("deny", "on_ask"),
        ("deny", "budget"),
    ]
    assert second.held == first.held is not None


def test_an_agent_stuck_on_one_call_is_stopped(world, pipeline):
    world.configure("[budget]\nrepeats = 2")
    assert run(world, pipeline, [UNKNOWN] * 4) == ["defer", "defer", "ask", "defer"]
    assert "ask" not in run(world, pipeline, [ROUTINE, UNKNOWN] * 4)


@pytest.mark.parametrize(
    "polling", ["sleep 5; ./frobnicate", "gh pr checks 7", "curl -s http://localhost:3000/up"]
)
def test_polling_is_left_alone(world, pipeline, polling):
    world.configure("[budget]\nrepeats = 2")
    assert "ask" not in run(world, pipeline, [polling] * 12)
