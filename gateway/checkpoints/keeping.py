"""Writes what a walk found as one checkpoint, with as much content as time and room allow."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress

from guard_gateway.checkpoints import retention, states
from guard_gateway.checkpoints.descriptors import NO_LINK, open_folder
from guard_gateway.checkpoints.listings import is_recent
from guard_gateway.checkpoints.states import WAITING, PathState, is_object, same, state_of
from guard_gateway.checkpoints.store import PIECE, CheckpointStore
from guard_gateway.checkpoints.walk import Bounds, Walk

# Files that git has committed leave room for those that it has not.
_SHARE_OF_COMMITTED = 0.7
_ROW_SIZE = 300
_BATCH = 2000


def commit(
    store: CheckpointStore,
    walk: Walk,
    bounds: Bounds,
    deadline: float,
    is_committed: Callable[[str], bool] = lambda _: False,
) -> None:
    """Make `walk` the newest checkpoint, whole or not at all."""
    if not walk.found and not walk.digests:
        return
    found, digests = dict(walk.found), dict(walk.digests)
    unread = [
        (WAITING[1 if is_object(path) else 2 * is_committed(path)], path, new)
        for path, (_, new) in found.items()
        if new and new.gap in WAITING
    ]
    retention.make_room(store, bounds, sum(new.size for gap, _, new in unread if gap != WAITING[1]))
    number = store.newest + 1
    with store.transaction(), closing(_Reader(store, bounds, walk.is_watched)) as reader:
        for gap, path, waiting in sorted(unread):
            old, new = found[path][0], waiting._replace(gap=gap)
            if time.monotonic() < deadline:
                new = reader.keep(path, new, deadline, as_it_is=True)
            elif old and old.stamp == new.stamp and not old.gap:
                new = old
            found[path] = old, new
            if new.racy or new.gap in (states.CHANGING, states.BUDGET):
                digests[path.rpartition("/")[0]] = b""
        _write(store, found, number)
        store.set_listings(digests)


def fill(store: CheckpointStore, bounds: Bounds, deadline: float, *reasons: str) -> bool:
    """Read files that earlier checkpoints had no time for. True if none is left.

    A file whose stamp is still the same has not changed, so those checkpoints gain it too.
    """
    while waiting := store.gaps(*reasons, limit=_BATCH):
        if time.monotonic() >= deadline:
            return False
        with store.transaction(), closing(_Reader(store, bounds)) as reader:
            for path, state in waiting.items():
                if time.monotonic() >= deadline:
                    break
                store.amend(path, reader.keep(path, state, deadline, as_it_is=False))
    return True


def _write(
    store: CheckpointStore, found: dict[str, tuple[PathState | None, PathState | None]], number: int
) -> None:
    changed, lost_objects = [], False
    for path, (old, new) in found.items():
        if old and new and _is_unchanged(old, new):
            store.amend(path, new)
            continue
        changed.append((path, new))
        if old and old.is_folder and not (new and new.is_folder and (old.gap or not new.gap)):
            store.end_under(path, number)
            lost_objects = True
        lost_objects |= bool(old and old.pooled)
    if changed:
        store.put(changed, number)
        store.set_fact("newest", number)
    if lost_objects:
        retention.measure_pool(store)


def _is_unchanged(old: PathState, new: PathState) -> bool:
    if old.gap == new.gap == states.CACHE:
        return True
    # Content that is held never gives way to a gap.
    return same(old, new) and (bool(old.gap) or not new.gap)


class _Reader:
    """Copies files into the store, within its budget."""

    def __init__(self, store: CheckpointStore, bounds: Bounds, in_server: bool = False) -> None:
        self._store, self._bounds = store, bounds
        self._size: int | None = None
        self._folder: tuple[str, int] | None = None
        # The server has none of a project's files open.
        self._own: dict[tuple[int, int], int] | None = {} if in_server else None

    def close(self) -> None:
        if self._folder:
            os.close(self._folder[1])
        self._folder = None

    def keep(self, path: str, seen: PathState, deadline: float, *, as_it_is: bool) -> PathState:
        """`seen` with its content, or a gap. If the file has changed, `as_it_is` takes it so."""
        try:
            parent, name = self._parent(path)
            if is_object(path) and (pooled := self._link(parent, name, path, seen)):
                return pooled
            for _ in range(3 if as_it_is else 1):
                status = os.stat(name, dir_fd=parent, follow_symlinks=False)
                state = state_of(path, status, seen.gap)
                is_alike = state.is_file and state.size <= max(seen.size, self._bounds.file_size)
                if not is_alike or not (as_it_is or state.stamp == seen.stamp):
                    break
                if kept := self._copy(parent, name, path, status, state, deadline):
                    return kept
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            return seen._replace(gap=states.UNREADABLE)
        return seen._replace(gap=states.CHANGING)

    def _copy(
        self,
        parent: int,
        name: str,
        path: str,
        status: os.stat_result,
        state: PathState,
        deadline: float,
    ) -> PathState | None:
        self._size = self._store.size() if self._size is None else self._size
        share = _SHARE_OF_COMMITTED if state.gap == WAITING[2] else 1 + self._bounds.for_undo
        if self._size + state.size > self._bounds.store_size * share:
            return state._replace(gap=states.BUDGET)
        # Closing a file drops the locks that this process has on it, which can ruin a database.
        shared = self._own_descriptors().get((status.st_dev, status.st_ino))
        descriptor = shared or os.open(name, os.O_RDONLY | NO_LINK, dir_fd=parent)
        hashes: list[tuple[bytes, int]] = []
        try:
            racy = is_recent(status.st_ctime_ns)
            for offset in range(0, state.size, PIECE):
                if offset > self._bounds.file_size and time.monotonic() > deadline:
                    self._drop(hashes)
                    return state
                name_of_piece, cost = self._store.add_piece(os.pread(descriptor, PIECE, offset))
                hashes.append((name_of_piece, cost))
            if state_of(path, os.fstat(descriptor)).stamp != state.stamp:
                self._drop(hashes)
                return None
        finally:
            if not shared:
                os.close(descriptor)
        self._size += _ROW_SIZE + sum(cost for _, cost in hashes)
        content = b"".join(each for each, _ in hashes)
        return state._replace(content=content, gap="", racy=racy and not is_object(path))

    def _drop(self, hashes: list[tuple[bytes, int]]) -> None:
        added = ((name,) for name, cost in hashes if cost)
        self._store.db.executemany("DELETE FROM pieces WHERE hash = ?", added)

    def _link(self, parent: int, name: str, path: str, seen: PathState) -> PathState | None:
        """None where no link can be made, as across file systems."""
        # While the pool has a link to a file, no other file can get its inode.
        pooled = f"{seen.inode:x}"
        target = f"{self._store.pool}/{pooled}"
        with suppress(OSError):
            if not os.path.isdir(self._store.pool):
                os.mkdir(self._store.pool, 0o700)
            status = os.stat(name, dir_fd=parent, follow_symlinks=False)
            if state_of(path, status).stamp != seen.stamp:
                return None
            with suppress(FileExistsError):
                os.link(name, target, src_dir_fd=parent, follow_symlinks=False)
            if os.path.samestat(os.lstat(target), status):
                return seen._replace(content=pooled.encode(), gap="", pooled=True)
        return None

    def _parent(self, path: str) -> tuple[int, str]:
        folder, _, name = path.rpartition("/")
        if not self._folder or self._folder[0] != folder:
            self.close()
            self._folder = folder, open_folder(folder)
        return self._folder[1], name

    def _own_descriptors(self) -> dict[tuple[int, int], int]:
        """The files that this process has open, as a program that uses the library may."""
        if self._own is None:
            self._own = {}
            for number in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ():
                with suppress(OSError):
                    status = os.fstat(int(number))
                    # Fails for all but files that are open for reading.
                    os.pread(int(number), 0, 0)
                    self._own[status.st_dev, status.st_ino] = int(number)
        return self._own
