"""Reads refs that git keeps in the reftable format, where HEAD and `refs/` are placeholders."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache

_DELETED, _SYMBOLIC = 0, 3


def read_refs(git_dir: str) -> Mapping[str, str] | None:
    """Each ref with the ref that it points at, or "". None if there is no such table to read."""
    folder = os.path.join(git_dir, "reftable")
    listing = os.path.join(folder, "tables.list")
    if not os.path.isfile(listing):
        return None
    try:
        with open(listing, encoding="ascii") as file:
            return _merged(folder, tuple(file.read().split()))
    except (OSError, ValueError, IndexError):
        return None


# A table never changes, and its name is never used again.
@lru_cache(maxsize=4)
def _merged(folder: str, tables: tuple[str, ...]) -> Mapping[str, str]:
    refs: dict[str, str | None] = {}
    for name in tables:
        path = os.path.join(folder, os.path.basename(name))
        if not os.path.isfile(path):
            raise ValueError(f"{path} is not a file")
        with open(path, "rb") as file:
            refs.update(_records(file.read()))
    return {name: target for name, target in refs.items() if target is not None}


def _records(data: bytes) -> Iterator[tuple[str, str | None]]:
    """The refs of one table. The target of a deleted one is None."""
    if data[:4] != b"REFT":
        raise ValueError("not a reftable")
    is_first_version = data[4] == 1
    hash_size = 20 if is_first_version or data[24:28] == b"sha1" else 32
    # The first block takes in the file's header.
    start, at = 0, 24 if is_first_version else 28
    while data[at : at + 1] == b"r":
        end = start + int.from_bytes(data[at + 1 : at + 4])
        if end <= at:
            raise ValueError("an empty block")
        restarts = int.from_bytes(data[end - 2 : end])
        yield from _block(data[at + 4 : end - 2 - 3 * restarts], hash_size)
        while data[end] == 0:
            end += 1
        start = at = end


def _block(data: bytes, hash_size: int) -> Iterator[tuple[str, str | None]]:
    at, name = 0, b""
    while at < len(data):
        shared, at = _number(data, at)
        packed, at = _number(data, at)
        length, kind = packed >> 3, packed & 7
        name = name[:shared] + data[at : at + length]
        _, at = _number(data, at + length)
        if kind == _SYMBOLIC:
            length, at = _number(data, at)
            yield os.fsdecode(name), os.fsdecode(data[at : at + length])
            at += length
        else:
            yield os.fsdecode(name), None if kind == _DELETED else ""
            at += kind * hash_size


def _number(data: bytes, at: int) -> tuple[int, int]:
    number = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        number = ((number + 1) << 7) | (data[at] & 0x7F)
    return number, at + 1
