"""Finds what differs between the disk and the newest checkpoint. It reads no file's content."""

import errno
import math
import os
import stat
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from guard_gateway.checkpoints import states
from guard_gateway.checkpoints.descriptors import TO_LIST, parent_of, status_in
from guard_gateway.checkpoints.listings import (
    DIGEST_SIZE,
    FolderEntries,
    digest_of,
    is_local,
    is_recent,
    list_again,
    list_folder,
)
from guard_gateway.checkpoints.states import PathState, in_git_folder, state_of
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace import build_output
from guard_gateway.workspace.git.status import is_tracked

if TYPE_CHECKING:
    from guard_gateway.checkpoints.watcher import Watcher

MOST_FILES = 150_000
BULKY_FILES, BULKY_BYTES = 1000, 50 << 20

_DEEPEST = 200
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_TRIED_AGAIN = (*states.WAITING[:2], states.BUDGET, states.UNREADABLE, states.CHANGING)
_OF_LOOSE_OBJECTS = lazy_pattern(r"\.git/(?:modules/.+/)?objects/[0-9a-f]{2}$")
_is_cache_name = lru_cache(maxsize=4096)(build_output.is_cache)
_MAPPED = (".db", ".sqlite", ".sqlite3", ".mdb", "-wal")


class UnfinishedWalkError(Exception):
    """The time ran out."""


class TooManyFilesError(Exception):
    """There are more files than a checkpoint takes."""


class ManyNewFilesError(Exception):
    """So much is new that git should be asked which folders it ignores."""


class Bounds(NamedTuple):
    """What checkpoints may take. Sizes are in bytes.

    Attributes:
        left_out: guard's own folders.
        is_project: False for the home and the like, of which only named paths are kept.
        for_undo: No old call is dropped, and the store may grow to twice its size instead.
        is_secret: Whether a path is a credential, or one that the user keeps from agents.
    """

    file_size: int
    store_size: int
    free_space: int
    keep_seconds: float
    left_out: frozenset[str] = frozenset()
    is_project: bool = True
    for_undo: bool = False
    is_secret: Callable[[str], bool] = lambda _: False


class Walk:
    """One look at some paths.

    Attributes:
        found: The old and new state of each path that may have changed.
        digests: The listings of the folders that changed; empty where one is no longer known.
        ignored: The folders that git ignores, once it has been asked.
        most_new: How many new paths it finds before it gives up.
    """

    def __init__(
        self,
        store: CheckpointStore,
        bounds: Bounds,
        deadline: float,
        watcher: "Watcher | None" = None,
        ignored: frozenset[str] | None = None,
        most_new: float = math.inf,
    ) -> None:
        self.found: dict[str, tuple[PathState | None, PathState | None]] = {}
        self.digests: dict[str, bytes] = {}
        self.is_watched = watcher is not None
        self._store, self._bounds, self._deadline = store, bounds, deadline
        self._watcher, self._ignored, self._most_new = watcher, ignored, most_new
        self._known_digest: Callable[[bytes], bytes | None] = store.listing
        self._skipped: dict[str, PathState] | None = None
        self._limits = bounds.file_size, bounds.store_size
        self._devices: dict[int, bool] = {}
        # The folders above the named paths, which thousands of them may share.
        self._has_gap: dict[str, bool] = {}
        self._is_outside = False
        self._files = self._new_files = self._new_bytes = 0

    def tree(self, path: str) -> None:
        """Look at all that lies under `path`."""
        self._known_digest = self._store.listings().get
        self._look(path, deep=True)

    def touched(self, path: str) -> None:
        """Look at a path that the watcher named, and at new folders under it."""
        self._look(path, deep=False)

    def named(self, path: str, *, in_project: bool) -> None:
        """Look at a path that a call names, even where a walk of the project does not go."""
        is_passed_over = not in_project
        for folder in reversed(states.ancestors(path)):
            if folder not in self._has_gap:
                old = self._store.state(folder)
                self._has_gap[folder] = bool(old and old.gap)
                if folder not in self.found and not (old and old.is_folder and _is_folder(folder)):
                    self._note_ancestor(folder, old)
            is_passed_over |= self._has_gap[folder]
        self._is_outside = not in_project
        self._look(path, deep=True, if_small=is_passed_over)
        self._is_outside = False

    def _note_ancestor(self, folder: str, old: PathState | None) -> None:
        if _is_folder(folder):
            self._note(folder, old, state_of(folder, os.lstat(folder)))
        elif old and old.is_folder:
            self._look(folder, deep=True)

    def _look(self, path: str, *, deep: bool, if_small: bool = False) -> None:
        if time.monotonic() > self._deadline:
            raise UnfinishedWalkError
        if states.lies_in(path, self._bounds.left_out):
            return
        try:
            with parent_of(path) as (parent, name):
                status = status_in(parent, name)
                if status and stat.S_ISDIR(status.st_mode):
                    self._folder(parent, name, path, deep, if_small)
                else:
                    self._file(parent, name, path, self._store.state(path), status)
        except OSError as error:
            if error.errno not in (*_NOT_THERE, errno.EACCES, errno.EPERM, errno.ENAMETOOLONG):
                raise
            unseen = None if error.errno in _NOT_THERE else PathState(0, gap=states.UNREADABLE)
            self._note(path, self._store.state(path), unseen)

    def _folder(
        self, parent: int, name: str, path: str, deep: bool, if_small: bool = False
    ) -> None:
        if path in self._bounds.left_out:
            return
        descriptor = -1
        try:
            gap = self._reason_to_skip(name, path, if_small)
            if not gap:
                descriptor = os.open(name, TO_LIST, dir_fd=parent)
                self._list(descriptor, path, deep)
        except PermissionError:
            gap = states.UNREADABLE
        except OSError as error:
            if error.errno not in _NOT_THERE:
                raise
            # It has just been removed, or replaced by a file.
            self._file(parent, name, path, self._store.state(path), status_in(parent, name))
            return
        finally:
            if descriptor >= 0:
                os.close(descriptor)
        if gap:
            status, old = status_in(parent, name), self._store.state(path)
            self._note(path, old, state_of(path, status, gap) if status else None)
            if self._watcher and old and old.is_folder and not old.gap:
                self._watcher.forget_under(path)
            if self._watcher and status and gap == states.BULKY:
                self._watcher.poll(path, status)

    def _list(self, descriptor: int, path: str, deep: bool) -> None:
        if time.monotonic() > self._deadline:
            raise UnfinishedWalkError
        watcher = self._watcher
        own = os.fstat(descriptor)
        if watcher:
            watcher.add(path, descriptor, own)
        known = self._known_digest(os.fsencode(path)) or b""
        in_git = in_git_folder(path)
        if in_git and _is_settled_objects(path, own):
            if known == (listing := digest_of(own.st_mode, own.st_ino, own.st_ctime_ns)):
                return
            entries = list_folder(descriptor)
        else:
            entries, listing = self._entries(descriptor, path, own, known)
        if not in_git:
            self._files += len(entries.files)
            if self._files > MOST_FILES:
                raise TooManyFilesError
        if watcher and not in_git:
            for name, status in zip(entries.files, entries.statuses, strict=True):
                if status.st_nlink > 1 or name.endswith(_MAPPED):
                    watcher.poll(f"{path}/{name}", status)
        if listing != known:
            if listing[:DIGEST_SIZE] != known[:DIGEST_SIZE]:
                deep |= self._compare(descriptor, path, own, entries)
            self.digests[path] = listing
        for name in entries.folders:
            inner = f"{path}/{name}"
            if deep or not watcher or not watcher.covers(inner):
                self._folder(descriptor, name, inner, True)

    def _entries(
        self, descriptor: int, path: str, own: os.stat_result, known: bytes
    ) -> tuple[FolderEntries, bytes]:
        """What is in a folder, and its listing."""
        entries = list_again(descriptor, own, known)
        if entries and entries.digest(own, self._limits) == known[:DIGEST_SIZE]:
            return entries, known
        keeps_names = not is_recent(own.st_ctime_ns) and self._tells_by_time(path, own)
        entries = list_folder(descriptor)
        return entries, entries.digest(own, self._limits) + entries.names(own) * keeps_names

    def _tells_by_time(self, path: str, own: os.stat_result) -> bool:
        """Whether a folder's time is sure to change when an entry comes or goes."""
        if own.st_dev not in self._devices:
            # The store works only on a local disk.
            is_with_store = (
                sys.platform != "linux" and os.stat(self._store.home).st_dev == own.st_dev
            )
            self._devices[own.st_dev] = is_with_store or is_local(path)
        return self._devices[own.st_dev]

    def _compare(
        self, descriptor: int, path: str, own: os.stat_result, entries: FolderEntries
    ) -> bool:
        """Note how a folder differs from what is held. True if none of it was."""
        old, held = self._store.state(path), self._store.children(path)
        self._note(path, old, state_of(path, own))
        for name, status in zip(entries.files, entries.statuses, strict=True):
            self._file(descriptor, name, f"{path}/{name}", held.pop(name, None), status)
        for name in held.keys() - entries.folders:
            self._note(f"{path}/{name}", held[name], None)
        return not old or not old.is_folder or bool(old.gap)

    def _file(
        self,
        parent: int,
        name: str,
        path: str,
        old: PathState | None,
        status: os.stat_result | None,
    ) -> None:
        is_passing = name == states.TEMPORARY or (name.endswith(".lock") and in_git_folder(path))
        if status is None or is_passing:
            self._note(path, old, None)
            return
        if self._watcher and (status.st_nlink > 1 or name.endswith(_MAPPED)):
            self._watcher.poll(path, status)
        new = state_of(path, status, self._gap_of(path, status))
        if old and old.stamp == new.stamp and not self._is_worth_reading(old, new):
            return
        if new.is_link:
            try:
                new = new._replace(content=os.readlink(os.fsencode(name), dir_fd=parent))
            except OSError:
                new = new._replace(gap=states.CHANGING)
        self.found[path] = old, new
        self.digests.setdefault(path.rpartition("/")[0], b"")
        if old is None:
            self._count(path, new)

    def _gap_of(self, path: str, status: os.stat_result) -> str:
        if stat.S_ISLNK(status.st_mode):
            return ""
        if not stat.S_ISREG(status.st_mode):
            return states.SPECIAL
        if self._is_outside and self._bounds.is_secret(path):
            return states.CREDENTIAL
        is_large = status.st_size > self._bounds.file_size and ".git/" not in path
        return states.LARGE if is_large else states.WAITING[0]

    def _is_worth_reading(self, old: PathState, new: PathState) -> bool:
        if new.gap != states.WAITING[0]:
            return False
        return bool(old.racy) or old.gap in (*_TRIED_AGAIN, states.LARGE)

    def _count(self, path: str, new: PathState) -> None:
        if len(self.found) > self._most_new:
            raise UnfinishedWalkError
        if in_git_folder(path):
            return
        self._new_files += 1
        self._new_bytes += new.size
        if self._ignored is None and (
            self._new_files > BULKY_FILES or self._new_bytes > BULKY_BYTES
        ):
            raise ManyNewFilesError

    def _note(self, path: str, old: PathState | None, new: PathState | None) -> None:
        if old != new:
            self.found[path] = old, new
            self.digests.setdefault(path.rpartition("/")[0], b"")

    def _reason_to_skip(self, name: str, path: str, if_small: bool) -> str:
        if self._skipped is None:
            self._skipped = self._store.gaps(states.CACHE, states.BULKY)
        old = self._skipped.get(path)
        if old and old.stamp == state_of(path, os.lstat(path), old.gap).stamp:
            return old.gap
        if path.count("/") > _DEEPEST:
            return states.UNREADABLE
        if path == self._store.root or in_git_folder(path):
            return states.BULKY if if_small and is_bulky(path) else ""
        if self._is_outside and self._bounds.is_secret(path):
            return states.CREDENTIAL
        if is_cache_folder(name, path):
            return states.CACHE
        may_be_bulky = old or if_small
        if self._ignored is not None and not may_be_bulky:
            may_be_bulky = path in self._ignored or (
                name in build_output.OUTPUT and not is_tracked(path)
            )
        return states.BULKY if may_be_bulky and is_bulky(path) else ""


def is_cache_folder(name: str, path: str) -> bool:
    # There can be thousands of the first, and each search of git's index takes time.
    return name == "__pycache__" or (_is_cache_name(name) and not is_tracked(path))


def is_bulky(path: str) -> bool:
    """Whether a folder holds too much to be kept without git tracking it."""
    count = size = 0
    pending = [path]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    count += 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        size += entry.stat(follow_symlinks=False).st_size
                    if count > BULKY_FILES or size > BULKY_BYTES:
                        return True
        except OSError:
            continue
    return False


def _is_settled_objects(path: str, own: os.stat_result) -> bool:
    """Loose objects never change, so the folder's own time tells whether any came or went."""
    is_of_objects = path[-3:-2] == "/" and _OF_LOOSE_OBJECTS.search(path)
    return bool(is_of_objects) and not is_recent(own.st_ctime_ns)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
