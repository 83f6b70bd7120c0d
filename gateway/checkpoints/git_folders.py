"""What a git folder held at a checkpoint: its refs, stashes and index. It runs no git."""

import os
import re
from typing import Literal

from guard_gateway.checkpoints.states import PathState, ancestors, is_object
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.text.patterns import lazy_pattern

Part = Literal["objects", "refs", "index", "derived", "note", "other"]
# For each path, its lines of `git ls-files --stage` without the path.
Index = dict[str, tuple[str, ...]]

STASH = "refs/stash"

_OF_REFS = ("refs", "packed-refs", "logs", "reftable")
_NOTES = ("FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE", "gc.log", "gc.pid")
_OBJECT_NAME = lazy_pattern(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_STAT_SIZE = 40
_EXTENDED = 0x4000


class GitFolders:
    """Finds the git folder that holds a path, in any of some checkpoints."""

    def __init__(self, store: CheckpointStore, *numbers: int) -> None:
        self._store, self._numbers = store, numbers
        self._known: dict[str, bool] = {}

    def of(self, path: str) -> str | None:
        """The innermost one, which may be `path` itself."""
        if ".git" not in path:
            return None
        return next((f for f in (path, *ancestors(path)) if ".git" in f and self._is_one(f)), None)

    def _is_one(self, folder: str) -> bool:
        if folder not in self._known:
            self._known[folder] = not is_object(folder) and any(
                is_repository(self._store, folder, number) for number in self._numbers
            )
        return self._known[folder]


def is_repository(store: CheckpointStore, folder: str, number: int) -> bool:
    has = (store.state(f"{folder}/{name}", number) for name in ("objects", "commondir"))
    return bool(store.state(f"{folder}/HEAD", number)) and any(has)


def part_of(folder: str, path: str) -> Part:
    """`derived` is what git makes again, and `note` what it only leaves for the next command."""
    inner = path[len(folder) + 1 :]
    first = inner.partition("/")[0]
    if is_object(path) or first.startswith("sharedindex."):
        return "objects"
    if first in ("objects", "lfs") and inner not in ("objects", "objects/info/alternates"):
        return "derived"
    if first in _OF_REFS:
        return "refs"
    return "index" if inner == "index" else "note" if inner in (*_NOTES, "info/refs") else "other"


def refs_at(store: CheckpointStore, folder: str, number: int) -> dict[str, str] | None:
    """The object that each ref named, less symbolic ones. None if that cannot be read."""
    packed = store.state(f"{folder}/packed-refs", number)
    loose = {p: s for p, s in store.under(f"{folder}/refs", number).items() if s.is_file}
    if store.state(f"{folder}/reftable", number) or any(
        s and s.gap for s in (packed, *loose.values())
    ):
        return None
    lines = (line.partition(" ") for line in _text(store, packed).splitlines())
    refs = {name: value for value, _, name in lines}
    refs |= {path[len(folder) + 1 :]: _text(store, state).strip() for path, state in loose.items()}
    return {name: value for name, value in refs.items() if _OBJECT_NAME.fullmatch(value)}


def head_at(store: CheckpointStore, folder: str, number: int) -> str:
    """The ref that was checked out, or the commit."""
    return _text(store, store.state(f"{folder}/HEAD", number)).strip().removeprefix("ref: ")


def stashes_at(store: CheckpointStore, folder: str, number: int) -> dict[str, str]:
    """The commit and message of each stash, oldest first."""
    lines = _text(store, store.state(f"{folder}/logs/{STASH}", number)).split("\n")
    entries = ((line.split(" ")[1:2], line.partition("\t")[2]) for line in lines)
    return {name[0]: text for name, text in entries if name and _OBJECT_NAME.fullmatch(name[0])}


def index_at(store: CheckpointStore, folder: str, number: int) -> Index | None:
    """None if it cannot be read, as when it is split."""
    entries = index_entries(store, folder, number)
    index: Index = {}
    for name, head, size in entries or ():
        mode, stage = int.from_bytes(head[24:28]), head[_STAT_SIZE + size] >> 4 & 3
        line = f"{mode:o} {head[_STAT_SIZE : _STAT_SIZE + size].hex()} {stage}"
        index[name] = (*index.get(name, ()), line)
    return None if entries is None else index


def unchanged_blobs(
    store: CheckpointStore, folder: str, number: int, files: dict[str, PathState]
) -> dict[str, str]:
    """git's name for each of `files` whose size and time are those in the index.

    Filters and line endings can make that name differ from the hash of the file.
    """
    found = {}
    for name, head, size in index_entries(store, folder, number) or ():
        if state := files.get(name):
            seconds, nanoseconds = int.from_bytes(head[8:12]), int.from_bytes(head[12:16])
            mtime = seconds * 10**9 + nanoseconds
            if mtime == state.mtime and int.from_bytes(head[36:40]) == state.size:
                found[name] = head[_STAT_SIZE : _STAT_SIZE + size].hex()
    return found


def index_entries(
    store: CheckpointStore, folder: str, number: int
) -> list[tuple[str, bytes, int]] | None:
    """Each entry's path, the bytes before that, and the size of the hash among them."""
    state = store.state(f"{folder}/index", number)
    if state is None:
        return []
    data, size = store.read(state), hash_size_at(store, folder, number)
    if data[:4] != b"DIRC":
        return None
    at, name, entries = 12, b"", []
    try:
        for _ in range(int.from_bytes(data[8:12])):
            start, at = at, at + _STAT_SIZE + size + 2
            head = data[start:at]
            at += 2 if int.from_bytes(head[-2:]) & _EXTENDED else 0
            if data[7] == 4:
                name, at = _next_name(data, at, name)
            else:
                name = data[at : data.index(b"\0", at)]
                at = start + (at - start + len(name) + 8) // 8 * 8
            entries.append((os.fsdecode(name), head, size))
    except (ValueError, IndexError):
        return None
    return None if data[at : at + 4] == b"link" else entries


def hash_size_at(store: CheckpointStore, folder: str, number: int) -> int:
    config = _text(store, store.state(f"{shared_folder(folder)}/config", number))
    return 32 if re.search(r"(?i)objectformat\s*=\s*sha256", config) else 20


def shared_folder(folder: str) -> str:
    """Where the refs and objects of a git folder lie, which differs for a linked worktree."""
    outer = os.path.dirname(folder)
    return os.path.dirname(outer) if outer.endswith(".git/worktrees") else folder


def ref_title(name: str) -> str:
    for start, kind in (("heads", "branch"), ("tags", "tag"), ("remotes", "remote branch")):
        if name.startswith(f"refs/{start}/"):
            return f"{kind} {name.removeprefix(f'refs/{start}/')}"
    return name


def _next_name(data: bytes, at: int, last: bytes) -> tuple[bytes, int]:
    """Version 4 stores each name as a change to the one before."""
    dropped = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        dropped = ((dropped + 1) << 7) | (data[at] & 0x7F)
    end = data.index(b"\0", at + 1)
    return last[: len(last) - dropped] + data[at + 1 : end], end + 1


def _text(store: CheckpointStore, state: PathState | None) -> str:
    return os.fsdecode(store.read(state))
