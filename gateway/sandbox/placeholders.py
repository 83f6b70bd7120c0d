"""Stand-ins for guarded files that do not exist, since a mount needs something to stand on.

Removing one would lift the mount in every sandbox that uses it. So each sandbox holds a shared
lock on its own, and whichever leaves last removes them. A list in guard's state folder lets a
later sandbox clear up after one that was killed.
"""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from guard_gateway.sandbox.excludes import set_excluded
from guard_gateway.sandbox.layout import parents_of

# What a program that reads such a file takes for no settings. Any other name becomes a folder.
_EMPTY = {".json": "{}\n", ".jsonc": "{}\n", ".toml": ""}
_GIT_FILES = ("config", "exclude")

# The text of each placeholder; None for a folder.
Ledger = dict[str, str | None]


def create_empty(path: str, text: str | None = None) -> str | None:
    """Make a file or a folder, whichever the name suggests, and return a file's text."""
    if text is None:
        text = "" if os.path.basename(path) in _GIT_FILES else _EMPTY.get(Path(path).suffix)
    if text is None:
        os.mkdir(path)
    else:
        with open(path, "xb") as file:
            file.write(text.encode())
    return text


@contextmanager
def placeholders(
    reserved: Iterable[str], blanks: Mapping[str, str], state: Path
) -> Iterator[list[str]]:
    """Fills the gaps among the resolved paths. Gives those placeholders that must be read-only."""
    try:
        with ExitStack() as locks:
            with _ledger(state) as made:
                held = {each for path in reserved if (each := _hold(path, blanks, made))}
                for path in held.union(*map(parents_of, held)).intersection(made):
                    descriptor = _open(path)
                    locks.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_SH)
                standing = sorted(held.intersection(made))
            yield standing
    finally:
        with _ledger(state) as made:
            for path in sorted(made, reverse=True):
                if _release(path, made[path]):
                    del made[path]


def _hold(path: str, blanks: Mapping[str, str], made: Ledger) -> str | None:
    """What keeps `path` from being created: itself, or an empty folder in place of its parent."""
    parent = os.path.dirname(path)
    # git does not see an empty folder, and a host finds no settings in one to ask about.
    is_bare = not os.path.lexists(parent) or (parent in made and not os.listdir(parent))
    if is_bare and os.path.basename(path) not in _GIT_FILES:
        path = parent
    try:
        for each in reversed((path, *parents_of(path))):
            if not os.path.lexists(each):
                made[each] = create_empty(each, blanks.get(each))
    except OSError:
        # What this user cannot create, the command cannot either.
        nearest = next(filter(os.path.lexists, parents_of(path)))
        if os.path.isdir(nearest) and os.access(nearest, os.W_OK):
            raise
        return None
    return path


def _release(path: str, text: str | None) -> bool:
    """Remove a placeholder, unless the user has filled it. False if a sandbox still needs it."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = _open(path)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if text is None:
            os.rmdir(path)
        elif os.path.realpath(path) == path and os.read(descriptor, 1 << 16) == text.encode():
            os.unlink(path)
    return True


def _open(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


@contextmanager
def _ledger(state: Path) -> Iterator[Ledger]:
    """The placeholders that exist, to be changed in place. One process has it at a time."""
    with open(state / "placeholders.json", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        listed: Ledger = {}
        with suppress(ValueError, TypeError):
            listed = dict(json.load(file))
        # The exclude file may itself be a placeholder, which only goes if it is empty.
        set_excluded(listed, ())
        made = {
            path: text
            for path, text in listed.items()
            if os.path.exists(path) and not os.path.islink(path)
        }
        try:
            yield made
        finally:
            set_excluded(made, [*filter(os.path.isfile, made)])
            file.truncate(0)
            json.dump(made, file)
