"""A wrapped server in `guard sandbox`: the server stays inside, and the proxy runs outside.

The command comes from inside, so it must not be started outside; and the proxy needs config, pins
and the record, which are hidden inside. A socket joins the two.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from guard_gateway.adapters.mcp.child import GRACE
from guard_gateway.adapters.mcp.framing import (
    PARSE_ERROR,
    BadFrame,
    Frame,
    LineWriter,
    Message,
    chunks_of,
    frames,
    member,
)
from guard_gateway.adapters.mcp.upstream import Upstream
from guard_gateway.config.folders import Folders
from guard_gateway.sandbox.desk import run_outside

# Notifications that only cross the socket.
_BAD, _ENDED, _FINISH = "guard/bad-frame", "guard/ended", "guard/finish"


def _note(method: str, **params: object) -> Message:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def run_bridged(folders: Folders, name: str, upstream: Upstream) -> int:
    """Inside: serve `upstream` to a proxy outside, which takes over the standard streams."""
    ours, theirs = socket.socketpair()
    writer = LineWriter(ours.fileno())
    stopping, codes = threading.Lock(), list[int]()

    def stop() -> int:
        with stopping:
            if not codes:
                codes.append(upstream.stop())
                writer.write(_note(_ENDED, code=codes[0]))
        return codes[0]

    def receive(frame: Frame) -> None:
        if isinstance(frame, BadFrame):
            about = {"why": str(frame), "text": frame.text[:4000], "request": frame.is_request}
            frame = _note(_BAD, about=frame.id, **about)
        writer.write(frame)

    def pass_on() -> None:
        for frame in frames(chunks_of(ours.fileno())):
            if isinstance(frame, BadFrame):
                continue
            if frame.get("method") == _FINISH:
                upstream.finish()
            else:
                upstream.send(frame)

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    upstream.start(receive, lambda: threading.Thread(target=stop, daemon=True).start())
    threading.Thread(target=pass_on, daemon=True).start()
    try:
        return run_outside(folders, ("mcp", f"--server={name}"), theirs.fileno())
    finally:
        theirs.close()
        stop()


class Bridged:
    """Outside: an Upstream for the server at the other end of `descriptor`."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._writer = LineWriter(descriptor)
        self._code = 0
        self._ended = threading.Event()

    def start(self, receive: Callable[[Frame], None], ended: Callable[[], None]) -> None:
        def read() -> None:
            with suppress(OSError):
                for frame in frames(chunks_of(self._descriptor)):
                    if isinstance(frame, BadFrame) or frame.get("method") not in (_BAD, _ENDED):
                        receive(frame)
                    elif frame["method"] == _BAD:
                        receive(_bad_frame(member(frame, "params")))
                    else:
                        code = member(frame, "params").get("code")
                        self._code = code if isinstance(code, int) else 1
                        break
            self._ended.set()
            ended()

        threading.Thread(target=read, daemon=True).start()

    def send(self, message: Message) -> None:
        if message.get("method") != _FINISH:
            self._writer.write(message)

    def finish(self) -> bool:
        # A server that has stopped reading would never let this write end.
        threading.Thread(target=self._writer.write, args=(_note(_FINISH),), daemon=True).start()
        return True

    def stop(self) -> int:
        self._ended.wait(GRACE / 10)
        return self._code


def _bad_frame(params: Message) -> BadFrame:
    about = params.get("about")
    id = about if isinstance(about, int | str) else None
    why, text = str(params.get("why"))[:200], str(params.get("text", ""))
    return BadFrame(PARSE_ERROR, why, id, bool(params.get("request")), text)
