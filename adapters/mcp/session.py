"""One connection on stdin and stdout, from its start to the server's exit code."""

import os
import signal
import threading
import time
from collections.abc import Callable

from guard_gateway.adapters.mcp import messages
from guard_gateway.adapters.mcp.framing import Frame, LineWriter, Message, chunks_of, frames
from guard_gateway.adapters.mcp.proxy import Proxy
from guard_gateway.adapters.mcp.referee import Referee
from guard_gateway.adapters.mcp.upstream import Upstream
from guard_gateway.datatypes.failure import describe
from guard_gateway.datatypes.limits import DECISION_DEADLINE

OWN_FAULT = 70

# Seconds after the end of input: for the replies still due, then for the server to exit.
_DRAIN = 10
_EXIT = 2
_POLL = 0.01
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP")


class Connection:
    def __init__(self, referee: Referee, upstream: Upstream) -> None:
        self._upstream = upstream
        # Whatever else prints in this process, a plugin for one, must not reach the client.
        self._output = LineWriter(os.dup(1))
        os.dup2(2, 1)
        self._proxy = Proxy(referee, self._to_client, upstream.send, self._crash)
        self._woken = threading.Event()
        self._server_ended = False
        self._hurried = False
        self._crashed = False

    def run(self) -> int:
        """Relay until either side ends or a signal comes. Call it from the main thread."""
        for name in _SIGNALS:
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._on_signal)
        self._upstream.start(self._from_server, self._on_server_end)
        threading.Thread(target=self._read_client, daemon=True).start()
        # A signal handler may not take the event's lock, so its flag is polled.
        while not (self._woken.wait(0.25) or self._hurried):
            pass
        proxy = self._proxy
        self._wait_while(lambda: proxy.is_judging and not self._server_ended, DECISION_DEADLINE)
        ends_itself = self._upstream.finish()
        self._wait_while(lambda: proxy.awaits_server and not self._server_ended, _DRAIN)
        self._wait_while(lambda: ends_itself and not self._server_ended, _EXIT)
        code = self._upstream.stop()
        self._wait_while(lambda: proxy.is_screening, DECISION_DEADLINE)
        if not self._hurried:
            proxy.abandon(f"The MCP server ended, with exit code {code}, before it answered.")
        return OWN_FAULT if self._crashed else code

    def _wait_while(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while condition() and not self._hurried and time.monotonic() < deadline:
            time.sleep(_POLL)

    def _read_client(self) -> None:
        try:
            for frame in frames(chunks_of(0)):
                self._proxy.from_client(frame)
        except Exception as error:
            self._crash(error)
        self._woken.set()

    def _from_server(self, frame: Frame) -> None:
        try:
            self._proxy.from_server(frame)
        except Exception as error:
            self._crash(error)

    def _to_client(self, message: Message) -> None:
        if not self._output.write(message):
            self._hurried = True
            self._woken.set()

    def _on_server_end(self) -> None:
        self._server_ended = True
        self._woken.set()

    def _on_signal(self, number: int, frame: object) -> None:
        self._hurried = True

    def _crash(self, error: Exception) -> None:
        messages.warn(f"The proxy ends, and its server with it. {describe(error)}")
        self._crashed = self._hurried = True
        self._woken.set()
