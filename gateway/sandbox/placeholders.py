"""Stand-ins for guarded files that do not exist, since a mount needs something to stand on.

Removing one would lift the mount in every sandbox that uses it. So each sandbox holds a shared
lock on its own, and whichever leaves last removes them. A list in guard's state folder lets a
later sandbox clear up after one that was killed.
"""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from guard_gateway.sandbox.layout import parents_of

# What a program that reads such a file takes for no settings. Any other name becomes a folder.
_EMPTY = {".json": b"{}\n", ".toml": b""}
_GIT_FILES = ("config", "exclude")


def create_empty(path: str) -> None:
    """Make a file or a folder, whichever the name suggests. Its parent must exist."""
    if (content := _content_for(path)) is None:
        os.mkdir(path)
    else:
        with open(path, "xb") as file:
            file.write(content)


@contextmanager
def placeholders(reserved: Iterable[str], state: Path) -> Iterator[list[str]]:
    """Fills the gaps among the resolved paths. Gives those placeholders that must be read-only."""
    try:
        with ExitStack() as locks:
            with _ledger(state) as made:
                held = {each for path in reserved if (each := _hold(path, made))}
                for path in made & held.union(*map(parents_of, held)):
                    descriptor = _open(path)
                    locks.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_SH)
                standing = sorted(held & made)
            yield standing
    finally:
        with _ledger(state) as made:
            made -= {path for path in sorted(made, reverse=True) if _release(path)}


def _hold(path: str, made: set[str]) -> str | None:
    """What keeps `path` from being created: itself, or an empty folder in place of its parent."""
    parent = os.path.dirname(path)
    # git does not see an empty folder, and a host finds no settings in one to ask about.
    is_bare = not os.path.lexists(parent) or _is_stand_in(parent, made)
    if is_bare and os.path.basename(path) not in _GIT_FILES:
        path = parent
    try:
        for each in reversed((path, *parents_of(path))):
            if not os.path.lexists(each):
                create_empty(each)
                made.add(each)
    except NotADirectoryError:
        return next(filter(os.path.lexists, parents_of(path)))
    except OSError:
        # What this user cannot create, the command cannot either.
        if os.access(next(filter(os.path.lexists, parents_of(path))), os.W_OK):
            raise
        return None
    return path


def _is_stand_in(folder: str, made: set[str]) -> bool:
    return folder in made and os.path.isdir(folder) and not os.listdir(folder)


def _release(path: str) -> bool:
    """Remove a placeholder, unless the user has filled it. False if a sandbox still needs it."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = _open(path)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if os.path.isdir(path):
            os.rmdir(path)
        elif os.path.realpath(path) == path and os.read(descriptor, 16) == _content_for(path):
            os.unlink(path)
    return True


def _content_for(path: str) -> bytes | None:
    return b"" if os.path.basename(path) in _GIT_FILES else _EMPTY.get(os.path.splitext(path)[1])


def _open(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


@contextmanager
def _ledger(state: Path) -> Iterator[set[str]]:
    """The placeholders that exist, to be changed in place. One process has it at a time."""
    with open(state / "placeholders.json", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        made: set[str] = set()
        with suppress(ValueError, TypeError):
            made = set(filter(os.path.lexists, json.load(file)))
        try:
            yield made
        finally:
            file.truncate(0)
            json.dump(sorted(made), file)
