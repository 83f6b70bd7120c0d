"""SQLite databases, whose files must be restored together and only while they are closed."""

import os
from collections.abc import Sequence
from contextlib import suppress

from guard_gateway.checkpoints.descriptors import NO_LINK
from guard_gateway.checkpoints.states import PathState
from guard_gateway.checkpoints.store import CheckpointStore

HEADER = b"SQLite format 3\0"

_ENDINGS = ("-wal", "-journal", "-shm")


def main_file(path: str) -> str:
    return path.rpartition("-")[0] if path.endswith(_ENDINGS) else path


def files_of(main: str) -> tuple[str, ...]:
    """The database, its logs, and last its shared memory, which SQLite makes again."""
    return (main, *(main + ending for ending in _ENDINGS))


def may_be_one(state: PathState | None) -> bool:
    return bool(state and state.is_file and state.size % 512 == 0)


def is_one(store: CheckpointStore, state: PathState | None) -> bool:
    if state is None or state.gap or not may_be_one(state):
        return False
    return next(store.pieces(state), b"").startswith(HEADER)


def is_open(paths: Sequence[str]) -> bool:
    """Whether another program has one of these files open, as far as the system tells."""
    # A program that still has a deleted database open would write to the log beside the new one.
    wanted = {*paths, *(f"{path} (deleted)" for path in paths)}
    for process in os.listdir("/proc") if os.path.isdir("/proc/self/fd") else ():
        with suppress(OSError):
            for number in os.listdir(f"/proc/{process}/fd") if process.isdigit() else ():
                with suppress(OSError):
                    if os.readlink(f"/proc/{process}/fd/{number}") in wanted:
                        return True
    return any(map(_is_locked, paths))


def _is_locked(path: str) -> bool:
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDWR | NO_LINK)
    except OSError:
        return False
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return False
