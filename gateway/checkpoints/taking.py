"""Taking a checkpoint of one project in the time that a call can wait."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from guard_gateway.checkpoints import keeping, retention, states
from guard_gateway.checkpoints.descriptors import TO_LIST
from guard_gateway.checkpoints.listings import DIGEST_SIZE, list_folder
from guard_gateway.checkpoints.states import WAITING, in_git_folder, lies_in
from guard_gateway.checkpoints.store import CheckpointStore, try_lock
from guard_gateway.checkpoints.walk import (
    MOST_FILES,
    Bounds,
    ManyNewFilesError,
    TooManyFilesError,
    UnfinishedWalkError,
    Walk,
)
from guard_gateway.config.errors import StoreError
from guard_gateway.hosts.launcher import isolation_flags
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import find_repository
from guard_gateway.workspace.git.status import unsaved_work

if TYPE_CHECKING:
    from guard_gateway.checkpoints.watcher import Watcher

FIRST_UNFINISHED = "The first checkpoint was not finished"
TOO_SLOW = "Looking through the project took too long"
TOO_MANY_FILES = f"The project has more than {MOST_FILES:,} files"

# Once a project has a checkpoint, a call waits this long for the walk rather than go without.
_LONGEST_WALK = 10
# Writing down more new paths than this would take a call's whole wait.
_MOST_NEW_IN_A_CALL = 60_000
_MANY = 3000
_BACKGROUND_SECONDS = 600
_CHECK_WATCHER_EVERY = 60
_DAY = 86400
# A file in the store's folder, there once the first checkpoint is over.
_FINISHED = "finished"


class Checkpointer:
    """Takes the checkpoints of one project. Call it with its store locked."""

    def __init__(self, store: CheckpointStore, watcher: "Watcher | None" = None) -> None:
        self.store = store
        self.watcher = watcher
        self._basis: object = None
        self._checked = time.monotonic()
        self._missed: list[str] = []
        self._watching = threading.Lock()
        self._awaits_watcher = False
        self._closings = 0

    def is_at_first(self) -> bool:
        """Whether the first checkpoint, or the watcher's walk after it, is due. Needs no lock."""
        return self._awaits_watcher or not os.path.exists(f"{self.store.home}/{_FINISHED}")

    def close(self) -> None:
        self._closings += 1
        self.store.close()
        if self.watcher is not None:
            self.watcher.close()

    def trees(self) -> tuple[str, ...]:
        """The project, and git's folder where that lies elsewhere, as for a linked worktree."""
        root = self.store.root
        repository = find_repository(root) if os.path.isfile(f"{root}/.git") else None
        shared = repository.common_dir if repository else root
        # A planted `.git` file must not bring just any folder into the store.
        is_gits = ".git/" in f"{shared}/" and os.path.isfile(f"{shared}/HEAD")
        apart = not is_within(shared, root) and not is_within(root, shared)
        return (root, shared) if is_gits and apart else (root,)

    def take(
        self,
        trees: tuple[str, ...],
        named: Sequence[str],
        bounds: Bounds,
        deadline: float,
        *,
        is_patient: bool = False,
    ) -> str:
        """Look at `trees` and `named`. Returns why the trees were left out, if they were.

        One that `is_patient` hands no walk to the background. Raises StoreError if not even
        `named` could be looked at.
        """
        files = dict.fromkeys(path for path in named if not os.path.isdir(path))
        # Before the long walk, so that these are read whatever it takes.
        self._named(list(files), bounds, deadline)
        newest = self.store.newest
        gap = self._trees(trees, bounds, deadline, is_patient) if trees else ""
        if gap or not trees:
            self._named([path for path in named if path not in files], bounds, deadline)
        else:
            rest = [p for p in named if p not in files or self.store.newest != newest]
            self._named(self._not_walked(rest, trees), bounds, deadline)
        if trees and gap != TOO_MANY_FILES:
            keeping.fill(self.store, bounds, deadline, *WAITING[:2])
            needs_watcher = bool(gap and self.watcher is not None and self.store.fact("whole"))
            if (gap and not needs_watcher) or self.store.gaps(*WAITING, limit=1):
                self.go_on_in_background(bounds)
            else:
                _mark_finished(self.store)
            if needs_watcher and self._watching.acquire(blocking=False):
                work = (trees, bounds, self._basis_for(bounds), self._closings)
                threading.Thread(target=self._watch, args=work, daemon=True).start()
        elif trees:
            _mark_finished(self.store)
        retention.expire(self.store, bounds)
        return gap

    def _watch(self, trees: tuple[str, ...], bounds: Bounds, basis: object, closings: int) -> None:
        """Make the one walk that a watcher needs, without the lock, so that calls get their turn.

        It writes nothing. The next checkpoint looks again at the folders that differed.
        """
        from guard_gateway.checkpoints.watcher import Watcher, watches_to_spare

        deadline = time.monotonic() + _BACKGROUND_SECONDS
        spare = Watcher(watches_to_spare())

        def look(walk: Walk) -> None:
            spare.begin()
            for tree in trees:
                walk.tree(tree)

        try:
            # If it fails, the next call walks.
            with suppress(Exception), closing(CheckpointStore(self.store.home)) as reader:
                walk, _ = _walk(reader, bounds, deadline, spare, look)
                if len(walk.found) > _MANY:
                    self.go_on_in_background(bounds)
                    return
                spare.trust(trees)
                spare.touch([p for p in (*walk.digests, *trees) if lies_in(p, set(trees))])
                with self.store.unused(deadline):
                    if closings == self._closings and self.watcher is not None:
                        self.watcher, spare, self._basis = spare, self.watcher, basis
        finally:
            spare.close()
            self._awaits_watcher = False
            self._watching.release()

    def _not_walked(self, paths: Sequence[str], trees: tuple[str, ...]) -> list[str]:
        above = {folder for path in paths for folder in states.ancestors(path)}
        gaps = {folder for folder in above if (state := self.store.state(folder)) and state.gap}
        return [
            path
            for path in paths
            if not any(is_within(path, tree) for tree in trees)
            or not gaps.isdisjoint(states.ancestors(path))
        ]

    def _named(self, paths: Sequence[str], bounds: Bounds, deadline: float) -> None:
        if not paths:
            return

        def look(walk: Walk) -> None:
            for path in paths:
                walk.named(path, in_project=bounds.is_project and is_within(path, self.store.root))

        deadline = max(deadline, time.monotonic() + 0.2)
        try:
            walk, _ = _walk(self.store, bounds, deadline, None, look)
        except (UnfinishedWalkError, TooManyFilesError):
            raise StoreError("The paths that the call names hold too much to look at.") from None
        keeping.commit(self.store, walk, bounds, deadline)

    def _trees(
        self, trees: tuple[str, ...], bounds: Bounds, deadline: float, is_patient: bool
    ) -> str:
        store, watcher = self.store, self.watcher
        if 0 <= time.time() - store.fact("too-many") < _DAY:
            return TOO_MANY_FILES
        if self._watching.locked() and not is_patient:
            return FIRST_UNFINISHED if self._awaits_watcher else TOO_SLOW
        is_due = self.is_at_first()
        is_first = is_due or not store.fact("whole") or bool(store.gaps(*WAITING, limit=1))
        touched = self._touched(trees, bounds)
        self._awaits_watcher = touched is None and watcher is not None and is_due
        is_handed_over = touched is None and store.fact("handed-over")
        if is_handed_over and not is_patient and self.is_busy_in_background():
            return FIRST_UNFINISHED

        def look(walk: Walk) -> None:
            nonlocal touched
            paths, touched = touched, None
            if paths is None and watcher is not None:
                watcher.begin()
            for path in trees if paths is None else paths:
                (walk.tree if paths is None else walk.touched)(path)

        left = deadline - time.monotonic()
        most_new = math.inf if is_patient or not is_first else _MOST_NEW_IN_A_CALL
        # Part of the wait is kept for the files that matter most.
        limit = deadline - left * 0.3 if is_first else time.monotonic() + max(left, _LONGEST_WALK)
        try:
            walk, is_committed = _walk(store, bounds, limit, watcher, look, most_new)
            if not is_first:
                deadline = max(deadline, time.monotonic() + 1)
            if is_first and len(walk.found) > _MANY:
                # Reading comes afterwards, in what time is left.
                with store.until(deadline, UnfinishedWalkError):
                    keeping.commit(store, walk, bounds, 0, is_committed)
            else:
                keeping.commit(store, walk, bounds, deadline, is_committed)
        except BaseException as error:
            if watcher is not None:
                watcher.close()
            if isinstance(error, TooManyFilesError):
                store.set_fact("too-many", time.time())
                self._awaits_watcher = False
                return TOO_MANY_FILES
            if isinstance(error, UnfinishedWalkError):
                # What a whole wait was too short for, the next call need not try.
                store.set_fact("handed-over", is_first and left > 1)
                return FIRST_UNFINISHED if is_first else TOO_SLOW
            raise
        if is_first:
            store.set_fact("whole", 1)
            store.set_fact("handed-over", 0)
        self._trust_watcher(trees, walk)
        return ""

    def _trust_watcher(self, trees: tuple[str, ...], walk: Walk) -> None:
        if self.watcher is not None:
            self.watcher.trust(trees)
            self._awaits_watcher = False
            if walk.found:
                self.watcher.touch(list(self.store.gaps(states.CHANGING, limit=100)))

    def _touched(self, trees: tuple[str, ...], bounds: Bounds) -> list[str] | None:
        watcher = self.watcher
        if watcher is None:
            return None
        basis = self._basis_for(bounds)
        if basis != self._basis:
            self._basis = basis
            return None
        while self._missed:
            watcher.touch([self._missed.pop()])
        if time.monotonic() - self._checked > _CHECK_WATCHER_EVERY:
            self._checked = time.monotonic()
            work = (watcher.folders(), self.store.listings(), bounds, self._missed)
            threading.Thread(target=_find_missed, args=work, daemon=True).start()
        return watcher.touched(trees)

    def _basis_for(self, bounds: Bounds) -> object:
        """Differs for another store, other limits, or a walk in the background of older files."""
        return self.store.fact("background"), self.store.openings, bounds[:2]

    def is_busy_in_background(self) -> bool:
        descriptor = try_lock(f"{self.store.home}/background")
        if descriptor is not None:
            os.close(descriptor)
        return descriptor is None

    def go_on_in_background(self, bounds: Bounds) -> None:
        """In a process of its own, since this one may be about to end. Needs no lock."""
        import subprocess

        lock = try_lock(f"{self.store.home}/background")
        if lock is None:
            return
        about = json.dumps([str(self.store.home), bounds[:4], sorted(bounds.left_out)])
        command = [sys.executable, *isolation_flags(), "-m", "guard_gateway.checkpoints", about]
        try:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                command,
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                cwd="/",
                pass_fds=(lock,),
                start_new_session=True,
            )
            threading.Thread(target=process.wait, daemon=True).start()
        finally:
            os.close(lock)


def finish(store: CheckpointStore, bounds: Bounds) -> None:
    """Do what calls had no time for, holding the lock only briefly so that they get their turn."""
    deadline = time.monotonic() + _BACKGROUND_SECONDS
    with closing(store):
        if store.exists():
            _walk_unlocked(store, bounds, deadline)
        while store.exists() and time.monotonic() < deadline:
            with store.locked(deadline):
                if not store.exists():
                    return
                check_free_space(store, bounds.free_space)
                # A file of git's may be large, and is read whole.
                large = any(
                    s.size > bounds.file_size for s in store.gaps(*WAITING, limit=1).values()
                )
                if keeping.fill(store, bounds, time.monotonic() + (30 if large else 0.1), *WAITING):
                    _mark_finished(store)
                    return
            time.sleep(0.01)


def _mark_finished(store: CheckpointStore) -> None:
    if not os.path.exists(path := f"{store.home}/{_FINISHED}"):
        with suppress(OSError):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def check_free_space(store: CheckpointStore, least: int) -> None:
    """Raises StoreError if the disk is too full for more checkpoints."""
    try:
        disk = os.statvfs(store.home)
    except OSError:
        disk = os.statvfs(next(filter(os.path.isdir, store.home.parents)))
    if disk.f_bavail * disk.f_frsize < least:
        raise StoreError(
            f"The disk of {store.home.parent} has less than {least >> 20:,} MB free. "
            "Make room, or lower `checkpoints.min_free_mb`."
        )


def _walk_unlocked(store: CheckpointStore, bounds: Bounds, deadline: float) -> None:
    with store.locked(deadline):
        newest, trees = store.newest, Checkpointer(store).trees()
        was_whole = store.fact("whole")
        if was_whole and store.gaps(*WAITING, limit=1):
            return

    def look(walk: Walk) -> None:
        for tree in trees:
            walk.tree(tree)

    try:
        walk, is_committed = _walk(store, bounds, deadline, None, look)
    except TooManyFilesError:
        with store.locked(deadline):
            store.set_fact("too-many", time.time())
        return
    if not store.exists():
        return
    with store.locked(deadline):
        store.set_fact("handed-over", 0)
        if store.fact("whole") != was_whole:
            return
        # What calls have seen meanwhile is newer than what this walk saw.
        for path in {path for half in store.between(newest, store.newest) for path in half}:
            walk.found.pop(path, None)
            walk.digests[os.path.dirname(path)] = b""
        keeping.commit(store, walk, bounds, 0, is_committed)
        store.set_fact("whole", 1)
        store.set_fact("background", store.fact("background") + 1)


def _walk(
    store: CheckpointStore,
    bounds: Bounds,
    deadline: float,
    watcher: "Watcher | None",
    look: Callable[[Walk], None],
    most_new: float = math.inf,
) -> tuple[Walk, Callable[[str], bool]]:
    """The walk, and a test for files that git has too. git runs only if much is new."""
    with suppress(ManyNewFilesError):
        look(walk := Walk(store, bounds, deadline, watcher))
        return walk, lambda _: False
    repository = find_repository(store.root)
    seconds = deadline - time.monotonic()
    listed = unsaved_work(repository, seconds=seconds) if repository and seconds > 0 else None
    ignored = frozenset(each.path for each in listed or () if each.is_ignored)
    unsaved = {each.path for each in listed or ()}
    look(walk := Walk(store, bounds, deadline, watcher, ignored, most_new))
    return walk, lambda p: listed is not None and not in_git_folder(p) and not lies_in(p, unsaved)


def _find_missed(
    folders: list[str], known: dict[bytes, bytes], bounds: Bounds, missed: list[str]
) -> None:
    """Add to `missed` the folders that are not as the store has them."""
    for folder in folders:
        with suppress(OSError):
            descriptor = os.open(folder, TO_LIST)
            try:
                digest = list_folder(descriptor).digest(os.fstat(descriptor), bounds[:2])
            finally:
                os.close(descriptor)
            held = known.get(os.fsencode(folder), b"")[:DIGEST_SIZE]
            if digest != held and "/objects/" not in folder[-11:]:
                missed.append(folder)
