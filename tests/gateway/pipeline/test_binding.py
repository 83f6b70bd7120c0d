"""An approval covers the harm that it showed, and no more."""

import pytest

from guard_gateway.datatypes.fingerprints import fingerprint
from guard_gateway.pipeline.binding import binding_of
from guard_gateway.store import holds
from support.calls import SOFT, call
from support.world import lay_out


def approved_then(world, pipeline, command, change):
    action = call(world, command, can_ask=False)
    assert holds.approve(pipeline.store, pipeline.judge(action).held)
    change()
    return pipeline.judge(action)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        (SOFT, "docs/guide.md"),
        (SOFT, "lib/core.py"),
        ("git checkout .", "README.md"),
        ("git clean -fd", "second.txt"),
        ("git clean -fd", "drafts/second.md"),
        ("rm -rf drafts", "drafts/second.md"),
        ("rm -rf lib", "lib/clean.py"),
        ("rm -r ~/Documents", "../Documents/second.txt"),
    ],
)
def test_more_at_stake_is_held_anew(world, pipeline, command, path):
    again = approved_then(world, pipeline, command, lambda: lay_out(world.project, {path: "new"}))
    assert (again.verdict, bool(again.held)) == ("deny", True)
    assert holds.approve(pipeline.store, again.held)
    assert pipeline.judge(call(world, command, can_ask=False)).stage == "approval"


@pytest.mark.parametrize(
    ("command", "path"),
    [(SOFT, "notes.txt"), ("git restore lib", "README.md"), ("rm -rf drafts", "lib/clean.py")],
)
def test_work_that_is_not_at_stake_keeps_the_approval(world, pipeline, command, path):
    again = approved_then(world, pipeline, command, lambda: lay_out(world.project, {path: "new"}))
    assert (again.verdict, again.stage) == ("allow", "approval")


def test_a_new_stash_or_commit_is_held_anew(world, pipeline):
    assert approved_then(world, pipeline, "git stash clear", lambda: world.git("stash")).held
    push = "git push --force origin topic"
    assert approved_then(world, pipeline, push, lambda: world.commit({"a": "b"})).held


def test_a_scripts_new_unknown_step_is_held_anew(world, pipeline):
    lay_out(world.project, {"tidy.sh": f"{SOFT}\n"})
    grown = {"tidy.sh": f"{SOFT}\nfrobnicate\n"}
    assert approved_then(world, pipeline, "sh tidy.sh", lambda: lay_out(world.project, grown)).held


def test_the_person_is_shown_every_harm(world, pipeline):
    pipeline.judge(call(world, f"{SOFT}; rm -r ~/Documents", can_ask=False))
    reason = holds.waiting(pipeline.store)[0].shown().reason
    assert "lib/core.py" in reason
    assert "Documents" in reason


def test_an_approval_from_version_1_is_spent_if_its_reason_still_holds(world, pipeline):
    action = call(world, SOFT)
    decision = pipeline.judge(action)
    coarse = binding_of(action, fingerprint(action), decision).coarse
    shown = holds.Shown(SOFT, action.cwd, decision.reason)
    holds.approve(pipeline.store, holds.hold(pipeline.store, coarse, "lab", decision.rule, shown))
    lay_out(world.project, {"README.md": "new"})
    assert pipeline.judge(action).verdict == "ask"
    world.git("restore", "README.md")
    assert pipeline.judge(action).stage == "approval"
