"""ssh in the sandbox: an agent that only lists keys and signs, and settings that name no key."""

import base64
import hashlib
import os
import re
import shlex
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from guard_gateway.sandbox.search import expand

SOCKET = "agent.sock"
# From draft-miller-ssh-agent. OpenSSH takes no message above 256 KiB.
_LIST, _SIGN, _EXTENSION, _FAILURE = b"\x0b", b"\x0d", b"\x1b", b"\x05"
_BIND = b"session-bind@openssh.com"
_LONGEST = 1 << 18
_SETTING = re.compile(r"\s*(\w+)[\s=]+(.*)")
_KEPT = ("host", "hostname", "user", "port", "hostkeyalias")


def filter_agent(agent: str, signed: Callable[[str], object], client: socket.socket) -> None:
    """Serve one client from the agent at this path. `signed` gets the key's fingerprint."""
    with socket.socket(socket.AF_UNIX) as real, client.makefile("rb") as requests:
        real.connect(agent)
        with real.makefile("rb") as replies:
            while message := _read(requests):
                kind, reply = message[:1], _FAILURE
                first = message[5 : 5 + int.from_bytes(message[1:5])]
                if kind == _SIGN:
                    digest = base64.b64encode(hashlib.sha256(first).digest())
                    signed(f"SHA256:{digest.decode().rstrip('=')}")
                if kind in (_LIST, _SIGN) or (kind, first) == (_EXTENSION, _BIND):
                    real.sendall(len(message).to_bytes(4) + message)
                    reply = _read(replies) or _FAILURE
                client.sendall(len(reply).to_bytes(4) + reply)


def _read(stream: BinaryIO) -> bytes:
    length = int.from_bytes(stream.read(4))
    message = stream.read(length) if length <= _LONGEST else b""
    return message if len(message) == length else b""


def write_settings(home: str, door: str, runtime: str, proxy: Sequence[str]) -> list[str]:
    """Fill `door`, which is `runtime` inside, and return the words that start ssh with it."""
    known = b""
    with suppress(OSError):
        known = Path(home, ".ssh", "known_hosts").read_bytes()
    Path(door, "known_hosts").write_bytes(known)
    quoted = os.path.join(runtime, "known_hosts").replace("%", "%%")
    lines = [f'UserKnownHostsFile "{quoted}"', "UpdateHostKeys no"]
    if proxy:
        lines.append(f"ProxyCommand {shlex.join(proxy).replace('%', '%%')} %h %p")
    lines += _aliases(os.path.join(home, ".ssh", "config"), home)
    Path(door, "ssh_config").write_bytes(os.fsencode("\n".join((*lines, ""))))
    return ["ssh", "-F", os.path.join(runtime, "ssh_config")]


def _aliases(path: str, home: str, depth: int = 0) -> Iterator[str]:
    """The lines of the user's settings that only say where a name leads."""
    try:
        lines = os.fsdecode(Path(path).read_bytes()).splitlines()
    except OSError:
        return
    block = "Host *"
    for found in filter(None, map(_SETTING.fullmatch, lines)):
        name = found[1].lower()
        if name in ("host", "match"):
            # A `Match` can run a command, so its block is made to match nothing.
            yield (block := f"Host {found[2]}" if name == "host" else "Host !*")
        elif name in _KEPT:
            yield f"{found[1]} {found[2]}"
        elif name == "include" and depth < 4:
            for each in sorted(expand(found[2].split(), os.path.join(home, ".ssh"), home)):
                yield from (*_aliases(each, home, depth + 1), block)
