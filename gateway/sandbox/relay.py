"""The socket that hooks in the sandbox reach. It passes their calls to the resident server.

A sandboxed hook cannot start the server, so this does. And since anything in the sandbox can write
a request, none may stop the server or choose where it connects and what it runs.
"""

import os
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress

from guard_gateway.datatypes.limits import CLIENT_DEADLINE
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.sandbox.streams import serving, unix_listener
from guard_gateway.server.control import start_server
from guard_gateway.server.protocol import Request, read_request

_ROUTES = ("HOME", "USERPROFILE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
# The server finds the keyring by these, and the sandbox is not given them all.
_SESSION = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "USER", "LOGNAME")
_AT_ONCE = 32


def fixed_variables(
    names: Iterable[str], outside: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str | None]:
    """What the server is told of `names` and of its routes, whatever a request says.

    A key that the sandbox was not `given` is left out, since a reply may quote a variable.
    """
    fixed = {name: given.get(name) for name in (*names, *_ROUTES)}
    return fixed | {name: outside.get(name) for name in _SESSION}


def relay(
    folder: str,
    launcher: Launcher,
    fixed: Mapping[str, str | None],
    before: Callable[[], None] = lambda: None,
) -> AbstractContextManager[None]:
    """Listens in `folder`, under the name of the server's socket. `before` precedes each call."""

    def serve(link: socket.socket) -> None:
        # A client that gets no whole reply finds no config, and stops the call.
        with link.makefile("rb") as stream:
            link.settimeout(CLIENT_DEADLINE)
            request = read_request(stream)
            if request.operation == "hook":
                before()
                _pass_on(_rewritten(request, launcher, fixed), link, launcher)

    return serving(unix_listener(folder, launcher.folders.socket.name), serve, _AT_ONCE)


def _rewritten(request: Request, launcher: Launcher, fixed: Mapping[str, str | None]) -> bytes:
    env = {**(request.env or {}), **fixed}
    fields = (
        *("hook", launcher.python, launcher.client, request.host),
        *(str(launcher.folders.config), request.cwd),
        *(f"{name}={value}" for name, value in env.items() if value is not None),
    )
    blocks = (os.fsencode("\0".join(fields)), request.payload)
    return b"".join(len(block).to_bytes(4) + block for block in blocks)


def _pass_on(request: bytes, link: socket.socket, launcher: Launcher) -> None:
    # There may be no server, or an outdated one that hangs up and leaves.
    for _ in range(3):
        with socket.socket(socket.AF_UNIX) as server:
            server.settimeout(CLIENT_DEADLINE)
            reply = b""
            with suppress(FileNotFoundError, ConnectionError):
                server.connect(str(launcher.folders.socket))
                server.sendall(request)
                reply = server.recv(1 << 16)
            if reply:
                while reply:
                    link.sendall(reply)
                    reply = server.recv(1 << 16)
                return
        start_server(launcher.folders, launcher.client)
