"""Asks Linux which paths were touched, so that a checkpoint need not walk the project.

The kernel queues an event before the write that causes it returns, so no thread waits for them.
"""

import ctypes
import functools
import os
import struct
import sys
from contextlib import suppress

from guard_gateway.checkpoints.listings import is_local
from guard_gateway.checkpoints.states import in_git_folder

_CHANGES = 0x2 | 0x4 | 0x8  # modify, attrib, close_write
_MOVES = 0x40 | 0x80
_ENTRIES = 0x100 | 0x200  # create, delete
_LOST_TRACK = 0x800 | 0x2000 | 0x4000  # move_self, unmount, overflow
_WATCH_ENDED, _IS_FOLDER, _NOT_UNLINKED = 0x8000, 0x40000000, 0x4000000
_MASK = _CHANGES | _MOVES | _ENTRIES | 0x800 | _NOT_UNLINKED
_EVENT = struct.Struct("iIII")
_MOST_TOUCHED = 4000
_MOST_POLLED = 200


class Watcher:
    """Watches the folders that a walk enters, from before it lists them."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._descriptor = -1
        self._paths: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._polled: dict[str, tuple[int, ...]] = {}
        self._devices: dict[int, bool] = {}
        self._touched: set[str] = set()
        self._trees: dict[str, tuple[int, int] | None] = {}
        self._has_failed = False

    @property
    def watches(self) -> int:
        return len(self._watches)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
        self._paths, self._watches, self._polled = {}, {}, {}
        self._touched, self._trees = set(), {}

    def begin(self) -> None:
        """Start afresh, before a whole walk."""
        self.close()
        if sys.platform == "linux" and not self._has_failed:
            self._descriptor = _libc().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def trust(self, trees: tuple[str, ...]) -> None:
        """Say that the store now holds all that was found under `trees`."""
        self._touched.clear()
        if self._descriptor >= 0 and not self._trees:
            self._trees = {tree: _identity(tree) for tree in trees}

    def touched(self, trees: tuple[str, ...]) -> list[str] | None:
        """The paths touched since `trust`. None if only a whole walk can tell."""
        now = {tree: _identity(tree) for tree in trees}
        if not self._trees or now != self._trees or None in now.values() or not self._drain():
            return None
        for path, stamp in list(self._polled.items()):
            try:
                is_same = _stamp(os.lstat(path)) == stamp
            except OSError:
                is_same = False
            if not is_same:
                del self._polled[path]
                self._touched.add(path)
        return sorted(self._touched) if len(self._touched) <= _MOST_TOUCHED else None

    def touch(self, paths: list[str]) -> None:
        """Have paths looked at that changed without an event."""
        self._touched.update(paths)

    def add(self, path: str, descriptor: int, status: os.stat_result) -> None:
        if self._descriptor < 0:
            return
        if status.st_dev not in self._devices:
            self._devices[status.st_dev] = is_local(path)
        watch = -1
        if self._devices[status.st_dev] and len(self._watches) < self._room:
            # By its descriptor, since the path may lead elsewhere by now.
            place = b"/proc/self/fd/%d" % descriptor
            watch = _libc().inotify_add_watch(self._descriptor, place, _MASK)
        if watch < 0:
            self._has_failed = True
            self.close()
            return
        self._paths[watch], self._watches[path] = path, watch

    def covers(self, folder: str) -> bool:
        return folder in self._watches

    def folders(self) -> list[str]:
        return list(self._watches)

    def forget_under(self, folder: str) -> None:
        for path in [p for p in self._watches if p == folder or p.startswith(f"{folder}/")]:
            watch = self._watches.pop(path)
            self._paths.pop(watch, None)
            _libc().inotify_rm_watch(self._descriptor, watch)

    def poll(self, path: str, status: os.stat_result) -> None:
        """Check this path each time: a write through a mapping or another link raises no event."""
        has_room = path in self._polled or len(self._polled) < _MOST_POLLED
        if self._descriptor >= 0 and has_room and not in_git_folder(path):
            self._polled[path] = _stamp(status)

    def _drain(self) -> bool:
        while True:
            try:
                events = os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                return True
            at = 0
            while at < len(events):
                watch, mask, _, length = _EVENT.unpack_from(events, at)
                at += _EVENT.size + length
                if mask & _LOST_TRACK or (mask & _IS_FOLDER and mask & _MOVES):
                    self._trees = {}
                    return False
                self._note(watch, mask, os.fsdecode(events[at - length : at].rstrip(b"\0")))

    def _note(self, watch: int, mask: int, name: str) -> None:
        folder = self._paths.get(watch)
        if folder is None:
            return
        path = f"{folder}/{name}" if name else folder
        self._touched.add(path)
        if mask & _WATCH_ENDED:
            del self._paths[watch]
            if self._watches.get(folder) == watch:
                del self._watches[folder]
        elif mask & _IS_FOLDER and mask & _ENTRIES:
            self._watches.pop(path, None)


def watches_to_spare() -> int:
    """Half of the user's watches, so that editors still get theirs."""
    with suppress(OSError, ValueError), open("/proc/sys/fs/inotify/max_user_watches") as file:
        return min(int(file.read()) // 2, 100_000)
    return 0


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
