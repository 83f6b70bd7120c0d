"""Server-sent events."""

from typing import NamedTuple

from guard_gateway.adapters.mcp.framing import MAX_LINE


class ServerEvent(NamedTuple):
    name: str
    data: bytes


class TooLarge(Exception):
    """An event or a body is over the limit for a message."""


class EventStream:
    """Reads events from chunks of bytes.

    Attributes:
        last_id: The id of the last whole event, from which a broken stream can resume.
        retry: The seconds to wait before resuming.
    """

    def __init__(self) -> None:
        self.last_id = ""
        self.retry = 1.0
        self.restart()

    def restart(self) -> None:
        """Forget a half-read event, as a new connection begins."""
        self._line = bytearray()
        self._data = bytearray()
        self._name = ""
        self._id = self.last_id
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        """The events that `chunk` completes, except empty ones. Raises TooLarge."""
        if not chunk:
            return []
        halved = self._after_cr and chunk.startswith(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        *ends, rest = chunk[halved:].replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        events = []
        for end in ends:
            line = bytes(self._line + end).removeprefix(b"\xef\xbb\xbf")
            self._line.clear()
            if line:
                self._field(line)
                continue
            if data := bytes(self._data).strip():
                events.append(ServerEvent(self._name or "message", data))
            self.last_id, self._name = self._id, ""
            self._data.clear()
        self._line += rest
        if len(self._line) + len(self._data) > MAX_LINE:
            raise TooLarge
        return events

    def _field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value + b"\n"
        elif name == b"event":
            self._name = value.decode(errors="replace")
        elif name == b"id" and value.isascii() and value.decode().isprintable():
            self._id = value.decode().strip()
        elif name == b"retry" and value.isdigit() and len(value) < 7:
            self.retry = int(value) / 1000
