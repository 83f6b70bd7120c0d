"""The first program under Seatbelt: `canaries.py DESCRIPTOR HIDDEN FIXED SOCKET PORT COMMAND…`.

It tries what must fail, all of it guard's own, reports on DESCRIPTOR, and becomes the command
only if nothing gave way. It runs without guard's packages, so it imports none.
"""

import os
import signal
import socket
import sys
from collections.abc import Callable


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def _connect(family: int, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as link:
        link.connect(address)


def main() -> int:
    descriptor, hidden, fixed, address, port, *command = sys.argv[1:]
    folder = os.path.dirname(fixed)
    attempts: dict[str, Callable[[], object]] = {
        "a hidden file could be read": lambda: os.open(hidden, os.O_RDONLY),
        "a read-only file could be written": lambda: os.open(fixed, os.O_WRONLY),
        "a read-only file could be moved": lambda: os.rename(folder, f"{folder}-moved"),
        "a closed socket could be reached": lambda: _connect(socket.AF_UNIX, address),
    }
    if port != "0":
        closed = ("127.0.0.1", int(port))
        attempts["a closed port could be reached"] = lambda: _connect(socket.AF_INET, closed)
    failed = [name for name, attempt in attempts.items() if _works(attempt)]
    os.write(int(descriptor), (", ".join(failed) or "+").encode())
    os.close(int(descriptor))
    if failed:
        return 1
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"guard: cannot start {command[0]!a}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


if __name__ == "__main__":
    sys.exit(main())
