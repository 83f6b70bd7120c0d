"""An undo from start to end. Each function needs the project's store locked."""

import time
from collections.abc import Sequence

from guard_gateway.checkpoints import calls, keeping, states
from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.calls import Span, changes_in
from guard_gateway.checkpoints.plan import UndoPlan
from guard_gateway.checkpoints.restore import carry_out
from guard_gateway.checkpoints.states import WAITING, PathState, lies_in
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.checkpoints.summary import summarise
from guard_gateway.checkpoints.taking import Checkpointer
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import StoreError

PATIENCE = 120


def end_open_calls(project: Checkpointer, bounds: Bounds) -> list[Span]:
    """Let the present stand in for the end of calls with no result. Returns those that it ended."""
    store = project.store
    running = list(calls.select(store, "ending = ''"))
    if not running:
        return []
    _look_at(project, running, (), bounds)
    ended = (span._replace(after=store.newest, ending="inferred") for span in running)
    # One that has changed nothing yet may still be running.
    return [calls.save(store, span) for span in ended if changes_in(store, span)]


def only_ran_an_undo(store: CheckpointStore, span: Span) -> bool:
    """Whether all that changed during a call was an undo's doing, as when it ran `guard undo`."""
    within = "host = ? AND before >= ? AND after <= ? AND after > before"
    undos = list(calls.select(store, within, calls.UNDO, span.before, span.after))[::-1]
    starts, ends = (
        [span.before, *(u.after for u in undos)],
        [*(u.before for u in undos), span.after],
    )
    rest = (span._replace(before=a, after=b) for a, b in zip(starts, ends, strict=True))
    return bool(undos) and not any(summarise(store, each).is_something for each in rest)


def look_now(project: Checkpointer, spans: Sequence[Span], bounds: Bounds) -> None:
    """Take a checkpoint of all that undoing `spans` could touch. Raises StoreError."""
    store = project.store
    _look_at(project, spans, (), bounds)
    changed = {change.path for span in spans for change in changes_in(store, span)}
    if not changed.isdisjoint(store.gaps(*WAITING)):
        keeping.fill(store, bounds, time.monotonic() + PATIENCE, *WAITING)
    if passed_over := _passed_over(store, changed):
        _look_at(project, (), passed_over, bounds)


def undo(
    project: Checkpointer, plan: UndoPlan, undone: Sequence[Span], own: Span, bounds: Bounds
) -> dict[str, str]:
    """Carry out `plan` as the call `own`, so that it can be undone. Returns what failed, and why.

    The spans of `undone` are marked as such if every step is taken, and none must wait.
    """
    store = project.store
    hidden = _passed_over(store, {step.path for step in plan.steps})
    own = own._replace(named=(*own.named, *hidden), before=store.newest, after=store.newest)
    own = calls.save(store, own)
    # What is about to be replaced must be on the disk, should the power fail.
    store.db.execute("PRAGMA wal_checkpoint(FULL)")
    failed = carry_out(store, plan)
    for span in () if failed or plan.must_be_repeated else undone:
        calls.save(store, span._replace(undone_by=own.id))
        if span.host == calls.UNDO:
            store.db.execute("UPDATE calls SET undone_by = '' WHERE undone_by = ?", (span.id,))
    _look_at(project, [own], (), bounds)
    calls.save(store, own._replace(after=store.newest, ending="reported"))
    return failed


def as_before(
    store: CheckpointStore, spans: Sequence[Span], paths: Sequence[str]
) -> dict[str, PathState]:
    """What `spans` changed, as it was before the first of them. With `paths`, all under those."""
    found: dict[str, PathState | None] = {}
    for span in spans:
        folders = git.GitFolders(store, span.before)
        for path, before, _ in changes_in(store, span):
            # Part of a git folder is of no use.
            folder = folders.of(path)
            if not paths and not (folder and store.state(folder, span.after)):
                found[path] = before
        for path in paths:
            held = store.under(path, span.before) | {path: store.state(path, span.before)}
            found |= {each: state for each, state in held.items() if span.covers(each)}
    return {path: state for path, state in found.items() if state}


def _passed_over(store: CheckpointStore, paths: set[str]) -> list[str]:
    folders = set(store.gaps(states.CACHE, states.BULKY))
    return sorted(path for path in paths - folders if lies_in(path, folders))


def _look_at(
    project: Checkpointer, spans: Sequence[Span], more: Sequence[str], bounds: Bounds
) -> None:
    trees = tuple(dict.fromkeys(tree for span in spans for tree in span.trees))
    named = dict.fromkeys((*(path for span in spans for path in span.named), *more))
    deadline = time.monotonic() + PATIENCE
    if gap := project.take(trees, list(named), bounds, deadline, is_patient=True):
        raise StoreError(f"{gap}, so guard cannot tell what is there now.")
