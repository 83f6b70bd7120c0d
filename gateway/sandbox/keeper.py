"""Covers a guarded path again when a program outside replaces it.

Linux drops a mount in every other namespace once the name under it is replaced or removed, which
is how `git config` and most editors save. So the keeper watches the folders, pauses the sandbox,
and mounts again. If the command used the moment before that, the file is put back.
"""

import ctypes
import glob
import os
import select
import stat
import struct
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from guard_gateway.sandbox.interior import Interior
from guard_gateway.sandbox.journal import Journal
from guard_gateway.sandbox.layout import Layers, Reach, parents_of, reach_at
from guard_gateway.sandbox.links import set_aside

# From linux/inotify.h.
_WRITTEN, _MOVED_OUT, _MOVED_IN, _CREATED, _DELETED = 0x2, 0x40, 0x80, 0x100, 0x200
_EVENT = struct.Struct("iIII")
# Seconds between looks, in case the kernel has no watch to spare.
_POLL = 1
# Seconds for a program that removes a file to write it anew.
_SAVING = 0.25
_MOST_KEPT = 1 << 20


def read_plain(path: str) -> bytes | None:
    """The content of a small regular file, never by way of a link."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            about = os.fstat(descriptor)
            if stat.S_ISREG(about.st_mode) and about.st_size <= _MOST_KEPT:
                return os.read(descriptor, _MOST_KEPT)
        finally:
            os.close(descriptor)
    return None


class Keeper:
    """Keeps the mounts of one sandbox.

    Args:
        hold: Puts a placeholder at a path that must not be created, if it is one.
        after: For a path, what else to do once it is covered again.
        is_harmless: Whether a path's content may go from the one to the other, whoever did it.
    """

    def __init__(
        self,
        interior: Interior,
        layers: Layers,
        journal: Journal,
        *,
        hold: Callable[[str], None],
        after: Mapping[str, Callable[[], None]],
        is_harmless: Callable[[str, bytes, bytes], bool],
    ) -> None:
        self._interior, self._journal = interior, journal
        self._hold, self._after, self._is_harmless = hold, after, is_harmless
        # A path counts if, without its mount, the command could do more there.
        rank = [Reach.NONE, Reach.READ, Reach.WRITE].index
        self._guarded = {
            path: reach
            for path, reach in layers.items()
            if rank(reach) < rank(reach_at(layers, os.path.dirname(path)))
        }
        self._pinned = {path for path, reach in layers.items() if reach is Reach.WRITE}
        self._layers = layers
        self._content = {p: read_plain(p) for p, r in self._guarded.items() if r is Reach.READ}
        self._gone: set[str] = set()
        self._changes: Counter[str] = Counter()
        self._fresh: set[str] = set()
        self._written: set[str] = set()
        self._names = {name for path in self._guarded for name in (path, *parents_of(path))}
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._events = -1
        self._folders: dict[int, str] = {}
        self.lock = threading.RLock()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._events = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watch()
        self.check()
        stop, stopper = os.pipe()
        thread = threading.Thread(target=self._run, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            os.close(stopper)
            thread.join()
            with self.lock:
                self._guarded = {}
                for descriptor in {stop, self._events} - {-1}:
                    os.close(descriptor)
                self._events = -1

    def _watch(self) -> None:
        for folder in {os.path.dirname(name) for name in self._names}:
            mask = _MOVED_OUT | _MOVED_IN | _CREATED | _DELETED
            is_open = reach_at(self._layers, folder) is Reach.WRITE
            if is_open and any(os.path.dirname(path) == folder for path in self._content):
                mask |= _WRITTEN
            watch = self._libc.inotify_add_watch(self._events, os.fsencode(folder), mask)
            self._folders[watch] = folder

    def _run(self, stop: int) -> None:
        waiting = select.poll()
        for descriptor in {stop, self._events} - {-1}:
            waiting.register(descriptor, select.POLLIN)
        looked = time.monotonic()
        while stop not in dict(waiting.poll(_POLL * 1000)):
            with self.lock:
                if self._read_events() or time.monotonic() > looked + _POLL:
                    self.check()
                    looked = time.monotonic()

    def _read_events(self) -> bool:
        """Count the changes to guarded files. True if anything near one has happened."""
        is_near = False
        with suppress(OSError):
            for _ in range(64):
                data, at = os.read(self._events, 1 << 16), 0
                while at < len(data):
                    watch, mask, _, length = _EVENT.unpack_from(data, at)
                    at += _EVENT.size + length
                    name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                    path = os.path.join(self._folders.get(watch, ""), name)
                    is_near |= watch < 0 or path in self._names
                    if path not in self._guarded:
                        continue
                    self._written.add(path)
                    if mask & _CREATED:
                        self._fresh.add(path)
                    # Writing to a file that has just been created is part of the same saving.
                    is_rewrite = mask & _WRITTEN and self._changes[path] and path not in self._fresh
                    self._changes[path] += bool(mask & (_MOVED_IN | _CREATED) or is_rewrite)
        return is_near

    def check(self) -> None:
        """Return only when every guarded path is covered, or the sandbox is ended."""
        with self.lock:
            if not self._uncovered() and self._written:
                # What was read before a file is seen to be covered was written from outside.
                content = {path: read_plain(path) for path in self._written & {*self._content}}
                self._written.clear()
                self._content |= {} if self._uncovered() else content
            if self._uncovered():
                with self._interior.paused() as processes:
                    self._cover_all(processes)

    def _uncovered(self) -> list[str]:
        try:
            mounted = self._interior.mounted()
        except OSError:  # It has ended.
            return []
        lost = (path for path in self._guarded if path not in mounted)
        return [path for path in lost if path not in self._gone or os.path.lexists(path)]

    def _cover_all(self, processes: list[int]) -> None:
        self._read_events()
        # Whatever changes from here on is not the command's doing.
        suspect = {path for path, count in self._changes.items() if count > 1}
        deadline = time.monotonic() + _SAVING
        while not all(map(os.path.lexists, self._uncovered())) and time.monotonic() < deadline:
            time.sleep(0.01)
        for _ in range(100):
            self._read_events()
            self._changes.clear()
            self._fresh.clear()
            if not (lost := self._uncovered()):
                return None
            for path in lost:
                try:
                    self._cover(path, processes, is_suspect=path in suspect)
                    suspect.discard(path)
                except FileNotFoundError:  # It has been replaced once more.
                    continue
                except Exception as error:
                    return self._give_up(path, getattr(error, "strerror", "") or repr(error))
            self._watch()
        return self._give_up(lost[0], "it keeps changing")

    def _cover(self, path: str, processes: list[int], *, is_suspect: bool) -> None:
        reach = self._guarded[path]
        if not os.path.lexists(path):
            self._hold(path)
        if not os.path.lexists(path):
            self._gone.add(path)
            return
        ways = _ways_to(path, processes)
        if reach is Reach.READ:
            self._renew(path, ways, is_suspect=is_suspect)
        elif ways:
            self._journal.tell_user(
                f"{path} was replaced, and a program inside opened it before it was hidden again."
            )
        mounted = self._interior.mounted()
        for folder in reversed([*parents_of(path)][:-1]):
            if folder in self._pinned and folder not in mounted:
                self._interior.mount(folder, Reach.WRITE)
        self._interior.mount(path, reach)
        self._gone.discard(path)
        if reach is Reach.READ:
            self._content[path] = read_plain(path)
        if path in self._after:
            self._after[path]()

    def _renew(self, path: str, ways: list[bool], *, is_suspect: bool) -> None:
        """Undo what the command may have written, and cut the ways to it that a mount would not."""
        about, old, new = os.lstat(path), self._content.get(path), read_plain(path)
        is_harmless = old is None or (new is not None and self._is_harmless(path, old, new))
        goes_back = not is_harmless and (is_suspect or any(ways))
        if not (goes_back or ways or (new is not None and about.st_nlink > 1)):
            return
        if (content := old if goes_back else new) is None:
            raise OSError(0, "a program inside already had it open")
        descriptor, fresh = tempfile.mkstemp(dir=os.path.dirname(path))
        with open(descriptor, "wb") as file:
            file.write(content)
            os.fchmod(descriptor, about.st_mode & 0o755)
        if goes_back:
            self._journal.tell_user(
                f"{path} was replaced, and changed again before the sandbox was paused. In case "
                f"that came from inside, it is as it was before. See {set_aside(path)}."
            )
        os.replace(fresh, path)

    def _give_up(self, path: str, why: str) -> None:
        self._interior.end()
        self._guarded = {}
        text = f"{path} was replaced from outside and could not be covered again ({why})"
        self._journal.add("cover", "deny", path, f"{text}.", "sandbox-uncovered")
        self._journal.tell_user(f"{text}, so the sandbox was ended. Check it, and start again.")


def _ways_to(path: str, processes: Iterable[int]) -> list[bool]:
    """For each hold that `processes` have on `path`, whether it is for writing."""
    about, found = os.lstat(path), []
    for pid in processes:
        for way in (f"/proc/{pid}/cwd", *glob.glob(f"/proc/{pid}/fd/*")):
            with suppress(OSError):
                if os.path.samestat(os.stat(way), about):
                    found.append(bool(os.lstat(way).st_mode & stat.S_IWUSR))
    return found
