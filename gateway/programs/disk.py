"""The file system as it would stand partway through a call: the real one, plus the call's changes.

Deletions are not laid over it. Any command may be skipped, so a path that one command removes
still counts as present for the next.
"""

import os
import re
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from guard_gateway.effects import Source

FileType = Literal["file", "folder", "link", "other"]

MAX_TEXT = 1 << 20
MAX_MATCHES = 256
MAX_PATH = 4096
_MAX_ENTRIES = 20_000
_MAX_LINKS = 40
_GROUP = re.compile(r"([@+?*])\(([^()]*)\)")
_WILDCARD = re.compile(r"[*?\[]|[@+]\(")
# These mean something else in guard's process than in the agent's.
_PER_PROCESS = ("/proc/", "/dev/fd", "/dev/std")
_PROCESS_LINK = re.compile(r"/+proc/+[^/]+/+(root|cwd)(?=/|$)")


class Entry(NamedTuple):
    """A path that the call makes or changes.

    Attributes:
        whole: Whether `text` is all that the file holds, rather than the parts that are known.
        origin: Where a link points, or the path on disk whose content was copied or moved here.
    """

    type: FileType
    text: str | None = None
    sources: frozenset[Source] = frozenset()
    origin: str = ""
    whole: bool = True


class Matches(NamedTuple):
    """The paths that a search found, and whether it got to the end within its bounds."""

    paths: list[str]
    complete: bool


def has_wildcard(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def _alternatives(pattern: str) -> list[str]:
    """Plain globs for an extended one, such as `*.@(c|h)`. A repeat counts as one occurrence."""
    done: list[str] = []
    pending = [pattern]
    for _ in range(32):
        if not pending:
            return done
        each = pending.pop()
        if group := _GROUP.search(each):
            choices = group[2].split("|") + [""] * (group[1] in "?*")
            pending += [each[: group.start()] + one + each[group.end() :] for one in choices]
        else:
            done.append(each)
    return [*done, "*", ".*"] if pending else done


def ancestors(path: str) -> Iterator[str]:
    """The folders above an absolute path, nearest first, without the root."""
    while (cut := path.rfind("/")) > 0:
        path = path[:cut]
        yield path


class Disk:
    """Looks at the disk for one call. All paths are absolute."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self._types: dict[str, FileType | None] = {}
        self.globs_dots = False
        self._has_copies = False
        self._entries_left = _MAX_ENTRIES

    def put(self, path: str, entry: Entry) -> None:
        self.entries[path] = entry
        self._has_copies |= entry.type == "folder" and bool(entry.origin)

    def origin(self, path: str) -> str:
        """The path on the real disk whose content `path` would hold."""
        entry = self.entries.get(path)
        if entry is not None:
            return entry.origin if entry.origin and entry.type != "link" else path
        if self._has_copies:
            for folder in ancestors(path):
                entry = self.entries.get(folder)
                if entry and entry.type == "folder" and entry.origin:
                    moved = entry.origin + path[len(folder) :]
                    return moved if self.real_type(moved) else path
        return path

    def type(self, path: str) -> FileType | None:
        """What is at `path`, without following a last link. None if nothing is."""
        entry = self.entries.get(path)
        return entry.type if entry else self.real_type(self.origin(path))

    def real_type(self, path: str) -> FileType | None:
        """What was at `path` before the call."""
        if path not in self._types:
            self._types[path] = _type_on_disk(path)
        return self._types[path]

    def resolve(self, path: str, cwd: str | None = None, *, follow: bool = True) -> str:
        """`path` with links and `..` resolved. Without `follow`, a last link stands for itself."""
        if link := _PROCESS_LINK.match(path):
            path = ("/" if link[1] == "root" else cwd or path[: link.end()]) + path[link.end() :]
        pending = path.split("/")[::-1]
        resolved = ""
        links = 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                step = f"{resolved}/{name}"
                target = self._link(step) if (follow or pending) and links < _MAX_LINKS else None
                if target is None:
                    resolved = step
                    continue
                links += 1
                pending += target.split("/")[::-1]
                if target.startswith("/"):
                    resolved = ""
        return resolved or "/"

    def _link(self, path: str) -> str | None:
        if self.type(path) != "link" or path.startswith(_PER_PROCESS):
            return None
        if entry := self.entries.get(path):
            return entry.origin
        try:
            return os.readlink(self.origin(path))
        except OSError:
            return None

    def text(self, path: str) -> str | None:
        """The text of a small regular file, as far as it is known. None for anything else."""
        entry = self.entries.get(path)
        if entry and not entry.origin:
            return entry.text
        path = self.origin(path)
        if self.real_type(path) != "file" or path.startswith(("/proc/", "/sys/")):
            return None
        try:
            with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
                data = file.read(4096)
                if b"\0" in data.partition(b"\n")[0]:
                    return None
                data += file.read(MAX_TEXT)
        except OSError:
            return None
        return data.decode(errors="replace") if len(data) <= MAX_TEXT else None

    def is_whole(self, path: str) -> bool:
        """Whether `text` gives all that the file would hold."""
        return path not in self.entries or self.entries[path].whole

    def glob(self, pattern: str) -> Matches:
        """What the shell would put in place of `pattern`, with links left as they are."""
        found = [""]
        complete = True
        for part in pattern.split("/")[1:]:
            if not found:
                break
            if has_wildcard(part) and len(part) < 256:
                choices = _alternatives(part.replace("[^", "[!"))
                found = [
                    f"{folder}/{name}"
                    for folder in found
                    for name in self._names(self.resolve(folder))
                    if any(
                        (name[0] != "." or each[:1] == "." or self.globs_dots)
                        and fnmatchcase(name, each)
                        for each in choices
                    )
                ]
                complete &= len(found) <= MAX_MATCHES and self._entries_left > 0
                del found[MAX_MATCHES:]
            else:
                found = [f"{folder}/{part}" for folder in found]
        present = [path for path in found if self.type(self.resolve(path, follow=False))]
        return Matches(present, complete)

    def search(self, root: str, name: str, skip: frozenset[str] = frozenset()) -> Matches:
        """The paths under `root` whose last part matches `name`, in any case.

        It enters no link, no match and no folder named in `skip`.
        """
        found: list[str] = []
        folders = [root]
        name = name.lower()
        while folders and len(found) <= MAX_MATCHES:
            folder = folders.pop().rstrip("/")
            for each in self._names(folder or "/"):
                path = f"{folder}/{each}"
                if fnmatchcase(each.lower(), name):
                    found.append(path)
                elif each not in skip and self.type(path) == "folder":
                    folders.append(path)
        return Matches(found[:MAX_MATCHES], len(found) <= MAX_MATCHES and self._entries_left > 0)

    def _names(self, folder: str) -> list[str]:
        self._entries_left -= 1 + len(self.entries) // 8
        if self._entries_left <= 0:
            return []
        names = {
            path.rpartition("/")[2] for path in self.entries if os.path.dirname(path) == folder
        }
        try:
            with os.scandir(self.origin(folder)) as listing:
                for each in listing:
                    self._entries_left -= 1
                    if self._entries_left <= 0:
                        break
                    names.add(each.name)
                    if each.is_file(follow_symlinks=False):
                        self._types[each.path] = "file"
        except (OSError, ValueError):
            pass
        return sorted(names - {""})


def _type_on_disk(path: str) -> FileType | None:
    try:
        mode = os.lstat(path).st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(mode):
        return "folder"
    if stat.S_ISLNK(mode):
        return "link"
    return "file" if stat.S_ISREG(mode) else "other"
