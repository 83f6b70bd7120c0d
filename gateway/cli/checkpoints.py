"""Finding the checkpoints that `guard undo`, `changes` and `show` are about."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from guard_gateway.checkpoints import calls, undoing
from guard_gateway.checkpoints.calls import Span
from guard_gateway.checkpoints.projects import bounds_of, every_store, why_off
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.checkpoints.summary import Changed, summarise
from guard_gateway.checkpoints.taking import Checkpointer
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.folders import Folders, current_folder
from guard_gateway.config.schema import policy_hash
from guard_gateway.pipeline import loss_notices
from guard_gateway.pipeline.settings import load_config
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import one_line
from guard_gateway.workspace.folders import Scene, find_project, is_within, set_scene

_WAIT = 30
_RECENT = 600


class ProjectHistory(NamedTuple):
    """One project's checkpoints. Of one that holds the current project, only `within` counts."""

    project: Checkpointer
    bounds: Bounds
    scene: Scene
    policy: str | None
    within: str | None = None

    @property
    def store(self) -> CheckpointStore:
        return self.project.store

    @contextmanager
    def locked(self) -> Iterator[CheckpointStore]:
        with closing(self.store), self.store.locked(time.monotonic() + _WAIT):
            yield self.store

    def changed(self, condition: str = "1", *values: object) -> Iterator[Changed]:
        """The calls that changed something, newest first. Call it while locked."""
        for span in calls.select(self.store, f"after > before AND {condition}", *values):
            changed = summarise(self.store, span)
            if changed.is_something and (not self.within or touches(changed, [self.within])):
                yield changed


def is_id(word: str) -> bool:
    return bool(re.fullmatch(r"#?u?[0-9]{1,18}", word))


def touches(changed: Changed, paths: Sequence[str]) -> bool:
    own = (*(change.path for change in changed.files), *(each.folder for each in changed.git))
    return any(is_within(a, b) or is_within(b, a) for a in own for b in paths)


def here() -> str:
    """The current folder, even if it has been deleted."""
    return os.path.realpath(current_folder())


def histories_about(folders: Folders, paths: Sequence[str] = ()) -> list[ProjectHistory]:
    """Those here, those that hold `paths`, and those of projects deleted from this folder."""
    found = {each.store.root: each for each in histories_here(folders)}
    for store in _stores(folders):
        was_here = os.path.dirname(store.root) == here() and not os.path.lexists(store.root)
        if was_here or any(is_within(path, store.root) for path in paths):
            found[store.root] = _history(folders, store)
    return [_with_calls_ended(each, folders) for each in found.values()]


def histories_here(folders: Folders) -> list[ProjectHistory]:
    """Those of the projects that hold the current folder, the nearest first."""
    folder = here()
    project = find_project(folder, os.path.expanduser("~")) if os.path.isdir(folder) else None
    stores = [each for each in _stores(folders) if is_within(folder, each.root)]
    stores.sort(key=lambda each: -len(each.root))
    # A folder whose `.git` is gone is taken for a project, but may be part of the nearest one.
    whole = stores[0] if stores and not os.path.exists(f"{project}/.git") else None
    is_home = whole and whole.root == os.path.realpath(os.path.expanduser("~"))
    found = []
    for store in stores:
        is_own = store.root in (folder, project) or (store is whole and not is_home)
        history = _history(folders, store)._replace(within=None if is_own else project or folder)
        found.append(history)
    return found


def find_call(folders: Folders, name: str) -> tuple[ProjectHistory, Span]:
    """The call with this id, in any project. Raises GuardError."""
    wanted, record = name.lstrip("#"), None
    with suppress(StoreError), closing(Store(folders.database)) as store:
        record = queries.find(store, wanted)
    if record and record.event in ("loss", "gap"):
        wanted = json.loads(record.evidence)["call"]
    found = _search(folders, "id = ?", wanted)
    if found:
        return found[0][0], found[0][1]
    if record is None:
        raise GuardError(f"no call has the id `{name}`. `guard undo --list` lists them.")
    raise GuardError(
        f"call {wanted} has no checkpoint: it was stopped, could change no file, ran while "
        "checkpoints were off or failing, or is too old. `guard undo --list` lists those that do."
    )


def find_session(folders: Folders, start: str) -> tuple[ProjectHistory, Span]:
    """The last call of the session whose id starts so, or of the last session here."""
    if start:
        found = _search(folders, "substr(session, 1, ?) = ?", len(start), start)
        names = {span.session for _, span in found}
        found = [each for each in found if each[1].session == start] or found
        if len(names) > 1 and start not in names:
            raise GuardError(f"several sessions start with `{start}`. Give more of the id.")
        if not found:
            raise GuardError(f"no session `{start}` has checkpoints. `guard log --json` has ids.")
        return found[0][0], found[0][1]
    latest = []
    for history in histories_about(folders):
        with history.locked():
            changed = next(history.changed("host != ?", calls.UNDO), None)
        latest += [(history, changed.span)] if changed else []
    if not latest:
        raise GuardError(nothing_here(folders))
    return max(latest, key=lambda each: each[1].at)


def nothing_here(folders: Folders) -> str:
    """Says that no call changed anything here, and what may be the reason."""
    text = "no checkpoint shows a call that changed something here."
    if off := why_off(load_config(folders, None).config):
        return f"{text} Checkpoints are off, since {off}."
    for store in _stores(folders):
        if not os.path.isdir(store.root):
            with (
                suppress(StoreError),
                (history := _with_calls_ended(_history(folders, store), folders)).locked(),
            ):
                if last := next(history.changed(), None):
                    text += f" {store.root} is gone: try `guard undo {last.span.id}`."
    return text


def _search(folders: Folders, condition: str, *values: object) -> list[tuple[ProjectHistory, Span]]:
    found: list[tuple[ProjectHistory, Span]] = []
    for store in _stores(folders):
        try:
            with closing(store), store.locked(time.monotonic() + _WAIT):
                has_it = any(calls.select(store, condition, *values))
        except StoreError:
            if is_within(here(), store.root):
                raise
            continue
        if has_it:
            with (history := _with_calls_ended(_history(folders, store), folders)).locked():
                found += ((history, span) for span in calls.select(store, condition, *values))
    return sorted(found, key=lambda each: -each[1].at)


def _stores(folders: Folders) -> list[CheckpointStore]:
    if folders.are_hidden:
        raise GuardError(
            "checkpoints are out of reach inside `guard sandbox`. Run this outside it."
        )
    return every_store(folders)


def _history(folders: Folders, store: CheckpointStore) -> ProjectHistory:
    home = os.path.expanduser("~")
    project = None if is_within(os.path.realpath(home), store.root) else store.root
    scene = set_scene(project, home, os.environ)
    config = load_config(folders, project).config
    bounds = bounds_of(config, scene, folders)
    return ProjectHistory(
        Checkpointer(store), bounds._replace(for_undo=True), scene, policy_hash(config)
    )


def _with_calls_ended(history: ProjectHistory, folders: Folders) -> ProjectHistory:
    """Ends the calls whose hosts reported no result, and records what they lost."""
    try:
        with history.locked() as store, closing(Store(folders.database)) as record:
            loss_notices.drop_declined(store, list(calls.select(store, "ending = ''")), record)
            for span in undoing.end_open_calls(history.project, history.bounds):
                if time.time() - span.at < _RECENT and span.host != calls.UNDO:
                    loss_notices.notice(store, span, record, history.scene, history.policy)
    except StoreError as error:
        print(one_line(f"guard: the last calls may be missing. {error}"), file=sys.stderr)
    return history
