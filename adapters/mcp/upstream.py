"""What the proxy needs from a server, whether it is a child process or a URL."""

from collections.abc import Callable
from typing import Protocol

from guard_gateway.adapters.mcp.framing import Frame, Message


class Upstream(Protocol):
    def start(self, receive: Callable[[Frame], None], ended: Callable[[], None]) -> None:
        """Pass on each frame from the server, and call `ended` if it can send no more."""

    def send(self, message: Message) -> None:
        """Safe in any thread. A request gets a reply, unless the server ends first."""

    def finish(self) -> bool:
        """Nothing more will be sent. True if the server should now end by itself."""

    def stop(self) -> int:
        """End the server, pass on its last frames, and return the exit code."""
