"""The socket at which programs in the sandbox ask the supervisor for something.

A request is a JSON list of texts on one line, with any descriptors beside its first byte.
`["guard", CWD, WORDS…]` runs a command outside on the caller's standard streams, and is answered
with the exit code. `cli/from_sandbox.py` decides which commands may run so.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.launcher import isolation_flags
from guard_gateway.workspace.folders import is_within

SOCKET = "desk.sock"
# The number of a further descriptor that the command outside has been given.
LINK_VARIABLE = "GUARD_SANDBOX_LINK"
AT_ONCE = 64
_LONGEST = 1 << 20


def run_outside(folders: Folders, words: Sequence[str], link: int | None = None) -> int:
    """From inside: the exit code of `guard WORDS…` outside. Raises GuardError."""
    request = json.dumps(["guard", os.getcwd(), *words]).encode() + b"\n"
    with socket.socket(socket.AF_UNIX) as desk:
        try:
            desk.connect(str(folders.door / SOCKET))
            socket.send_fds(desk, [request[:1]], [0, 1, 2, *([] if link is None else [link])])
            desk.sendall(request[1:])
            return int(desk.recv(16))
        except (OSError, ValueError) as error:
            raise GuardError(
                "guard is out of reach inside `guard sandbox`. Run this outside it."
            ) from error


@dataclass(frozen=True)
class Desk:
    """The supervisor's side. Nothing but the words, and a folder in a checkout, is the caller's.

    Attributes:
        places: Where a command may run. The first stands in for any other folder.
        worktree: Opens a folder, or says why not.
    """

    folders: Folders
    env: Mapping[str, str]
    places: Sequence[str]
    worktree: Callable[[str], str]

    def serve(self, link: socket.socket) -> None:
        link.settimeout(10)
        first, descriptors, _, _ = socket.recv_fds(link, 1, 4)
        try:
            with link.makefile("rb") as stream:
                request = json.loads(first + stream.readline(_LONGEST))
            if not isinstance(request, list) or not all(isinstance(x, str) for x in request):
                return
            kind, place, *words = request
            if kind == "worktree":
                link.sendall(self.worktree(place).encode())
            if kind != "guard" or len(descriptors) < 3:
                return
            process = self._start(os.path.realpath(place), words, descriptors)
        except RecursionError:
            return
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        threading.Thread(target=_end_with_caller, args=(link, process), daemon=True).start()
        link.sendall(b"%d" % process.wait())
        link.shutdown(socket.SHUT_RDWR)

    def _start(self, cwd: str, words: list[str], streams: list[int]) -> "subprocess.Popen[bytes]":
        entry = (sys.executable, *isolation_flags(), "-m", "guard_gateway.cli.from_sandbox")
        given = (self.folders.config, self.folders.state, str(os.getpid()))
        return subprocess.Popen(
            (*entry, *given, *words),
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            pass_fds=streams[3:],
            cwd=cwd if any(is_within(cwd, each) for each in self.places) else self.places[0],
            env={**self.env, LINK_VARIABLE: "".join(map(str, streams[3:]))},
            start_new_session=True,
        )


def _end_with_caller(link: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        link.settimeout(None)
        link.recv(1)
    process.terminate()
