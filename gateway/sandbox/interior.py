"""A running sandbox as the supervisor sees it: its mounts, its ports and its processes."""

import errno
import glob
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guard_gateway.sandbox.layout import Reach


class Interior:
    """Starts the steward. Its methods are safe in any thread, and raise OSError."""

    def __init__(self) -> None:
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("steward.py")
        with theirs:
            self._steward = subprocess.Popen(
                (os.path.realpath(sys.executable), "-I", "-S", script, str(theirs.fileno())),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={},
                cwd="/",
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._lock = threading.Lock()
        self._first = 0
        self._failure: OSError | None = OSError(errno.ESRCH, "the sandbox has not started")

    def close(self) -> None:
        self._steward.kill()
        self._steward.wait()
        self._link.close()

    def enter(self, pid: int, *, own_network: bool) -> None:
        """`pid` is the command's, before it runs. A failure is raised by what needs the steward."""
        # The command may move to other namespaces. Its parent, bubblewrap's init, stays.
        self._first = int(_status(pid)[1])
        try:
            self._order("enter", str(pid), "mnt", *(("net",) if own_network else ()))
            self._failure = None
        except OSError as error:
            self._failure = error

    def mount(self, path: str, reach: Reach) -> None:
        self._ask(reach.value, path)

    def mount_link(self, link: str, path: str) -> None:
        """Show the symbolic link `link` in place of the file `path`."""
        self._ask("link", link, path)

    def listen(self, address: str, port: int) -> socket.socket:
        return socket.socket(fileno=self._ask("listen", address, str(port))[0])

    def connect(self, address: str, port: int) -> socket.socket:
        link = socket.socket(fileno=self._ask("socket", address)[0])
        try:
            link.connect((address, port))
        except OSError:
            link.close()
            raise
        return link

    def mounted(self) -> set[str]:
        table = Path(f"/proc/{self._first}/mountinfo").read_bytes()
        paths = (line.split(b" ")[4] for line in table.split(b"\n") if line)
        return {
            os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), path))
            for path in paths
        }

    @contextmanager
    def paused(self) -> Iterator[list[int]]:
        """Stops every process inside, and gives their ids."""
        seen: list[int] = []
        stopped = []
        try:
            # Parents stop first and go on last, so that no shell sees a job stop.
            while new := [pid for pid in self._processes() if pid not in seen]:
                for pid in new:
                    seen.append(pid)
                    with suppress(OSError):
                        if _status(pid)[0] != b"T":
                            os.kill(pid, signal.SIGSTOP)
                            stopped.append(pid)
            # A signal takes effect only once the system call that is under way has ended.
            deadline = time.monotonic() + 1
            for pid in stopped:
                with suppress(OSError):
                    while _status(pid)[0] == b"R" and time.monotonic() < deadline:
                        time.sleep(0.001)
            yield seen
        finally:
            for pid in reversed(stopped):
                with suppress(OSError):
                    os.kill(pid, signal.SIGCONT)

    def end(self) -> None:
        """Kill everything inside."""
        with suppress(ProcessLookupError):
            os.kill(self._first, signal.SIGKILL)

    def _processes(self) -> list[int]:
        found = [self._first]
        for pid in found:
            found += _children(pid)
        return found[1:]

    def _ask(self, *words: str) -> list[int]:
        if self._failure:
            raise self._failure
        return self._order(*words)

    def _order(self, *words: str) -> list[int]:
        with self._lock:
            self._link.send(os.fsencode("\0".join(words)))
            reply, descriptors, _, _ = socket.recv_fds(self._link, 16, 1)
        if code := int(reply or errno.EPIPE):
            raise OSError(code, os.strerror(code))
        return descriptors


def _status(pid: int | str) -> list[bytes]:
    """The state, the parent, and so on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def _children(pid: int) -> list[int]:
    found = []
    if os.path.exists("/proc/thread-self/children"):
        for listing in glob.glob(f"/proc/{pid}/task/*/children"):
            with suppress(OSError):
                found += Path(listing).read_text().split()
    else:
        for other in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                found += [other] if int(_status(other)[1]) == pid else []
    return list(map(int, found))
