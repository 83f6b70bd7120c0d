"""Whether the server sees the machine as its caller does.

It inherits the mounts, user and limits of whoever started it. A caller with other mounts has other
files under the same paths, so the server gives way, and that caller starts one of its own.
"""

import os
import socket
import struct
import sys
from contextlib import suppress

_CREDENTIALS = struct.Struct("3i")
_LIMITS = ("AS", "DATA", "FSIZE", "CPU", "NOFILE", "NPROC")


def lift_limits() -> None:
    """Undo the first caller's soft limits and umask, as far as a process may."""
    import resource

    os.umask(0o077)
    for kind in _kinds():
        with suppress(OSError, ValueError):
            hard = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (hard, hard))


def shares_view(link: socket.socket) -> bool:
    """False if the process at the other end has other mounts or another user, or more room."""
    if sys.platform != "linux" or (own := _view("self")) is None:
        return True
    peer = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    pid, uid, _ = _CREDENTIALS.unpack(peer)
    return uid == os.geteuid() and _view(str(pid)) == own and not _has_more_room(pid)


def _view(process: str) -> tuple[str, int, int] | None:
    try:
        root = os.stat(f"/proc/{process}/root")
        return os.readlink(f"/proc/{process}/ns/mnt"), root.st_dev, root.st_ino
    except OSError:
        return None


def _has_more_room(pid: int) -> bool:
    import resource

    for kind in _kinds():
        if (own := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            with suppress(OSError):
                theirs = resource.prlimit(pid, kind)[0]
                if theirs == resource.RLIM_INFINITY or theirs > own:
                    return True
    return False


def _kinds() -> list[int]:
    import resource

    return [getattr(resource, f"RLIMIT_{name}") for name in _LIMITS]
