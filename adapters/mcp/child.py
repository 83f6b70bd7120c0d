"""A stdio server: the proxy's child, which never outlives it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence

from guard_gateway.adapters.mcp.framing import Frame, LineWriter, Message, chunks_of, frames

# Seconds between SIGTERM and SIGKILL.
GRACE = 2

# Leads the server's process group and waits on a pipe that only the proxy holds. However the proxy
# ends, even by SIGKILL, the pipe closes and the group goes, with the grandchildren of `npx`.
_LIFELINE = f"trap '' TERM; read -r line; kill -s TERM 0; sleep {GRACE}; kill -s KILL 0"


class Child:
    """An Upstream. Creating it starts the server, and raises OSError if that fails."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._lifeline = _start_lifeline()
        its_input, our_output = os.pipe()
        self._input, its_output = os.pipe()
        self._writer = LineWriter(our_output)
        self._reader: threading.Thread | None = None
        try:
            self._process = subprocess.Popen(
                _launchable(command),
                stdin=its_input,
                stdout=its_output,
                env=env,
                process_group=self._lifeline.pid if self._lifeline else None,
            )
        except OSError:
            self._end_lifeline()
            raise
        finally:
            os.close(its_input)
            os.close(its_output)

    def start(self, receive: Callable[[Frame], None], ended: Callable[[], None]) -> None:
        def read() -> None:
            try:
                for frame in frames(chunks_of(self._input)):
                    receive(frame)
                # Output closes a moment before the exit, whose code a signal would replace.
                self._wait(GRACE)
            finally:
                ended()

        def watch() -> None:
            # A grandchild may keep the output open after the server has gone.
            self._process.wait()
            ended()

        self._reader = threading.Thread(target=read, daemon=True)
        self._reader.start()
        threading.Thread(target=watch, daemon=True).start()

    def send(self, message: Message) -> None:
        self._writer.write(message)

    def finish(self) -> bool:
        # Closing waits for a write, which a server that has stopped reading never lets end.
        threading.Thread(target=self._writer.close, daemon=True).start()
        return True

    def stop(self) -> int:
        self._terminate()
        self._wait(GRACE)
        self._process.kill()
        code = self._process.wait()
        self._end_lifeline()
        if self._reader:
            self._reader.join(GRACE)
        return code if code >= 0 else 128 - code

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _terminate(self) -> None:
        with contextlib.suppress(OSError):
            if self._lifeline:
                os.killpg(self._lifeline.pid, signal.SIGTERM)
            if not self._lifeline or os.getpgid(self._process.pid) != self._lifeline.pid:
                self._process.terminate()

    def _end_lifeline(self) -> None:
        if self._lifeline:
            with contextlib.suppress(OSError):
                os.killpg(self._lifeline.pid, signal.SIGKILL)
            self._lifeline.communicate()


def _start_lifeline() -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", _LIFELINE],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        cwd="/",
        process_group=0,
    )


def _launchable(command: Sequence[str]) -> list[str]:
    # Windows finds `npx.cmd` only by its full name.
    found = shutil.which(command[0]) if sys.platform == "win32" else None
    return [found or command[0], *command[1:]]
