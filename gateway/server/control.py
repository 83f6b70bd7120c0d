"""Starting, asking and stopping the resident server."""

import json
import os
import sys
import time
from contextlib import suppress
from typing import Any

from guard_gateway.config.folders import Folders
from guard_gateway.server.protocol import pack_request, unpack_reply

_PATIENCE = 5
# The shortest limit among the systems that have Unix sockets.
_LONGEST_PATH = 103
_BARE_PATH = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin:/run/current-system/sw/bin"


def why_no_server(folders: Folders) -> str | None:
    """Why decisions are made in process here, if they must be."""
    if sys.platform == "win32":
        return "this system has no Unix sockets"
    if len(os.fsencode(folders.socket)) > _LONGEST_PATH:
        return "the socket's path is too long"
    nearest = next(f for f in (folders.runtime, *folders.runtime.parents) if os.path.exists(f))
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
        return f"{folders.runtime} is not writable"
    return None


def start_server(folders: Folders, client: str) -> bool:
    """Make sure that something listens on the socket. False if no server can run here.

    The socket is bound here, under a lock, and handed to the server. So callers that arrive
    together start one server between them, and wait in its queue while it loads.
    """
    if sys.platform == "win32" or why_no_server(folders):
        return False
    import fcntl

    try:
        folders.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders.runtime.mkdir(mode=0o700, exist_ok=True)
        folders.runtime.chmod(0o700)
        with open(folders.runtime / "start.lock", "wb") as lock:
            give_up = time.monotonic() + _PATIENCE
            while time.monotonic() < give_up:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if not _is_listening(folders):
                        _spawn(folders, client)
                    return True
                time.sleep(0.005)
    except OSError:
        pass
    return False


def ask_server(folders: Folders, operation: str) -> dict[str, Any] | None:
    """The server's state after `operation`, or None if none is running. Raises TimeoutError."""
    if sys.platform == "win32":
        return None
    import socket

    try:
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(_PATIENCE)
            link.connect(str(folders.socket))
            link.sendall(pack_request(operation))
            reply = unpack_reply(b"".join(iter(lambda: link.recv(4096), b"")))
    except TimeoutError:
        raise
    except OSError:
        return None
    return json.loads(reply[0]) if reply else None


def server_status(folders: Folders) -> str:
    """A phrase for `guard status`."""
    try:
        state = ask_server(folders, "status")
    except TimeoutError:
        return "not answering; `guard stop` replaces it"
    if state:
        return f"running (pid {state['pid']}, {state['calls']} calls)"
    if why := why_no_server(folders):
        return f"not used, since {why}; each call is judged in its own process"
    return "not running; it starts with the next call"


def _is_listening(folders: Folders) -> bool:
    import socket

    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(_PATIENCE)
        try:
            link.connect(str(folders.socket))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
    return True


def _spawn(folders: Folders, client: str) -> None:
    import socket
    import subprocess

    from guard_gateway.hosts.launcher import isolation_flags

    folders.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folders.socket))
        folders.socket.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        words = (listener.fileno(), client, folders.config, folders.state)
        # The server belongs to no caller, so it gets nothing of this one's cwd or environment.
        server = subprocess.Popen(
            [sys.executable, *isolation_flags(), "-m", "guard_gateway.server", *map(str, words)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": _BARE_PATH, "LANG": "C.UTF-8"},
            pass_fds=(listener.fileno(),),
            start_new_session=True,
        )
        server.returncode = 0  # It outlives this process, and nobody waits for it.
    # Policy reads this, to know when an agent signals the server.
    (folders.runtime / "server.lock").write_text(str(server.pid))
