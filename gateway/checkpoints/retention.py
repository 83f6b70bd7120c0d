"""Keeps a store within its age and size, dropping the oldest calls first."""

import os
import time
from contextlib import suppress
from pathlib import Path

from guard_gateway.checkpoints.store import ALIVE, CheckpointStore, hashes_in
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import StoreError

_HOUR = 3600
# A project that is still there keeps its last checkpoints this many times as long.
_IDLE_FACTOR = 4


def make_room(store: CheckpointStore, bounds: Bounds, wanted: int) -> None:
    """Drop old calls until `wanted` more bytes fit. One large change does not take them all."""
    wanted = min(wanted, bounds.store_size // 4)
    if bounds.for_undo or store.size() + wanted <= bounds.store_size:
        return
    # Some more than is needed, since each sweep reads every version.
    goal = min(bounds.store_size - wanted, bounds.store_size * 0.8)
    while (excess := store.size() - goal) > 0:
        floor, limit = 0, _last_droppable(store)
        ended = f"SELECT died, size FROM versions WHERE died < {ALIVE} AND died <= ? ORDER BY died"
        for floor, size in store.db.execute(ended, (limit,)).fetchall():  # noqa: B007
            excess -= size
            if excess <= 0:
                break
        if not floor:
            return
        _drop_before(store, floor)


def expire(store: CheckpointStore, bounds: Bounds) -> None:
    """Drop the calls that are too old. It looks once an hour."""
    now = time.time()
    if bounds.for_undo or 0 <= now - store.fact("expired") < min(_HOUR, bounds.keep_seconds):
        return
    store.set_fact("expired", now)
    cutoff, limit = now - bounds.keep_seconds, _last_droppable(store)
    kept = store.db.execute("SELECT min(before) FROM calls WHERE at >= ?", (cutoff,)).fetchone()[0]
    store.db.execute("DELETE FROM calls WHERE at < ? AND before = after", (cutoff,))
    _drop_before(store, limit if kept is None else min(kept, limit))
    _expire_others(store.home, bounds)


def measure_pool(store: CheckpointStore) -> None:
    """Note the size of the objects that only the pool still has."""
    ended = f"SELECT DISTINCT content, size FROM versions WHERE died < {ALIVE} AND pooled"
    total = 0
    for name, size in store.db.execute(ended).fetchall():
        with suppress(OSError):
            total += size * (os.lstat(f"{store.pool}/{name.decode()}").st_nlink == 1)
    store.set_fact("pool", total)


def _last_droppable(store: CheckpointStore) -> int:
    """The last call that changed something stays, and so do those that may still be running."""
    changed = "SELECT before FROM calls WHERE after > before ORDER BY number DESC LIMIT 1"
    running = "SELECT before FROM calls WHERE ending = '' AND at > ?"
    rows = [*store.db.execute(changed), *store.db.execute(running, (time.time() - _HOUR,))]
    return min([store.newest, *(int(row[0]) for row in rows)])


def _drop_before(store: CheckpointStore, floor: int) -> None:
    """Keep only what the checkpoints from `floor` on need."""
    db, ended = store.db, f"died < {ALIVE} AND died <= ?"
    is_file = "mode & 61440 = 32768"
    with store.transaction():
        db.execute("DELETE FROM calls WHERE before < ?", (floor,))
        query = f"SELECT content, pooled FROM versions WHERE {ended} AND {is_file}"
        pieces: set[bytes] = set()
        objects: set[bytes] = set()
        for content, pooled in db.execute(query, (floor,)):
            (objects if pooled else pieces).update((content,) if pooled else hashes_in(content))
        db.execute(f"DELETE FROM versions WHERE {ended}", (floor,))
        if not pieces and not objects:
            return
        for content, pooled in db.execute(f"SELECT content, pooled FROM versions WHERE {is_file}"):
            (objects if pooled else pieces).difference_update(
                (content,) if pooled else hashes_in(content)
            )
        db.executemany("DELETE FROM pieces WHERE hash = ?", ((each,) for each in pieces))
        measure_pool(store)
    for name in objects:
        with suppress(FileNotFoundError):
            os.unlink(f"{store.pool}/{name.decode()}")
    db.executescript("PRAGMA incremental_vacuum")


def _expire_others(own: Path, bounds: Bounds) -> None:
    for home in own.parent.iterdir():
        with suppress(OSError, StoreError):
            if home.suffix == ".removed":
                import shutil

                shutil.rmtree(home, ignore_errors=True)
                continue
            idle = time.time() - max(each.stat().st_mtime for each in (home, *home.glob("store.*")))
            if home == own or idle < bounds.keep_seconds:
                continue
            other = CheckpointStore(home)
            if idle > _IDLE_FACTOR * bounds.keep_seconds or not os.path.isdir(other.root):
                with other.locked(0):
                    other.remove()
