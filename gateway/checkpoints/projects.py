"""The checkpoints of all projects: where they lie, what they may take, and which are open."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache

from guard_gateway.checkpoints.descriptors import SUPPORTED
from guard_gateway.checkpoints.store import CheckpointStore, home_of
from guard_gateway.checkpoints.taking import Checkpointer
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.places import SECRET_PLACES, matches_any, places_of

_MOST_OPEN = 20
_LONGER_WAIT = 8
_NO_FILES = ("/dev", "/proc", "/sys")


def why_off(config: Config) -> str:
    """Why no checkpoints are taken. Empty if they are."""
    if not config.checkpoints.enabled:
        return "`checkpoints.enabled` is false"
    if not config.log.keeps_content:
        return '`log.content` is "none"'
    return "" if SUPPORTED else "this system is not supported"


def root_of(scene: Scene) -> str:
    """Calls outside any project share the store of the home."""
    return scene.project or scene.home


def bounds_of(config: Config, scene: Scene, folders: Folders) -> Bounds:
    own, project = config.checkpoints, scene.project
    is_shared = project in scene.scratch or project in _NO_FILES
    rules = (*config.rules, *config.project_rules)
    barred = [rule.path for rule in rules if rule.path and rule.verdict in ("ask", "deny")]

    def is_secret(path: str) -> bool:
        places = places_of(path, scene, config.paths)
        return not SECRET_PLACES.isdisjoint(places) or matches_any(path, barred, scene)

    return Bounds(
        file_size=own.max_file_mb << 20,
        store_size=own.max_store_mb << 20,
        free_space=own.min_free_mb << 20,
        keep_seconds=own.keep_days * 86400,
        left_out=_left_out(folders, project),
        is_project=project is not None and not is_shared,
        is_secret=is_secret,
    )


@lru_cache(maxsize=_MOST_OPEN)
def _left_out(folders: Folders, project: str | None) -> frozenset[str]:
    own = map(os.path.realpath, (folders.config, folders.state))
    return frozenset(each for each in (*own, *_NO_FILES) if not is_within(project or "", each))


def every_store(folders: Folders) -> list[CheckpointStore]:
    """The stores on disk, unopened."""
    found = []
    for home in sorted(folders.checkpoints.glob("*")):
        with suppress(OSError):
            store = CheckpointStore(home)
            found += [store] if not home.suffix and store.exists() and store.root else []
    return found


class OpenProjects:
    """Safe to share between threads. With `watch`, the kernel tells what changed, if it can."""

    def __init__(self, folders: Folders, *, watch: bool = False) -> None:
        self._folders = folders
        self._watch, self._watches = watch, 0
        self._open: dict[str, Checkpointer] = {}
        self._lock = threading.Lock()

    def has_store(self, root: str) -> bool:
        known = self._open.get(root)
        return (known.store if known else self._store(root)).exists()

    def is_at_first(self, root: str) -> bool:
        return self._unlocked(root).is_at_first()

    def go_on_in_background(self, root: str, bounds: Bounds) -> None:
        with suppress(OSError):
            self._unlocked(root).go_on_in_background(bounds)

    @contextmanager
    def locked(self, root: str, deadline: float, *, waits: bool = False) -> Iterator[Checkpointer]:
        """Raises StoreError, also for what fails within the block.

        One that `waits` stays past `deadline` for another call's checkpoint, but not for the first.
        """
        with self._lock:
            project = self._open.pop(root, None) or self._new(root)
            self._open[root] = project
            spare = [self._open.pop(each) for each in self._too_many()]
        for each in spare:
            _close(each)
        try:
            with ExitStack() as held:
                try:
                    held.enter_context(project.store.locked(deadline))
                except StoreError:
                    if not waits or time.monotonic() < deadline or project.is_busy_in_background():
                        raise
                    held.enter_context(project.store.locked(deadline + _LONGER_WAIT))
                yield project
        finally:
            if self._open.get(root) is not project:
                _close(project)

    def close(self) -> None:
        with self._lock:
            projects, self._open = list(self._open.values()), {}
        for project in projects:
            _close(project)

    def _unlocked(self, root: str) -> Checkpointer:
        return self._open.get(root) or Checkpointer(self._store(root))

    def _store(self, root: str) -> CheckpointStore:
        return CheckpointStore(home_of(self._folders.checkpoints, root), root)

    def _new(self, root: str) -> Checkpointer:
        if not self._watch:
            return Checkpointer(self._store(root))
        from guard_gateway.checkpoints.watcher import Watcher, watches_to_spare

        self._watches = watches_to_spare()
        return Checkpointer(self._store(root), Watcher(self._watches))

    def _too_many(self) -> list[str]:
        """The projects that were used longest ago, beyond what memory and watches allow."""
        watches = 0
        for kept, project in enumerate(reversed(self._open.values())):
            watches += project.watcher.watches if project.watcher else 0
            if kept == _MOST_OPEN or (kept and watches > self._watches):
                return list(self._open)[: len(self._open) - kept]
        return []


def _close(project: Checkpointer) -> None:
    """One that is in use is closed by its user."""
    with suppress(StoreError), project.store.unused(time.monotonic()):
        project.close()
