"""The file system as it would stand partway through a call: the real one, plus the call's changes.

Deletions are not laid over it. Any command may be skipped, so a path that one command removes
still counts as present for the next.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from guard_gateway.datatypes.effects import Source
from guard_gateway.datatypes.limits import MAX_PAYLOAD
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import WINDOWS, split_root, standard
from guard_gateway.workspace.spelling import Speller, joined

FileType = Literal["file", "folder", "link", "other"]
_Matcher = Callable[[str], object]

MAX_TEXT = 1 << 20
MAX_MATCHES = 10_000
# Of more matches than that, these few are still judged, for any harm that shows in them.
_SAMPLE = 256
MAX_PATH = 4096
# The names that the globs and searches of one call may look at. Opening a folder counts as several.
_MAX_ENTRIES = 500_000
_FOLDER_COST = 10
_MAX_LINKS = 40
_JUNCTION = 0xA0000003
_GROUP = lazy_pattern(r"([@+?*])\(([^()]*)\)")
_WILDCARD = lazy_pattern(r"[*?\[]|[@+]\(")
# These mean something else in guard's process than in the agent's.
_PER_PROCESS = ("/proc/", "/dev/fd", "/dev/std")
_PROCESS_LINK = lazy_pattern(r"/+proc/+[^/]+/+(root|cwd)(?=/|$)")


class ChangedPath(NamedTuple):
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


@lru_cache(maxsize=64)
def _matcher(part: str, dots: bool) -> _Matcher:
    """Tests a name against one part of a glob. One too involved to try matches every name."""
    choices = ["*", ".*"] if len(part) > 255 else _alternatives(part.replace("[^", "[!"))
    guarded = (("" if dots or each[:1] == "." else r"(?!\.)") + translate(each) for each in choices)
    return re.compile("|".join(guarded), re.IGNORECASE if WINDOWS else 0).match


def ancestors(path: str) -> Iterator[str]:
    """The folders above an absolute path, nearest first, without the root."""
    while (cut := path.rfind("/")) > 0:
        path = path[:cut]
        yield path


class Disk:
    """Looks at the disk for one call. All paths are absolute.

    Of Windows' network shares, it looks only at those that hold one of the folders `in_use`.
    """

    def __init__(self, *in_use: str | None) -> None:
        self._in_use = in_use
        self.entries: dict[str, ChangedPath] = {}
        self._types: dict[str, FileType | None] = {}
        self.globs_dots = False
        self._has_copies = False
        self._children: dict[str, set[str]] = {}
        self._listings: dict[str, list[str]] = {}
        self._resolved: dict[str, str] = {}
        self._entries_left = _MAX_ENTRIES
        self._speller = Speller()

    def put(self, path: str, entry: ChangedPath) -> None:
        if entry.origin or self.type(path) == "link" or self._has_copies:
            self._resolved.clear()
        self.entries[path] = entry
        folder, _, name = path.rpartition("/")
        self._children.setdefault(folder or "/", set()).add(name)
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
            self._types[path] = "other" if self.is_out_of_reach(path) else _type_on_disk(path)
        return self._types[path]

    def is_out_of_reach(self, path: str) -> bool:
        """Whether a look at `path` would log the user in to a server that the call has named."""
        if not (WINDOWS and path.startswith("//")):
            return False
        return all(split_root(path)[0] != split_root(each or "")[0] for each in self._in_use)

    def resolve(self, path: str, cwd: str | None = None, *, follow: bool = True) -> str:
        """`path` as the disk spells it, with links and `..` resolved.

        Without `follow`, a last link stands for itself.
        """
        path = standard(path, cwd)
        if link := _PROCESS_LINK.match(path):
            path = ("/" if link[1] == "root" else cwd or path[: link.end()]) + path[link.end() :]
        # Many paths of a call share their folder.
        folder, _, name = path.rpartition("/")
        if folder not in self._resolved:
            self._resolved[folder] = self._walk(folder).rstrip("/")
        if name in ("", ".", ".."):
            return self._walk(f"{self._resolved[folder]}/{name}")
        step = self._step(self._resolved[folder], name)
        return self._walk(step) if follow and self.type(step) == "link" else step

    def _step(self, folder: str, name: str) -> str:
        origin = self.origin(folder) if self._has_copies else folder
        is_there = self.real_type(f"{origin}/{name}") is not None
        made = self._children.get(folder or "/", ())
        if self.is_out_of_reach(origin):
            return f"{folder}/{name}"
        if is_there:
            name = self._speller.stored(origin, name)
        elif made and name not in made:
            name = self._speller.among(made, origin, name)
        return joined(folder, name)

    def _walk(self, path: str) -> str:
        resolved, path = split_root(path) if WINDOWS else ("", path)
        pending = path.split("/")[::-1]
        links = 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                step = self._step(resolved, name)
                target = self._link(step) if links < _MAX_LINKS else None
                if target is None:
                    resolved = step
                    continue
                links += 1
                if WINDOWS:
                    resolved, target = split_root(standard(target, resolved + "/"))
                elif target.startswith("/"):
                    resolved = ""
                pending += target.split("/")[::-1]
        return resolved if "/" in resolved else resolved + "/"

    def _link(self, path: str) -> str | None:
        if self.type(path) != "link" or path.startswith(_PER_PROCESS):
            return None
        if entry := self.entries.get(path):
            return entry.origin
        try:
            return os.readlink(self.origin(path))
        except OSError:
            return None

    def text(self, path: str, limit: int = MAX_TEXT) -> str | None:
        """The text of a small regular file, as far as it is known. None for anything else."""
        entry = self.entries.get(path)
        if entry and not entry.origin:
            return entry.text
        data = self._start_of(self.origin(path), limit + 1)
        return data.decode(errors="replace") if data is not None and len(data) <= limit else None

    def overlong(self, path: str, limit: int) -> str | None:
        """As much as is ever read of a text file that is longer than `limit`."""
        entry = self.entries.get(path)
        if entry and entry.whole and entry.text is not None and not entry.origin:
            return None
        path = self.origin(path)
        try:
            # An addition to a long file has left only the added text in its entry.
            is_long = os.lstat(path).st_size > (MAX_TEXT if entry and not entry.origin else limit)
        except (OSError, ValueError):
            return None
        data = self._start_of(path, MAX_PAYLOAD) if is_long else None
        return data.decode(errors="replace") if data else None

    def _start_of(self, path: str, size: int) -> bytes | None:
        if self.real_type(path) != "file" or path.startswith(("/proc/", "/sys/")):
            return None
        try:
            with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
                data = file.read(4096)
                if b"\0" in data.partition(b"\n")[0]:
                    return None
                return data + file.read(size - 4096) if len(data) == 4096 else data
        except OSError:
            return None

    def is_whole(self, path: str) -> bool:
        """Whether `text` gives all that the file would hold."""
        return path not in self.entries or self.entries[path].whole

    def glob(self, pattern: str) -> Matches:
        """What the shell would put in place of `pattern`, with links left as they are."""
        root, pattern = split_root(standard(pattern)) if WINDOWS else ("", pattern)
        found = [root]
        parts = pattern.split("/")[1:]
        for at, part in enumerate(parts, 1):
            if not found:
                break
            if part in ("**", "***") and at < len(parts):
                found = self._descend(found, through_links=part == "***")
            elif has_wildcard(part):
                matches = _matcher(part, self.globs_dots)
                found = [
                    f"{folder}/{name}"
                    for folder in found
                    for name in sorted(filter(matches, self._names(self.resolve(folder))))
                ]
            else:
                self._entries_left -= len(found) - 1
                found = [f"{folder}/{part}" for folder in found[: max(self._entries_left, 1)]]
        present = (path for path in found if self.type(self.resolve(path, follow=False)))
        return self._bounded(present)

    def _descend(self, roots: list[str], *, through_links: bool) -> list[str]:
        """What `**/` matches: any depth of folders in zsh, and one folder or link in bash."""
        found = dict.fromkeys(roots)
        pending = [(root, True) for root in roots]
        while pending:
            folder, is_root = pending.pop()
            real = self.resolve(folder)
            for name in self._names(real):
                kind = self.type(f"{real.rstrip('/')}/{name}")
                path = f"{folder}/{name}"
                if path in found or (name[0] == "." and not self.globs_dots):
                    continue
                enters = kind == "folder" or (kind == "link" and through_links)
                if enters or (kind == "link" and is_root):
                    found[path] = None
                if enters and len(path) < MAX_PATH:
                    pending.append((path, False))
        return sorted(found)

    def search(self, root: str, name: str, skip: frozenset[str] = frozenset()) -> Matches:
        """The paths under `root` whose last part matches `name`, in any case.

        It enters no link, no match and no folder named in `skip`.
        """
        return self._bounded(self._under(root, _matcher(name.lower(), True), skip))

    def _under(self, root: str, matches: _Matcher, skip: frozenset[str]) -> Iterator[str]:
        folders = [root]
        while folders:
            folder = folders.pop().rstrip("/")
            for each in self._names(folder if "/" in folder else folder + "/"):
                path = f"{folder}/{each}"
                if matches(each.lower()):
                    yield path
                elif each not in skip and self.type(path) == "folder":
                    folders.append(path)

    def _bounded(self, paths: Iterator[str]) -> Matches:
        found = list(islice(paths, MAX_MATCHES + 1))
        if len(found) > MAX_MATCHES:
            return Matches(found[:_SAMPLE], False)
        return Matches(found, self._entries_left > 0)

    def _names(self, folder: str) -> list[str]:
        self._entries_left -= _FOLDER_COST
        if self._entries_left <= 0:
            return []
        origin = self.origin(folder)
        if self.is_out_of_reach(origin):
            return []
        if origin not in self._listings:
            try:
                self._listings[origin] = os.listdir(origin)
            except (OSError, ValueError):
                self._listings[origin] = []
        names = self._listings[origin]
        if made := self._children.get(folder):
            names = list(made.union(names) - {""})
        self._entries_left -= len(names)
        return names


def _type_on_disk(path: str) -> FileType | None:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    mode = status.st_mode
    if WINDOWS and getattr(status, "st_reparse_tag", 0) == _JUNCTION:
        return "link"
    if stat.S_ISDIR(mode):
        return "folder"
    if stat.S_ISLNK(mode):
        return "link"
    return "file" if stat.S_ISREG(mode) else "other"


def text_on_disk(path: str) -> str:
    """The content of a regular file, or nothing if there is none to read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            return file.read(MAX_PAYLOAD)
    except OSError:
        return ""
