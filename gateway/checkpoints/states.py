"""What a checkpoint knows of one path."""

import os
import stat
from typing import NamedTuple

from guard_gateway.text.patterns import lazy_pattern

# Why a path's content is not held. The waiting ones are read later, in this order.
WAITING = ("waiting-0", "waiting-1", "waiting-2")
LARGE, BUDGET, UNREADABLE, CHANGING = "large", "budget", "unreadable", "changing"
CACHE, BULKY, SPECIAL, CREDENTIAL = "cache", "bulky", "special", "credential"

# The name under which an undo writes a file before it renames it. Checkpoints leave it out.
TEMPORARY = ".guard-undo.tmp"

GAP_REASONS = {
    **dict.fromkeys(WAITING, "it had not been read yet"),
    LARGE: "it is larger than `checkpoints.max_file_mb`",
    BUDGET: "the store had reached `checkpoints.max_store_mb`",
    UNREADABLE: "it could not be read",
    CHANGING: "it changed while it was being read",
    CACHE: "caches are not kept",
    BULKY: "the folder has over 1,000 files or 50 MB that git does not track",
    SPECIAL: "it is a pipe, socket or device",
    CREDENTIAL: "credentials outside the project are not kept",
}

# git never changes these files once they have their names.
_OBJECT = lazy_pattern(
    r"\.git/(?:modules/.+/)?"
    r"(?:objects/(?:[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[^/]+)|lfs/objects/../../[0-9a-f]{64})$"
)
_SQLITE_INTEGER = (1 << 63) - 1


class PathState(NamedTuple):
    """A file, link or folder. Where a path does not exist, its state is None.

    Attributes:
        content: The hashes of a file's pieces, a link's target, or a name in the pool.
        gap: Why the content is not held. For a folder, nothing under it is.
        pooled: The file is one of git's objects, held as a hard link.
        racy: It was read so soon after a change that another could leave its times the same.
    """

    mode: int
    size: int = 0
    mtime: int = 0
    ctime: int = 0
    inode: int = 0
    content: bytes = b""
    gap: str = ""
    pooled: bool = False
    racy: bool = False

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def stamp(self) -> tuple[int, ...]:
        """Differs whenever the file has been written, even if its size and time were put back."""
        return self[:5]


def state_of(path: str, status: os.stat_result, gap: str = "") -> PathState:
    """What `status` tells, without the content."""
    if stat.S_ISDIR(status.st_mode) and not gap:
        return PathState(status.st_mode)
    inode = status.st_ino & _SQLITE_INTEGER
    if is_object(path):
        # Linking to an object changes its ctime, and git touches those that it uses again.
        return PathState(status.st_mode, status.st_size, 0, 0, inode, gap=gap)
    mtime, ctime = status.st_mtime_ns & _SQLITE_INTEGER, status.st_ctime_ns & _SQLITE_INTEGER
    return PathState(status.st_mode, status.st_size, mtime, ctime, inode, gap=gap)


def same(one: PathState | None, other: PathState | None) -> bool:
    """Whether two states are known to be alike in kind, mode and content."""
    if one is None or other is None:
        return one is other
    if one.gap or other.gap:
        return one.stamp == other.stamp
    return one.mode == other.mode and one.content == other.content


def is_object(path: str) -> bool:
    return ".git/" in path and _OBJECT.search(path) is not None


def in_git_folder(path: str) -> bool:
    return "/.git/" in path


def ancestors(path: str) -> list[str]:
    """The folders that hold `path`, innermost first, without `/`."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def lies_in(path: str, places: "set[str] | frozenset[str]") -> bool:
    """Whether `path` is one of `places`, or lies under one."""
    return path in places or not places.isdisjoint(ancestors(path))
