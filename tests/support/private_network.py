"""Two network namespaces of a test's own, joined by a link: the user's machine, and "the internet".

Neither has a route to anything else. The machine also has its own mounts, for its `/etc/hosts`.
Servers run in the test's process, on sockets that were made in there.
"""

import contextlib
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass, fields

from support.installation import User

MACHINE, INTERNET = "192.0.2.1", "192.0.2.2"
NAMES = ("registry.test", "forge.test", "model.test", "elsewhere.test")
_ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_HOLDER = """
import socket, sys
link = socket.socket(fileno=int(sys.argv[1]))
link.send(b"+")
while link.recv(1):
    with socket.socket() as made:
        socket.send_fds(link, [b"+"], [made.fileno()])
"""


class _Holder:
    def __init__(self, *before):
        self._link, theirs = socket.socketpair()
        with theirs:
            argv = (*before, sys.executable, "-IS", "-c", _HOLDER, str(theirs.fileno()))
            self.process = subprocess.Popen(argv, pass_fds=[theirs.fileno()], env=_ENV)
        assert self._link.recv(1), "the tests need unprivileged user namespaces"
        self.enter = (
            "nsenter",
            "-t",
            str(self.process.pid),
            *("-U", "-m", "-n"),
            "--preserve-credentials",
        )

    def shell(self, script):
        subprocess.run((*self.enter, "sh", "-ec", script), env=_ENV, check=True)

    def socket(self):
        self._link.send(b"+")
        return socket.socket(fileno=socket.recv_fds(self._link, 1, 1)[1][0])

    def close(self):
        self._link.close()
        self.process.wait()


class PrivateNetwork(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        hosts = folder / "hosts"
        hosts.write_text(f"127.0.0.1 localhost\n{INTERNET} {' '.join(NAMES)}\n")
        self.machine = _Holder("unshare", "-rnm")
        self.callback(self.machine.close)
        self.internet = _Holder(*self.machine.enter, "unshare", "-n")
        self.callback(self.internet.close)
        up = "ip link set lo up; ip addr add {}/24 dev {end}; ip link set {end} up"
        pair = f"ip link add name near type veth peer name far netns {self.internet.process.pid}"
        self.machine.shell(
            f"mount --bind {hosts} /etc/hosts; {pair}; {up.format(MACHINE, end='near')}"
        )
        self.internet.shell(up.format(INTERNET, end="far"))

    def listen(self, port, *, local=False):
        """A socket on the internet, or on the machine's loopback."""
        listener = self.enter_context((self.machine if local else self.internet).socket())
        listener.bind(("127.0.0.1" if local else INTERNET, port))
        listener.listen(64)
        return listener

    def take_over(self, server, port, *, local=False, tls=None):
        """Move a `socketserver` that has not started yet into this network."""
        server.socket.close()
        server.socket = self.listen(port, local=local)
        if tls:
            server.socket = self.enter_context(tls.wrap_socket(server.socket, server_side=True))

    def serve(self, server, port, **options):
        self.take_over(server, port, **options)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.shutdown)

    def user_of(self, user):
        """The same user, on this machine."""
        return _NetworkUser(
            *(getattr(user, each.name) for each in fields(user)), self.machine.enter
        )


@dataclass
class _NetworkUser(User):
    enter: tuple = ()

    def argv(self, *argv):
        return (*self.enter, f"--wdns={self.world.project}", *argv)

    def run(self, *argv, **options):
        return super().run(*self.argv(*argv), **options)
