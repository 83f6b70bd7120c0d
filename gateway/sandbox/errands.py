"""Small jobs for programs in the sandbox. It runs without guard's packages, so it imports none.

`connect HOST PORT` is ssh's way through the proxy. `worktree SOCKET WORDS…` comes before
`git WORDS…`, and asks the supervisor for the folder that a new worktree needs.
"""

import base64
import json
import os
import socket
import sys
import threading
from contextlib import suppress


def connect(host: str, port: str) -> int:
    login, _, address = os.environ["https_proxy"].removeprefix("http://").rpartition("@")
    proxy, _, number = address.partition(":")
    is_local = host in ("localhost", "127.0.0.1", "::1")
    link = socket.create_connection((host, int(port)) if is_local else (proxy, int(number)))
    stream = link.makefile("rb")
    if not is_local:
        name = f"[{host}]" if ":" in host else host
        field = f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}"
        link.sendall(f"CONNECT {name}:{port} HTTP/1.1\r\n{field}\r\n\r\n".encode())
        status = stream.readline()
        while stream.readline().strip():
            pass
        if status.split()[1:2] != [b"200"]:
            sys.stderr.buffer.write(stream.read())
            return 1

    def send() -> None:
        with suppress(OSError):
            while chunk := os.read(0, 1 << 16):
                link.sendall(chunk)
            link.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    while chunk := stream.read1(1 << 16):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
    return 0


def worktree_path(words: list[str]) -> str | None:
    """The folder that `git WORDS…` would make, if it is `worktree add`."""
    folder, plain, rest = os.getcwd(), list[str](), iter(words)
    for word in rest:
        if word == "-C" and not plain:
            folder = os.path.join(folder, next(rest, ""))
        elif word in (("-b", "-B", "--reason") if plain else ("-c", "--git-dir", "--work-tree")):
            next(rest, "")
        elif not word.startswith("-"):
            plain.append(word)
    is_add = plain[:2] == ["worktree", "add"] and plain[2:]
    return os.path.realpath(os.path.join(folder, plain[2])) if is_add else None


def worktree(address: str, *words: str) -> int:
    nearest = path = worktree_path([*words])
    while nearest and not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if nearest and not os.access(nearest, os.W_OK):
        os.chdir(os.path.dirname(address))
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(os.path.basename(address))
            link.sendall(json.dumps(["worktree", path]).encode() + b"\n")
            sys.stderr.buffer.write(link.makefile("rb").read())
    return 0


if __name__ == "__main__":
    try:
        sys.exit((connect if sys.argv[1] == "connect" else worktree)(*sys.argv[2:]))
    except OSError as error:
        sys.exit(f"guard: {error}")
