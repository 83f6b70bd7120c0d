import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import holds
from support.calls import HARD, SOFT, call
from support.person import in_terminal


def unattended(world, command=SOFT, **more):
    return call(world, command, can_ask=False, **more)


def approved(world, pipeline, command=SOFT):
    held = pipeline.judge(unattended(world, command)).held
    assert holds.approve(pipeline.store, held)


def test_hold_approve_in_a_terminal_and_retry_after_a_restart(world, pipeline):
    decision = pipeline.judge(unattended(world))
    assert f"`guard approve {decision.held}`" in decision.reason
    assert pipeline.judge(unattended(world)).held == decision.held
    assert decision.held in world.guard("approve").stdout

    code, screen = in_terminal(world, "approve", decision.held, typed="y\n")
    assert code == 0
    assert SOFT in screen
    assert str(world.project) in screen

    with closing(Pipeline(world.folders)) as restarted:
        retried = restarted.judge(unattended(world, session="later"))
        assert (retried.verdict, retried.stage) == ("allow", "approval")
        assert restarted.judge(unattended(world)).verdict == "deny"


def test_approving_needs_a_terminal_and_a_yes(world, pipeline):
    held = pipeline.judge(unattended(world)).held
    piped = world.guard("approve", held, stdin="y\n")
    assert piped.returncode == 1
    assert "in a terminal" in piped.stderr
    assert in_terminal(world, "approve", held, typed="\n")[0] == 1
    assert pipeline.judge(unattended(world)).verdict == "deny"


def test_the_call_is_shown_as_text(world, pipeline):
    held = pipeline.judge(unattended(world, f"{SOFT} # \x1b[2J\u202e")).held
    _, screen = in_terminal(world, "approve", held, typed="\n")
    assert "\\x1b[2J\\u202e" in screen


def test_an_approval_is_for_that_exact_call_and_folder(world, pipeline):
    approved(world, pipeline)
    assert pipeline.judge(unattended(world, f"{SOFT} HEAD")).verdict == "deny"
    assert pipeline.judge(unattended(world, cwd=str(world.project / "lib"))).verdict == "deny"
    assert pipeline.judge(unattended(world)).verdict == "allow"


def test_an_approval_does_not_cover_a_script_that_changed(world, pipeline):
    script = world.project / "tidy.sh"
    script.write_text(f"{SOFT}\n")
    approved(world, pipeline, "bash tidy.sh")
    script.write_text(f"{SOFT}\nrm -r ~/Documents\n")
    assert pipeline.judge(unattended(world, "bash tidy.sh")).verdict == "deny"


def test_an_approval_is_spent_once_under_a_race(world, pipeline):
    approved(world, pipeline)

    def retry(number):
        with closing(Pipeline(world.folders, registry=pipeline.registry)) as own:
            return own.judge(unattended(world, session=str(number))).verdict

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(retry, range(8))) == ["allow", *["deny"] * 7]


def test_an_approval_expires(world, pipeline, monkeypatch):
    approved(world, pipeline)
    later = time.time() + holds.APPROVED_FOR + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert pipeline.judge(unattended(world)).verdict == "deny"


def test_hard_and_user_denials_are_not_held(world, pipeline):
    world.configure('[[rules]]\ncommand = "git reset"\nverdict = "deny"')
    assert [pipeline.judge(unattended(world, c)).held for c in (HARD, SOFT)] == [None, None]
    assert holds.waiting(pipeline.store) == []


def test_an_unknown_id_says_where_to_look(world):
    done = world.guard("approve", "0000")
    assert done.returncode == 1
    assert "`guard approve` lists" in done.stderr
