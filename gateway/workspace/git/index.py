"""Looks paths up in git's index, without running git."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from guard_gateway.workspace.git.repository import Repository

_LENGTH_BITS = 0xFFF
_EXTENDED = 0x4000
_STAT_SIZE = 40
# Listing all the names costs about as much as this many searches.
_MAX_SEARCHES = 16


class Index:
    """One checkout's index as it stands now."""

    def __init__(self, repository: Repository) -> None:
        self._parts = _parts(repository)
        self._searches = 0

    def holds(self, relative: str) -> bool:
        """Whether it holds the file `relative`, or any file under that folder."""
        if relative == ".":
            return any(part.count for part in self._parts)
        name = os.fsencode(relative.replace(os.sep, "/"))
        self._searches += 1
        if self._searches > _MAX_SEARCHES:
            return any(part.lists(name) for part in self._parts)
        return any(_has_entry(p.entries, name + end) for p in self._parts for end in (b"\0", b"/"))


class _IndexFile:
    def __init__(self, data: bytes, hash_size: int) -> None:
        self.count = int.from_bytes(data[8:12])
        self._data = data
        self._flags_at = _STAT_SIZE + hash_size
        self._is_packed = data[4:8] == b"\0\0\0\4"
        self.entries = self._spelt_out() if self._is_packed else data

    def _spelt_out(self) -> bytes:
        sized = (min(len(name), _LENGTH_BITS).to_bytes(2) + name + b"\0" for name in self._names)
        return bytes(_STAT_SIZE) + b"".join(sized)

    def lists(self, name: bytes) -> bool:
        names, folder = self._names, name + b"/"
        at = bisect_left(names, name)
        if names[at : at + 1] == [name]:
            return True
        at = bisect_left(names, folder, at)
        return at < len(names) and names[at].startswith(folder)

    @cached_property
    def _names(self) -> list[bytes]:
        if self._is_packed:
            return sorted(self._unpacked_names())
        return sorted(_entry_pattern(self._flags_at).findall(self._data, 12)[: self.count])

    def _unpacked_names(self) -> Iterator[bytes]:
        """Version 4 stores each name as a change to the one before."""
        data, at, name = self._data, 12, b""
        with suppress(ValueError, IndexError):
            for _ in range(self.count):
                start = at + self._flags_at
                start += 4 if data[start] & _EXTENDED >> 8 else 2
                dropped = data[start] & 0x7F
                while data[start] & 0x80:
                    start += 1
                    dropped = ((dropped + 1) << 7) | (data[start] & 0x7F)
                at = data.index(0, start + 1) + 1
                name = name[: len(name) - dropped] + data[start + 1 : at - 1]
                yield name


def _entry_pattern(flags_at: int) -> re.Pattern[bytes]:
    """One entry of version 2 or 3, and its name. This is several times as quick as a loop.

    An entry is padded with NULs, so it ends with the first block of 8 bytes that ends in one.
    """
    plain = rb".{%d}[\0-\x3f\x80-\xbf]." % flags_at
    name = rb"(?=(?:%s|.{%d})([^\0]*+))" % (plain, flags_at + 4)
    start = rb"(?:(?=%s).{%d}|.{%d})" % (plain, flags_at + 2 & ~7, flags_at + 4 & ~7)
    return re.compile(name + start + rb"(?:.{7}[^\0])*+.{0,8}", re.DOTALL)


def _has_entry(entries: bytes, start: bytes) -> bool:
    # A search is far quicker than walking the entries. A hit is a whole name only if the flags in
    # front of it, which may be followed by two more bytes, give its length.
    at = entries.find(start)
    while at >= 0:
        length = min(entries.find(b"\0", at) - at, _LENGTH_BITS)
        plain = int.from_bytes(entries[at - 2 : at])
        extended = int.from_bytes(entries[at - 4 : at - 2])
        if plain & _LENGTH_BITS == length:
            return True
        if extended & _EXTENDED and extended & _LENGTH_BITS == length:
            return True
        at = entries.find(start, at + 1)
    return False


def _parts(repository: Repository) -> tuple[_IndexFile, ...]:
    path = os.path.join(repository.git_dir, "index")
    try:
        status = os.stat(path)
        if not status.st_size:
            return ()
        return _load(repository, path, (status.st_mtime_ns, status.st_ino))
    except (OSError, ValueError):
        return ()


@lru_cache(maxsize=4)
def _load(repository: Repository, path: str, _version: tuple[int, int]) -> tuple[_IndexFile, ...]:
    hash_size = 32 if repository.settings().get("extensions.objectformat") == "sha256" else 20
    with open(path, "rb") as file:
        data = file.read()
    parts = [_IndexFile(data, hash_size)]
    # A split index keeps most entries in a second file, which its `link` extension names.
    if link := re.search(rb"(?s)\0link\0...(.{%d})" % hash_size, data):
        shared = os.path.join(os.path.dirname(path), f"sharedindex.{link[1].hex()}")
        if os.path.isfile(shared):
            with open(shared, "rb") as file:
                parts.append(_IndexFile(file.read(), hash_size))
    return tuple(parts)
