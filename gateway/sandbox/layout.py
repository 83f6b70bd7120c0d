"""What a sandboxed command may do at each path, and the mounts that make it so."""

import os
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from guard_gateway.workspace.folders import is_within


class Reach(Enum):
    WRITE = "write"
    READ = "read"
    NONE = "none"


Layers = Mapping[str, Reach]


class Layout(NamedTuple):
    """Absolute paths. Only `areas` and `needed` are resolved.

    Attributes:
        areas: The innermost area that holds a path decides, unless one of the rest covers it.
        needed: Those areas that stay writable even inside a protected folder.
        protected: Read-only, where they exist.
        reserved: Read-only, and held by a placeholder where they do not exist.
        absent: Must not appear, and yet can have no placeholder.
        hidden: Out of reach, and they stay where they are.
        masked: Out of reach, though the folders around them may be moved.
        readable: Read-only, though a hidden folder holds them.
    """

    areas: Layers
    needed: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    reserved: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    masked: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()


def parents_of(path: str) -> Iterator[str]:
    """The folders that hold `path`, innermost first."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def reach_at(layers: Layers, path: str) -> Reach:
    """What the innermost layer that holds the resolved `path` gives."""
    return next((layers[at] for at in (path, *parents_of(path)) if at in layers), Reach.READ)


def layers_of(layout: Layout, placeholders: Iterable[str] = ()) -> Layers:
    """One mount for each path, outermost first."""
    protected = _existing((*layout.protected, *layout.reserved, *placeholders))
    hidden, masked = _existing(layout.hidden), _existing(layout.masked)
    layers = {
        path: reach
        for path, reach in layout.areas.items()
        if reach is Reach.NONE or not _is_under(path, (*hidden, *masked))
        if reach is not Reach.WRITE or path in layout.needed or not _is_under(path, protected)
    }
    fixed = [path for path, reach in layers.items() if reach is Reach.READ] + protected + hidden
    for path in protected:
        if reach_at(layers, path) is Reach.WRITE:
            layers[path] = Reach.READ
    for path in sorted({*hidden, *masked}):
        if reach_at(layers, path) is not Reach.NONE:
            layers[path] = Reach.NONE
    layers |= dict.fromkeys(_existing(layout.readable), Reach.READ)
    # A folder that holds a mount can be renamed, and another put in its place. A mount cannot.
    for folder in {folder for path in fixed for folder in parents_of(path)}:
        if reach_at(layers, folder) is Reach.WRITE:
            layers[folder] = Reach.WRITE
    return dict(sorted(layers.items()))


def unmountable(layout: Layout, layers: Layers) -> list[str]:
    """The guarded names that no mount can hold: links, and those that must stay absent."""
    guarded = (*layout.protected, *layout.reserved, *layout.hidden)
    names = {name for path in guarded for name in (path, *parents_of(path))}
    loose = {*filter(os.path.islink, names), *layout.absent}
    located = ((os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in loose)
    return sorted(
        {os.path.join(at, name) for at, name in located if reach_at(layers, at) is Reach.WRITE}
    )


def _is_under(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def _existing(paths: Iterable[str]) -> list[str]:
    resolved = {os.path.realpath(path) for path in paths if os.path.exists(path)}
    return sorted(filter(_is_reachable, resolved))


def _is_reachable(path: str) -> bool:
    """In the sandbox root has no privileges, so it cannot enter others' private folders."""
    if os.geteuid():
        return True
    try:
        folders = list(map(os.stat, parents_of(path)))
    except OSError:
        return False
    return all(
        each.st_uid == 0 or each.st_mode & (0o010 if each.st_gid == os.getegid() else 0o001)
        for each in folders
    )
