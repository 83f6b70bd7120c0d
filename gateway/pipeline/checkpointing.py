"""The checkpoints before and after a call, and what they show: losses and gaps."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.calls import Span
from guard_gateway.checkpoints.projects import OpenProjects, bounds_of, root_of, why_off
from guard_gateway.checkpoints.states import GAP_REASONS
from guard_gateway.checkpoints.taking import (
    FIRST_UNFINISHED,
    TOO_MANY_FILES,
    Checkpointer,
    check_free_space,
)
from guard_gateway.checkpoints.waiting import InTime, LateError, wait_for
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import policy_hash
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Trait
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.datatypes.failure import describe
from guard_gateway.datatypes.fingerprints import call_key
from guard_gateway.pipeline import loss_notices
from guard_gateway.pipeline.confines import confines_of
from guard_gateway.pipeline.context import Context
from guard_gateway.pipeline.session_updates import may_change_files
from guard_gateway.store.database import Store
from guard_gateway.workspace.folders import find_project, is_within

T = TypeVar("T")

# A checkpoint plans to be done in this time.
WAIT = 1.3
# While the first is unfinished a call goes on after this, whatever its checkpoint is doing.
_LONGEST_WAIT = 1.6
# And it then waits this much more to have the checkpoint tied to it.
_WAIT_TO_ATTACH = 0.2
NO_PROJECT = "The call ran outside any project"
_BEYOND_SANDBOX = "the sandbox cannot write there"

_WAIT_AT_START = 0.15
# A host may judge several calls before it runs the first.
_BATCHED = 2
# A call of another session that has been open for this long is taken to have ended.
_ABANDONED = 1800
_MOST_NAMED = 2000
_NO_PATH = AWAY | {Trait.UNRESOLVED, Trait.PATTERN}
_OPEN = "ending = '' AND (host = ? AND session = ? AND agent = ? AND key != ? OR at < ?)"


class Before(NamedTuple):
    """The checkpoint before a call.

    Attributes:
        number: None if there is no checkpoint.
        gap: Why there is none, or why it has only the paths that the call names.
        unheld: For each named file that it does not hold, the reason.
        until: When the call must go on, if the first checkpoint was unfinished.
    """

    number: int | None
    trees: tuple[str, ...]
    named: tuple[str, ...]
    gap: str
    unheld: dict[str, str]
    until: float | None = None


class CallCheckpoints:
    """No method raises: a checkpoint that fails is recorded as a gap."""

    def __init__(self, folders: Folders, record: Store, *, watch: bool = False) -> None:
        self._projects = OpenProjects(folders, watch=watch)
        self._record, self._is_resident = record, watch

    def close(self) -> None:
        self._projects.close()

    def session_starts(self, context: Context) -> None:
        """Begin the first checkpoint, so that the first call need not wait for it."""
        bounds = _bounds(context)
        if why_off(context.settings.config) or not bounds.is_project:
            return
        root, deadline = root_of(context.scene), time.monotonic() + _WAIT_AT_START

        def begin(_: InTime) -> None:
            with self._projects.locked(root, deadline) as project:
                if not project.store.fact("whole"):
                    check_free_space(project.store, bounds.free_space)
                    project.take(project.trees(), (), bounds, deadline)

        with suppress(Exception):
            self._wait_for(begin, self._limit(root), context)

    def before(self, action: Action, effects: Sequence[Effect], context: Context) -> Before | None:
        """Take the checkpoint of a call that may run. None if it needs none.

        It also ends the session's earlier calls, whose results the host may never report.
        """
        context = _where_it_runs(action, context)
        root, deadline = root_of(context.scene), time.monotonic() + WAIT
        changes = action.kind not in ("fetch", "bookkeeping") and may_change_files(effects)
        if why_off(context.settings.config):
            return None
        if not changes and not self._projects.has_store(root):
            # Not every host says when a session starts, and most sessions begin by reading.
            if self._is_resident:
                self.session_starts(context)
            return None
        until = self._limit(root)
        taken: list[Before] = []

        def take(in_time: InTime) -> None:
            with self._projects.locked(root, deadline if changes else 0, waits=changes) as project:
                own = (action.host, action.session, action.agent, call_key(action))
                earlier = list(calls.select(project.store, _OPEN, *own, time.time() - _ABANDONED))
                earlier = loss_notices.drop_declined(project.store, earlier, self._record)
                if not changes and not earlier:
                    return
                before = _take(
                    project, action, effects if changes else None, earlier, context, deadline
                )
                in_time()
                taken.append(before._replace(until=until))
                self._end_earlier(project, earlier, before, context)

        try:
            self._wait_for(take, until, context)
        except Exception as error:
            taken.append(Before(None, (), (), describe(error), {}))
        return taken[0] if changes else None

    def _limit(self, root: str) -> float | None:
        return time.monotonic() + _LONGEST_WAIT if self._projects.is_at_first(root) else None

    def _wait_for(
        self,
        work: Callable[[InTime], T],
        until: float | None,
        context: Context,
        *,
        lifts: bool = False,
    ) -> T:
        try:
            return wait_for(work, until, FIRST_UNFINISHED, lifts=lifts)
        except LateError:
            # A resident server's thread hands the rest over itself.
            if not self._is_resident and (bounds := _bounds(context)).is_project:
                self._projects.go_on_in_background(root_of(context.scene), bounds)
            raise

    def attach(
        self, before: Before, action: Action, decision: Decision, subject: str, context: Context
    ) -> None:
        """Tie a checkpoint to the call, now that the call has an id in the record."""
        key, gap, context = call_key(action), before.gap, _where_it_runs(action, context)
        # The record may be what failed.
        name = decision.id or f"u{time.time_ns() // 10**6 % 10**9}"
        span = Span(
            *(name, key, "", action.host, action.session, action.agent, time.time()),
            *(subject[:500], before.trees, before.named, gap, decision.verdict.stops),
            before=before.number or 0,
            after=before.number or 0,
        )

        def save(_: InTime) -> None:
            root, deadline = root_of(context.scene), time.monotonic() + 0.4
            with self._projects.locked(root, deadline, waits=True) as project:
                last = "number > (SELECT max(number) FROM calls) - 64 AND id = ? AND at > ?"
                first = next(calls.select(project.store, last, span.id, span.at - 120), None)
                # The same call, come by a second entry point.
                calls.save(project.store, first._replace(other_key=key) if first else span)

        try:
            if before.number is not None:
                until = before.until and max(before.until, time.monotonic()) + _WAIT_TO_ATTACH
                wait_for(save, until, FIRST_UNFINISHED)
        except Exception as error:
            gap = describe(error)
        if gap and gap not in (NO_PROJECT, TOO_MANY_FILES):
            loss_notices.record_gap(self._record, span, gap, context)

    def after(self, result: Result, screened: Screened, context: Context) -> Screened:
        """Take the checkpoint after a call. Returns `screened`, with a note if work was lost."""
        if why_off(context.settings.config):
            return screened
        # The call may have changed its folder.
        scene, placed = context.scene, _where_it_runs(result.action, context).scene
        for project in dict.fromkeys((placed.project, scene.project, *scene.worktrees)):
            there = context._replace(scene=replace(scene, project=project))
            has_store = self._projects.has_store(root_of(there.scene))
            if has_store and (ended := self._end(result, screened, there)):
                return ended
        return screened

    def _end(self, result: Result, screened: Screened, context: Context) -> Screened | None:
        """None if the call did not begin in this project."""
        action, root = result.action, root_of(context.scene)
        key, deadline = call_key(action), time.monotonic() + WAIT
        span: Span | None = None

        def end(in_time: InTime) -> "loss_notices.Notice | None":
            nonlocal span
            with self._projects.locked(root, deadline, waits=True) as project:
                found = calls.select(project.store, "key = ? AND ending != 'reported'", key)
                twins = calls.select(project.store, "other_key = ? AND other_key != ''", key)
                mine = (s for s in found if (s.host, s.session) == (action.host, action.session))
                span = next(mine, None) or next((s for s in twins if s.ending != "reported"), None)
                if span is None:
                    return None
                bounds = _bounds(context)
                check_free_space(project.store, bounds.free_space)
                if gap := project.take(span.trees, span.named, bounds, deadline):
                    raise StoreError(gap)
                in_time()
                span = span._replace(after=project.store.newest, ending="reported")
                calls.save(project.store, span)
                return self._notice(project, span, context, is_edit=action.kind == "edit")

        try:
            # Once the checkpoint is taken, the note of a loss is worth its wait.
            notice = self._wait_for(end, self._limit(root), context, lifts=True)
        except Exception as error:
            if span:
                loss_notices.record_gap(self._record, span, describe(error), context)
            return screened
        if not notice:
            return screened if span else None
        return replace(
            screened,
            verdict="annotate" if screened.verdict == "pass" else screened.verdict,
            reason=screened.reason or notice.for_person,
            notice=f"{screened.notice} {notice.for_agent}".lstrip(),
            loss=notice.for_person,
        )

    def _end_earlier(
        self, project: Checkpointer, earlier: list[Span], before: Before, context: Context
    ) -> None:
        for span in earlier:
            if span.trees and before.gap not in ("", NO_PROJECT):
                continue
            ended = span._replace(after=project.store.newest, ending="inferred")
            may_be_waiting = time.time() - span.at < _BATCHED and not before.trees
            if may_be_waiting and not calls.changes_in(project.store, ended):
                continue
            calls.save(project.store, ended)
            # After a pause, a change is as likely the person's.
            if time.time() - span.at < _ABANDONED / 3:
                self._notice(project, ended, context, is_edit=False)

    def _notice(
        self, project: Checkpointer, span: Span, context: Context, *, is_edit: bool
    ) -> "loss_notices.Notice | None":
        if span.after == span.before:
            return None
        return loss_notices.notice(
            project.store,
            span,
            self._record,
            context.scene,
            policy_hash(context.settings.config),
            is_edit=is_edit,
        )


def named_paths(effects: Sequence[Effect], trees: Sequence[str]) -> tuple[str, ...]:
    """The paths that a call says it will change, less those that hold the whole project."""
    found: dict[str, None] = {}
    for effect in effects:
        is_plain = effect.target.startswith("/") and effect.traits.isdisjoint(_NO_PATH)
        if effect.kind in (Kind.WRITE, Kind.DELETE) and is_plain and "\0" not in effect.target:
            found[os.path.normpath(effect.target)] = None
    usable = (p for p in found if _is_encodable(p) and not any(is_within(t, p) for t in trees))
    return tuple(path for path in usable if path.strip("/"))[:_MOST_NAMED]


def _take(
    project: Checkpointer,
    action: Action,
    effects: Sequence[Effect] | None,
    earlier: list[Span],
    context: Context,
    deadline: float,
) -> Before:
    bounds, store = _bounds(context), project.store
    check_free_space(store, bounds.free_space)
    everything = project.trees() if bounds.is_project else ()
    named = named_paths(effects or (), everything)
    beyond: dict[str, str] = {}
    if confines := confines_of(action.env, context.folders):
        # What changes there is not this call's doing, and its undo must not take that back.
        beyond = {path: _BEYOND_SANDBOX for path in named if not confines.covers(path)}
        everything = tuple(filter(confines.covers, everything))
    # A file tool changes what it names, so what else changes meanwhile is not its doing.
    is_open_ended = effects is not None and not (action.changes and named)
    trees = everything if is_open_ended else ()
    named = tuple(path for path in named if path not in beyond)
    gap = project.take(
        tuple(dict.fromkeys((*trees, *(tree for span in earlier for tree in span.trees)))),
        list(dict.fromkeys((*named, *(path for span in earlier for path in span.named)))),
        bounds,
        deadline,
    )
    gap = gap or (NO_PROJECT if is_open_ended and not trees else "")
    held = ((path, store.state(path)) for path in named)
    unheld = {path: GAP_REASONS[state.gap] for path, state in held if state and state.gap}
    return Before(store.newest, () if gap else trees, named, gap, unheld | beyond)


def _where_it_runs(action: Action, context: Context) -> Context:
    """A call in another checkout than its session's project is kept with that checkout."""
    scene = context.scene
    if scene.project and is_within(action.cwd, scene.project):
        return context
    with suppress(OSError, ValueError):
        other = find_project(action.cwd, action.home)
        if (confines := confines_of(action.env, context.folders)) and not confines.covers(other):
            return context
        if other and os.path.exists(f"{other}/.git") and not is_within(scene.project or "", other):
            return context._replace(scene=replace(scene, project=other))
    return context


def _bounds(context: Context) -> Bounds:
    return bounds_of(context.settings.config, context.scene, context.folders)


def _is_encodable(path: str) -> bool:
    try:
        return len(os.fsencode(path)) < 4096
    except UnicodeError:
        return False
