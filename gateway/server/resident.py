"""The per-user server, which keeps imports and tables off the path of a call."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.config.policy_files import policy_files
from guard_gateway.datatypes.failure import LimitError
from guard_gateway.datatypes.limits import CLIENT_DEADLINE, DECISION_DEADLINE
from guard_gateway.export.background import keep_exporting
from guard_gateway.hosts.launcher import isolation_flags
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.server.direct import caller_of, packed, too_slow
from guard_gateway.server.peers import shares_view
from guard_gateway.server.protocol import TAKEN, Request, pack_reply, read_request

IDLE_SECONDS = 30 * 60
# A parser or pattern holds the interpreter's lock while it runs, and memory that a huge payload
# took is not given back. So one of this size is judged in a process of its own.
LARGE_PAYLOAD = 256 << 10


class ResidentServer:
    """Serves each connection in a thread until it is idle, stopped, replaced or out of date."""

    def __init__(
        self, listener: socket.socket, folders: Folders, client: str, idle: float = IDLE_SECONDS
    ) -> None:
        self._listener = listener
        self._folders = folders
        self._idle = idle
        self._socket = _stamp(folders.socket)
        self._identity = (sys.executable, client, str(folders.config))
        # Installing, upgrading or removing any package touches the folder that holds it.
        self._watched = [client, *(path for path in sys.path if path.endswith("-packages"))]
        self._installed = list(map(_stamp, self._watched))
        self._policy = policy_files(folders.policy)
        self._pipeline = Pipeline(folders, watch=True)
        self._calls = 0
        self._last_used = time.monotonic()
        self._leaving = threading.Lock()

    def serve(self) -> None:
        self._listener.settimeout(min(1, self._idle))
        stop = threading.Event()
        exporting = (self._folders, lambda: self._pipeline.own_config().export, stop)
        threading.Thread(target=keep_exporting, args=exporting, daemon=True).start()
        while True:
            try:
                link, _ = self._listener.accept()
            except TimeoutError:
                if time.monotonic() - self._last_used > self._idle:
                    self._leave()
                if _stamp(self._folders.socket) != self._socket:
                    break
                continue
            self._last_used = time.monotonic()
            threading.Thread(target=self._serve_one, args=(link,), daemon=True).start()
        stop.set()
        give_up = time.monotonic() + CLIENT_DEADLINE
        for thread in threading.enumerate():
            if thread.name.endswith("(_serve_one)"):
                thread.join(max(0, give_up - time.monotonic()))
        self._pipeline.close()

    def _serve_one(self, link: socket.socket) -> None:
        # A client that gets no whole reply decides by itself.
        with link, suppress(OSError, ValueError), link.makefile("rb") as stream:
            link.settimeout(CLIENT_DEADLINE)
            request = read_request(stream)
            if request.operation in ("status", "stop"):
                if request.operation == "stop":
                    self._leave()
                state = {"pid": os.getpid(), "calls": self._calls}
                link.sendall(TAKEN + pack_reply(json.dumps(state).encode()))
            elif request.operation == "hook" and self._is_current(request) and shares_view(link):
                link.sendall(TAKEN)
                self._calls += 1
                link.sendall(self._answer(request))
            elif request.operation == "hook":
                self._leave()

    def _is_current(self, request: Request) -> bool:
        same = (request.python, request.client, request.config) == self._identity
        # The policy says which plugins load, and one that has loaded cannot be taken out.
        if self._pipeline.registry.has_outsiders:
            same = same and policy_files(self._folders.policy) == self._policy
        return same and list(map(_stamp, self._watched)) == self._installed

    def _answer(self, request: Request) -> bytes:
        caller = caller_of(request.cwd, request.env or {})
        if len(request.payload) < LARGE_PAYLOAD:
            return packed(respond(self._pipeline, request.host, request.payload, caller))
        # The caller goes in as data: a sandboxed agent must not set the environment of a process
        # that runs outside its sandbox.
        about = [*map(str, (self._folders.config, self._folders.state)), request.host]
        header = json.dumps([*about, request.cwd, request.env]).encode()
        try:
            return subprocess.run(
                [sys.executable, *isolation_flags(), "-m", "guard_gateway.server.worker"],
                input=b"\n".join((header, request.payload)),
                stdout=subprocess.PIPE,
                timeout=DECISION_DEADLINE,
                check=True,
            ).stdout
        except subprocess.TimeoutExpired:
            error = too_slow()
        except subprocess.CalledProcessError:
            # The client must not try it too: if that were killed, the host would run the call.
            error = LimitError("The call took more memory than there is. Make it in parts.")
        return packed(respond(self._pipeline, request.host, request.payload, caller, error))

    def _leave(self) -> None:
        """Stop taking calls. Those that are queued or under way are still answered."""
        with self._leaving, suppress(OSError):
            if _stamp(self._folders.socket) == self._socket:
                self._folders.socket.unlink()


def _stamp(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
