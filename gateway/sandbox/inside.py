"""The first program in the sandbox: `python -I -S inside.py DESCRIPTOR RUNTIME COMMAND…`.

It does what bubblewrap cannot, reports on DESCRIPTOR, and becomes the command. It runs without
guard's packages, so it imports none.
"""

import ctypes
import os
import signal
import struct
import sys

# Landlock's system calls and flags, from linux/landlock.h.
_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = _ABSTRACT_SOCKETS = 1
_MOVE_FILES, _SOCKET_FILES = 1 << 13, 1 << 16
# The versions of Landlock that can shut out each kind of socket.
SHUTS_ABSTRACT_SOCKETS, SHUTS_SOCKET_FILES = 6, 9


def landlock_version() -> int:
    """0 if the kernel has no Landlock."""
    try:
        return _call(_CREATE, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def _call(*words: int | bytes | None) -> int:
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in words)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _shut_out_sockets(runtime: str) -> None:
    """Leave only the sockets that are made in the sandbox, and those in `runtime`."""
    version = landlock_version()
    if version < SHUTS_ABSTRACT_SOCKETS:
        return
    # Any rule on files also forbids moving them between folders, unless that is granted.
    grants = {runtime: _SOCKET_FILES, "/": _MOVE_FILES} if version >= SHUTS_SOCKET_FILES else {}
    handled = struct.pack("=QQQ", sum(grants.values()), 0, _ABSTRACT_SOCKETS)
    rules = _call(_CREATE, handled, len(handled), 0)
    for folder, right in grants.items():
        grant = struct.pack("=Qi", right, os.open(folder, os.O_PATH))
        _call(_ADD_RULE, rules, _PATH_BENEATH, grant, 0)
    _call(_RESTRICT, rules, 0)


def main() -> int:
    descriptor, runtime, *command = sys.argv[1:]
    _shut_out_sockets(runtime)
    os.write(int(descriptor), b"+")
    # The supervisor first opens the ways out, and starts to watch the mounts.
    if not os.read(int(descriptor), 1):
        return 1
    os.close(int(descriptor))
    # Python changes these signals, and may add a locale to `os.environ`.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    with open("/proc/self/environ", "rb") as file:
        pairs = [each.partition(b"=") for each in file.read().split(b"\0")]
    try:
        os.execvpe(command[0], command, {name: value for name, _, value in pairs if name})
    except OSError as error:
        print(f"guard: cannot start {command[0]!a}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


if __name__ == "__main__":
    sys.exit(main())
