"""Changes a sandbox while it runs: `python -I -S steward.py DESCRIPTOR`.

It joins the sandbox's user, mount and network namespaces, where it has the privileges that the
command lacks. It stays out of the process namespace, so the command cannot see it. It takes orders
only on DESCRIPTOR, from the supervisor. It runs without guard's packages, so it imports none.
"""

import _socket
import ctypes
import fcntl
import os
import sys

_GET_OWNER = 0xB701
_READ_ONLY, _NO_SETUID, _NO_DEVICES, _REMOUNT, _BIND, _RECURSIVE = 1, 2, 4, 32, 4096, 16384
_OPEN_TREE, _MOVE_MOUNT = 428, 429
_HERE, _NO_FOLLOW, _CLONE, _FROM_DESCRIPTOR = -100, 0x100, 1, 4
_LIBC = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *words: int | bytes | None) -> int:
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in words)
    result: int = getattr(_LIBC, name)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def _enter(pid: bytes, *kinds: bytes) -> None:
    spaces = [os.open(b"/proc/%s/ns/%s" % (pid, kind), os.O_RDONLY) for kind in kinds]
    # bubblewrap puts the command in a second user namespace, which does not own the others.
    for space in (fcntl.ioctl(spaces[0], _GET_OWNER), *spaces):
        _call("setns", space, 0)


def _mount(source: bytes, path: bytes, flags: int) -> None:
    if os.path.realpath(path) != path:
        raise OSError(40, "")
    _call("mount", source, path, None, _BIND | _RECURSIVE, None)
    # A flag that came from outside cannot be dropped.
    flags |= _NO_SETUID | _NO_DEVICES | (os.statvfs(path).f_flag & os.ST_NOEXEC)
    _call("mount", None, path, None, _REMOUNT | _BIND | flags, None)


def _hide(path: bytes) -> None:
    if os.path.isdir(path) and os.path.realpath(path) == path:
        _call("mount", b"tmpfs", path, b"tmpfs", _READ_ONLY | _NO_SETUID | _NO_DEVICES, None)
    else:
        _mount(b"/dev/null", path, _READ_ONLY)


def _link(link: bytes, path: bytes) -> None:
    """Mount the symbolic link itself, which only these newer calls can do."""
    copy = _call("syscall", _OPEN_TREE, _HERE, link, _CLONE | _NO_FOLLOW)
    try:
        _call("syscall", _MOVE_MOUNT, copy, b"", _HERE, path, _FROM_DESCRIPTOR)
    finally:
        os.close(copy)


def _obey(order: bytes, *words: bytes) -> "_socket.socket | None":
    if order == b"enter":
        _enter(*words)
    elif order in (b"read", b"write"):
        _mount(words[0], words[0], _READ_ONLY if order == b"read" else 0)
    elif order == b"none":
        _hide(*words)
    elif order == b"link":
        _link(*words)
    else:
        made = _socket.socket(_socket.AF_INET6 if b":" in words[0] else _socket.AF_INET)
        if order == b"listen":
            made.bind((words[0], int(words[1])))
            made.listen(_socket.SOMAXCONN)
        return made
    return None


def main() -> None:
    link = _socket.socket(fileno=int(sys.argv[1]))
    while order := link.recv(1 << 16):
        try:
            made = _obey(*order.split(b"\0"))
        except OSError as error:
            link.send(b"%d" % (error.errno or 22))
            continue
        if made is None:
            link.send(b"0")
        else:
            number = made.fileno().to_bytes(4, sys.byteorder)
            link.sendmsg([b"0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, number)])
            made.close()


if __name__ == "__main__":
    main()
