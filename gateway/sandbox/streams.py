"""Serving a listening socket in threads, and joining two connections."""

import errno
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_CHUNK = 1 << 18
_PASSING = (errno.EMFILE, errno.ENFILE, errno.ECONNABORTED, errno.ENOBUFS)


def unix_listener(folder: str, name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # By way of a descriptor, since a socket's path has a short limit.
        way = f"/proc/self/fd/{descriptor}" if sys.platform == "linux" else folder
        listener.bind(f"{way}/{name}")
        listener.listen(socket.SOMAXCONN)
    except OSError:
        listener.close()
        raise
    finally:
        os.close(descriptor)
    return listener


@contextmanager
def serving(
    listener: socket.socket, handle: Callable[[socket.socket], None], at_once: int
) -> Iterator[None]:
    """Calls `handle` for each connection, and closes it. Those past `at_once` wait their turn."""
    room = threading.Semaphore(at_once)

    def serve(link: socket.socket) -> None:
        try:
            with link, suppress(OSError, ValueError):
                handle(link)
        finally:
            room.release()

    def accept() -> None:
        while room.acquire():
            try:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
            except OSError as error:
                if error.errno not in _PASSING:
                    return
                room.release()
                time.sleep(0.1)

    with listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def join(one: socket.socket, other: socket.socket) -> None:
    """Copy bytes both ways until both have ended."""
    for link in (one, other):
        link.settimeout(None)
        with suppress(OSError):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    back = threading.Thread(target=_copy, args=(other, one), daemon=True)
    back.start()
    _copy(one, other)
    back.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        _pour(source, target)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        # This also wakes the copy in the other direction.
        for link in (source, target):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)


def _pour(source: socket.socket, target: socket.socket) -> None:
    if sys.platform != "linux":
        while chunk := source.recv(_CHUNK):
            target.sendall(chunk)
        return
    import fcntl

    # Through a pipe, the bytes stay in the kernel.
    outlet, inlet = os.pipe()
    try:
        moved = 0
        while left := os.splice(source.fileno(), inlet, 4 * _CHUNK):
            # A user's pipes share a quota, so only a large transfer gets a large one.
            if moved < _CHUNK <= moved + left:
                with suppress(OSError):
                    fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, 4 * _CHUNK)
            moved += left
            while left:
                left -= os.splice(outlet, target.fileno(), left)
    finally:
        os.close(outlet)
        os.close(inlet)
