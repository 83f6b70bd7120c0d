"""The sockets of programs that would act outside the sandbox for whoever connects."""

import os
import stat
from collections.abc import Iterator, Mapping

from guard_gateway.sandbox.search import expand

SOCKET_VARIABLES = (
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "GNOME_KEYRING_CONTROL", "SSH_AUTH_SOCK"),
    *("SSH_AGENT_PID", "GPG_AGENT_INFO", "DOCKER_HOST", "CONTAINER_HOST", "TMUX", "STY"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SESSION_MANAGER"),
)
_USUAL = (
    *("/tmp/.X11-unix", "/tmp/.ICE-unix", "/tmp/tmux-[0-9]*", "/tmp/ssh-??????*", "/tmp/screens"),
    *("~/.Xauthority", "~/.docker/run", "~/.docker/desktop", "~/.screen", "/mnt/wslg"),
)


def session_sockets(env: Mapping[str, str], home: str) -> Iterator[str]:
    """The usual ones outside `/run`, which is hidden whole, and those that variables name."""
    yield from expand(_USUAL, None, home)
    for name in SOCKET_VARIABLES:
        # As in `unix:path=/a/b,guid=1`, `unix:///a/b` and `/a/b,1,0`.
        _, slash, rest = env.get(name, "").partition("/")
        path = slash + rest.lstrip("/").partition(",")[0]
        if _is_socket(path) or (name == "XAUTHORITY" and os.path.isfile(path)):
            yield path
        elif name == "XDG_RUNTIME_DIR" and path:
            yield from filter(_is_socket, expand(("*", "*/*"), path, home))


def bound_sockets() -> Iterator[str]:
    """Every socket file that some program has open now."""
    with open("/proc/net/unix", "rb") as table:
        paths = {os.fsdecode(line.rstrip(b"\n").split(None, 7)[-1]) for line in table}
    return (path for path in paths if os.path.isabs(path) and _is_socket(path))


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return False
