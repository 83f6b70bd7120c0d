"""Faults in guard itself that leave a host unprotected, however well its hook is installed."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.contract import Problem
from guard_gateway.store import notes
from guard_gateway.store.database import Store

# About what a few dozen calls write.
_ROOM = 256 << 10


def damaged_clients(paths: Iterable[str]) -> Iterator[Problem]:
    """A client that is empty or cut short exits with 0, which hosts take for "no objection"."""
    for path in dict.fromkeys(paths):
        try:
            source = Path(path).read_bytes()
            compile(source, path, "exec")
        except (OSError, SyntaxError, ValueError):
            source = b""
        if not source.rstrip().endswith(b"._exit(code)"):
            what = f"{path} is missing, empty or damaged, so no call is judged."
            yield Problem(what, "Install guard again, then run `guard setup`.")


def unwritable_record(folders: Folders) -> Problem | None:
    """Found by writing, since a full disk can still be read."""
    if folders.are_hidden or not folders.state.is_dir():
        return None
    try:
        with tempfile.TemporaryFile(dir=folders.state, buffering=0) as trial:
            for _ in range(2):  # A write that only partly fits reports no error.
                trial.write(os.urandom(_ROOM // 2))
            os.fsync(trial.fileno())
        if folders.database.exists():
            with closing(Store(folders.database)) as store:
                notes.put(store, "checkup", "", "", 0)
    except OSError as error:
        what = f"Nothing can be written to {folders.state} ({error.strerror})"
    except StoreError:
        what = f"The record {folders.database} cannot be written"
    else:
        return None
    fix = "Make room on that disk, and check that you may write there and that nothing locks it."
    return Problem(f"{what}, so every call asks and none is recorded.", fix)
