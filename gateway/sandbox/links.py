"""Puts back the guarded names that no mount can hold, if a sandboxed command changed them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def restored(paths: Iterable[str], warn: Callable[[str], None]) -> Iterator[None]:
    """Each of `paths` that is a link, or absent, is so again afterwards. Nothing is deleted."""
    before = {p: _target(p) for p in paths if os.path.islink(p) or not os.path.lexists(p)}
    try:
        yield
    finally:
        for path, target in before.items():
            is_same = _target(path) == target if target else not os.path.lexists(path)
            if is_same:
                continue
            try:
                warn(f"{path} changed while the sandbox ran. {_put_back(path, target)}")
            except OSError as error:
                warn(f"{path} changed and could not be put back ({error.strerror}). Check it.")


def set_aside(path: str) -> str:
    """Move `path` to a new name beside it, and return that."""
    aside = f"{path}.sandboxed-{os.urandom(4).hex()}"
    os.rename(path, aside)
    return aside


def _target(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def _put_back(path: str, target: str | None) -> str:
    report = "It is as it was again."
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        return "So did its folder. Check both."
    if os.path.lexists(path):
        report += f" What stood there is now {set_aside(path)}."
    if target:
        os.symlink(target, path)
    return report
