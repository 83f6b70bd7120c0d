import os
import socket
import sys

import pytest

from guard_gateway.hosts.launcher import Launcher
from guard_gateway.sandbox.relay import fixed_variables, relay
from guard_gateway.server.protocol import read_request

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")


def test_a_request_cannot_steer_the_server(world):
    given = {"HOME": str(world.home), "MODEL_URL": "http://127.0.0.1:1"}
    outside = given | {"MODEL_KEY": "kept-back", "XDG_RUNTIME_DIR": "/run/user/7"}
    fixed = fixed_variables(("MODEL_URL", "MODEL_KEY"), outside, given)
    asked = ("HOME", "MODEL_URL", "MODEL_KEY", "HTTPS_PROXY", "DBUS_SESSION_BUS_ADDRESS", "SESSION")
    fields = ("hook", "python", "client", "host", "config", "/cwd", *(f"{n}=mine" for n in asked))
    header = os.fsencode("\0".join(fields))
    launcher = Launcher.current(world.folders)
    world.folders.runtime.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind(str(world.folders.socket))
        server.listen()
        server.settimeout(30)
        with relay(str(world.home), launcher, fixed):
            client.connect(str(world.home / "guard.sock"))
            client.sendall(len(header).to_bytes(4) + header + (2).to_bytes(4) + b"{}")
            with server.accept()[0] as link, link.makefile("rb") as stream:
                request = read_request(stream)
                link.sendall(b"reply")
            assert client.recv(100) == b"reply"
    world.folders.socket.unlink()
    assert request.env == given | {"XDG_RUNTIME_DIR": "/run/user/7", "SESSION": "mine"}
    assert request[1:6] == (launcher.python, launcher.client, "host", str(world.guard_home), "/cwd")
    assert request.payload == b"{}"
