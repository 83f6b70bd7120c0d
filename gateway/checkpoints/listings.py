"""What the store keeps of a folder to tell quickly that nothing in it has changed.

A listing is a digest of the folder's entries. The folder's own stamp and the entries' names may
follow it: while the stamp is the same so are the names, and the folder need not be read again.
"""

import marshal
import os
import struct
import sys
import time
from contextlib import suppress
from hashlib import blake2b
from operator import attrgetter
from typing import NamedTuple

DIGEST_SIZE = 12

# On any other, such as NFS, FUSE or WSL's Windows drives, files change without a sign.
_LOCAL = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay"}
)
_STAMP = struct.Struct("<QQq")
_NAMES_AT = DIGEST_SIZE + _STAMP.size
_ENCODING = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_stamp_of_file = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


class FolderEntries(NamedTuple):
    """The names of a folder's files, their status in the same order, and its folders' names."""

    files: list[str]
    statuses: list[os.stat_result]
    folders: list[str]

    def digest(self, own: os.stat_result, limits: tuple[int, int]) -> bytes:
        # The hash of numbers is the same in every process, and much quicker than writing them out.
        stamps = hash(tuple(map(_stamp_of_file, self.statuses)))
        return digest_of(own.st_mode, "/".join(self.files), stamps, self.folders, limits)

    def names(self, own: os.stat_result) -> bytes:
        """What follows the digest. `own` must be from before the folder was read."""
        names = f"{'/'.join(self.files)}\0{'/'.join(self.folders)}"
        return _stamp_of_folder(own) + os.fsencode(names)


def list_folder(descriptor: int) -> FolderEntries:
    found = FolderEntries([], [], [])
    with os.scandir(descriptor) as entries:
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    found.folders.append(entry.name)
                else:
                    found.statuses.append(entry.stat(follow_symlinks=False))
                    found.files.append(entry.name)
            except FileNotFoundError:
                continue
    return found


def list_again(descriptor: int, own: os.stat_result, known: bytes) -> FolderEntries | None:
    """Like `list_folder`, by the names in the listing `known`. None if they no longer hold."""
    if known[DIGEST_SIZE:_NAMES_AT] != _stamp_of_folder(own):
        return None
    files, _, folders = known[_NAMES_AT:].decode(*_ENCODING).partition("\0")
    names, lstat = files.split("/") if files else [], os.lstat
    try:
        statuses = [lstat(name, dir_fd=descriptor) for name in names]
    except OSError:
        return None
    return FolderEntries(names, statuses, folders.split("/") if folders else [])


def digest_of(*parts: object) -> bytes:
    # Later versions of the format depend on which objects are shared.
    data = marshal.dumps(parts, 2)  # type: ignore[arg-type]
    return blake2b(data, digest_size=DIGEST_SIZE).digest()


def is_recent(ctime: int) -> bool:
    """Whether a change made now could get the same time. Some file systems count in seconds."""
    return time.time_ns() - ctime < (50_000_000 if ctime % 10_000_000 else 2_000_000_000)


def is_local(path: str) -> bool:
    """Whether Linux itself makes every change to the file system of `path`."""
    found, longest = "", -1
    with suppress(OSError), open("/proc/self/mounts", "rb") as mounts:
        for line in mounts:
            _, spelt, kind, *_ = line.split()
            point = os.fsdecode(spelt.decode("unicode_escape").encode("latin-1")).rstrip("/")
            if len(point) >= longest and f"{path}/".startswith(f"{point}/"):
                found, longest = kind.decode(), len(point)
    return found in _LOCAL


def _stamp_of_folder(own: os.stat_result) -> bytes:
    return _STAMP.pack(own.st_dev % 2**64, own.st_ino % 2**64, own.st_ctime_ns % 2**63)
