"""No call waits for the first checkpoint, whatever holds that up."""

import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from guard_gateway.checkpoints import calls, taking
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.checkpoints.waiting import LateError, wait_for
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import queries
from support.undoing import Worker, guard, undo
from support.waiting import eventually


def test_late_work_may_not_tie_its_result_to_the_call():
    go, outcomes = threading.Event(), []

    def work(in_time):
        go.wait(60)
        with pytest.raises(LateError):
            in_time()
        outcomes.append("refused")

    with pytest.raises(LateError, match="why"):
        wait_for(work, time.monotonic(), "why")
    go.set()
    eventually(lambda: outcomes)


def test_a_call_goes_on_while_the_first_checkpoint_hangs(world, pipeline, agent, monkeypatch):
    go, take = threading.Event(), taking.Checkpointer.take
    monkeypatch.setattr(
        taking.Checkpointer, "take", lambda *given, **more: go.wait(60) and take(*given, **more)
    )
    try:
        _, decision = agent.begin("rm drafts/idea.md")
        Path("lib/clean.py").unlink()
    finally:
        go.set()
    assert decision.verdict.stops
    gaps = [r for r in queries.every(pipeline.store, queries.RecordFilter()) if r.event == "gap"]
    assert "The first checkpoint was not finished" in gaps[0].reason
    assert "has no checkpoint" in guard("undo", decision.id).err
    eventually(lambda: not taking.Checkpointer(every_store(world.folders)[0]).is_at_first())


def test_the_watchers_own_walk_keeps_no_call_out(world, agent, monkeypatch):
    agent.run("true")
    began, go, walk, walkers = threading.Event(), threading.Event(), taking._walk, []

    def slow(store, bounds, deadline, watcher, *more):
        if watcher is None or go.is_set():
            return walk(store, bounds, deadline, watcher, *more)
        if threading.current_thread() is threading.main_thread():
            raise taking.UnfinishedWalkError
        found = walk(store, bounds, deadline, watcher, *more)
        walkers.append(threading.current_thread())
        began.set()
        go.wait(60)
        return found

    monkeypatch.setattr(taking, "_walk", slow)
    Path("before.txt").write_text("before the walk")
    with closing(Pipeline(world.folders, watch=True)) as watched:
        resident = Worker(world, watched)
        resident.begin()
        assert began.wait(60)
        written = resident.write("drafts/idea.md", "replaced")
        Path("during.txt").write_text("during the walk")
        go.set()
        walkers[0].join(60)
        ran = resident.run("rm before.txt during.txt")
    assert [step["path"] for step in undo(ran.id)["steps"]] == ["before.txt", "during.txt"]
    assert [step["path"] for step in undo(written.id)["steps"]] == ["drafts/idea.md"]


def test_ending_an_earlier_call_does_not_read_the_first_checkpoint(agent, monkeypatch):
    agent.reports, read = False, []
    written = agent.write("drafts/idea.md", "The same idea, and more")
    with monkeypatch.context() as spied:
        spied.setattr(calls, "differences", lambda *given: read.append(given) or [])
        agent.begin()
    assert not read
    assert [step["path"] for step in undo(written.id)["steps"]] == ["drafts/idea.md"]


def test_the_background_makes_no_store_anew_that_was_forgotten(world, agent, monkeypatch):
    agent.run("true")
    (store,) = every_store(world.folders)
    locked = store.locked
    monkeypatch.setattr(taking, "_walk_unlocked", lambda *_: None)
    monkeypatch.setattr(store, "locked", lambda deadline: store.remove() or locked(deadline))
    taking.finish(store, taking.Bounds(1 << 20, 1 << 30, 0, 60))
    assert not every_store(world.folders)
