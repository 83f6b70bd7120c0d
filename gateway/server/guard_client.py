"""The thin client: `python -I -S guard_client.py HOST CONFIG STATE [INSTALLED_IN]`.

It is compiled afresh on every call, and any import beyond these doubles its time, so it only
relays bytes. `protocol.py` describes them; `fallback.py` does the rest.
"""

import sys
import time


def relay(header: bytes, payload: bytes, path: str) -> bytes:
    """The server's bytes, as many as came in time."""
    import _socket

    reply = b""
    link = _socket.socket(_socket.AF_UNIX)
    try:
        link.settimeout(5)
        link.connect(path)
        reply = b"?"
        link.sendall(len(header).to_bytes(4) + header + len(payload).to_bytes(4))
        link.sendall(payload)
        reply = link.recv(1 << 16)
        link.settimeout(45)
        while reply and (more := link.recv(1 << 20)):
            reply += more
    except TimeoutError:
        reply = b"!" if reply[:1] == b"+" else b"?"
    except OSError:
        reply = b""
    link.close()
    return reply


def read_payload() -> bytes:
    """Stdin, up to just past the limit. If it is still open after five seconds, what has come."""
    data = bytearray()
    alarm = __import__("_signal")
    try:
        if sys.platform != "win32":
            alarm.signal(alarm.SIGALRM, alarm.default_int_handler)
            alarm.alarm(5)
        with open(0, "rb", 0, closefd=False) as stdin:
            # A host that cannot finish writing may take that for a crash, and run the call.
            while more := stdin.read(1 << 16):
                data += more[: (32 << 20) + 1 - len(data)]
    except (KeyboardInterrupt, OSError):
        pass
    if sys.platform != "win32":
        alarm.alarm(0)
    return bytes(data)


def account_home() -> str:
    """For a managed hook, which serves every user. A repository can set `HOME`."""
    if sys.platform == "win32":
        return str(__import__("nt").environ["USERPROFILE"])
    import posix
    import pwd

    try:
        return pwd.getpwuid(posix.getuid()).pw_dir
    except KeyError:
        return posix.environ[b"HOME"].decode(errors="surrogateescape")


def main() -> int:
    started, payload = time.monotonic(), read_payload()
    header = reply = b""
    if sys.argv[2][:1] == "~":
        sys.argv[2:4] = (account_home().rstrip("/") + each[1:] for each in sys.argv[2:4])
    if sys.platform != "win32":
        import posix

        try:
            cwd = posix.getcwdb()
        except OSError:
            cwd = b"/"
        words = "\0".join(("hook", sys.executable, *sys.argv[:3])).encode(errors="surrogateescape")
        header = b"\0".join((words, cwd, *map(b"=".join, posix.environ.items())))
        reply = relay(header, payload, sys.argv[3] + "/run/guard.sock")
    if reply[:1] != b"+" or len(reply) != 10 + int.from_bytes(reply[2:6]):
        import os
        import site

        site.main()
        folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        if folder not in sys.path and os.path.isdir(folder + "/guard_gateway"):
            site.addsitedir(folder)  # `pip install --user`, which -I hides
        from guard_gateway.server.code_cache import CodeCache

        with CodeCache():
            from guard_gateway.server.fallback import recover

            reply = recover(reply, payload, lambda path: relay(header, payload, path), started)
    split = 10 + int.from_bytes(reply[6:10])
    sys.stdout.buffer.write(reply[10:split])
    sys.stderr.buffer.write(reply[split:])
    return reply[1]


if __name__ == "__main__":
    try:
        code = main()
    except BaseException as error:
        code = 2
        sys.stderr.write(
            f"guard cannot start ({type(error).__name__}), so this call was blocked. To recover, "
            "install guard again and run `guard setup`, or delete guard's hook"
            f"{''.join(': ' + each for each in sys.argv[4:])}\n"
        )
    sys.stdout.flush()
    sys.stderr.flush()
    # Tearing the interpreter down would take longer than the call did.
    __import__("nt" if sys.platform == "win32" else "posix")._exit(code)
