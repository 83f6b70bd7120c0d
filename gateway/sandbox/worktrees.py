"""Gives `git worktree add ../x` its folder, though the folder around the project is read-only."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from guard_gateway.sandbox.interior import Interior
from guard_gateway.sandbox.layout import Layers, Reach, parents_of, reach_at
from guard_gateway.workspace.folders import is_within

_MOST = 32
# Programs outside would take code from a new folder of such a name, unasked.
_SEARCHED = frozenset(
    {"bin", "sbin", "lib", "lib64", "library", "node_modules", "site-packages", "go", "perl5"}
)
_SYSTEM = ("/etc", "/usr", "/boot", "/lib", "/var/spool", "/var/lib")


def why_not_for_worktree(
    path: str, checkouts: Sequence[str], home: str, env: Mapping[str, str]
) -> str | None:
    """None if `path` is a new folder beside a checkout, where nothing outside would look."""
    if os.path.lexists(path):
        return "it exists already"
    nearest = next(filter(os.path.lexists, parents_of(path)), "/")
    if os.path.realpath(path) != path or not path.isprintable():
        return "it is not a plain path"
    beside = {os.path.dirname(root) for root in checkouts}
    is_for_them = "worktree" in os.path.basename(nearest) and os.path.dirname(nearest) in beside
    if nearest not in beside and not is_for_them:
        return "it is not beside the project"
    in_home = is_within(path, home)
    names = path[len(home if in_home else nearest) :].lower().split(os.sep)
    is_system = nearest == "/" or (not in_home and any(is_within(path, x) for x in _SYSTEM))
    on_path = any(is_within(os.path.realpath(each), path) for each in os.get_exec_path(env))
    if is_system or on_path or any(name[:1] == "." or name in _SEARCHED for name in names):
        return "programs outside the sandbox may look for code or settings there"
    return None


class NewWorktrees:
    """Makes such folders, and opens them in the running sandbox."""

    def __init__(
        self,
        interior: Interior,
        layers: Layers,
        checkouts: Sequence[str],
        home: str,
        env: Mapping[str, str],
    ) -> None:
        self._interior, self._layers = interior, layers
        self._checkouts, self._home, self._env = [*checkouts], home, env
        self._made: list[str] = []
        self._lock = threading.Lock()

    def open(self, path: str) -> str:
        """What to tell the caller, if it cannot be done."""
        with self._lock:
            why = why_not_for_worktree(path, self._checkouts, self._home, self._env)
            if len(self._made) >= _MOST:
                why = "too many have been made in this run"
            elif not why and reach_at(self._layers, path) is not Reach.READ:
                why = "it is hidden"
            if not why:
                try:
                    new = [each for each in (path, *parents_of(path)) if not os.path.lexists(each)]
                    self._made += reversed(new)
                    os.makedirs(path)
                    self._interior.mount(path, Reach.WRITE)
                    self._checkouts.append(path)
                    return ""
                except OSError as error:
                    why = error.strerror
        return f"guard: the sandbox cannot open {path!a}: {why}. Use a new folder such as ../x.\n"

    def close(self) -> None:
        """Remove those that were left empty."""
        for folder in reversed(self._made):
            with suppress(OSError):
                os.rmdir(folder)
