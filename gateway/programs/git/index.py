"""Looks paths up in git's index, without running git."""

import os
import re
from functools import lru_cache

from guard_gateway.repository import Repository

_LENGTH_BITS = 0xFFF
_EXTENDED = 0x4000
_STAT_SIZE = 40


def is_indexed(repository: Repository, relative: str) -> bool:
    """Whether the index holds the file `relative`, or any file under that folder."""
    entries = _entries(repository)
    if relative == ".":
        return len(entries) > _STAT_SIZE
    name = os.fsencode(relative.replace(os.sep, "/"))
    return _has_entry(entries, name + b"\0") or _has_entry(entries, name + b"/")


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


def _entries(repository: Repository) -> bytes:
    path = os.path.join(repository.git_dir, "index")
    try:
        status = os.stat(path)
        if not status.st_size:
            return b""
        return _load(repository, path, (status.st_mtime_ns, status.st_ino))
    except (OSError, ValueError, IndexError):
        return b""


@lru_cache(maxsize=4)
def _load(repository: Repository, path: str, _version: tuple[int, int]) -> bytes:
    hash_size = 32 if repository.settings().get("extensions.objectformat") == "sha256" else 20
    entries = b""
    with open(path, "rb") as file:
        data = file.read()
    # A split index keeps most entries in a second file, which its `link` extension names.
    if link := re.search(rb"(?s)\0link\0...(.{%d})" % hash_size, data):
        shared = os.path.join(os.path.dirname(path), f"sharedindex.{link[1].hex()}")
        if os.path.isfile(shared):
            with open(shared, "rb") as file:
                entries = _spelt_out(file.read(), hash_size)
    return entries + _spelt_out(data, hash_size)


def _spelt_out(data: bytes, hash_size: int) -> bytes:
    """The index with whole names. Version 4 stores each as a change to the one before."""
    if data[4:8] != b"\0\0\0\4":
        return data
    at, name, entries = 12, b"", [bytes(_STAT_SIZE)]
    for _ in range(int.from_bytes(data[8:12])):
        at += _STAT_SIZE + hash_size
        at += 4 if int.from_bytes(data[at : at + 2]) & _EXTENDED else 2
        dropped = data[at] & 0x7F
        while data[at] & 0x80:
            at += 1
            dropped = ((dropped + 1) << 7) | (data[at] & 0x7F)
        end = data.index(b"\0", at + 1)
        name = name[: len(name) - dropped] + data[at + 1 : end]
        entries.append(min(len(name), _LENGTH_BITS).to_bytes(2) + name + b"\0")
        at = end + 1
    return b"".join(entries)
