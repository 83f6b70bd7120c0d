"""Proxy variables, certificates and byte order marks, with servers on loopback."""

import codecs
import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from guard_gateway.adapters.mcp.network import proxy_for
from guard_gateway.config.errors import GuardError
from support.mcp_wire import Running, request

PING = request(1, "ping")


class Pong(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = {"jsonrpc": "2.0", "id": asked["id"], "result": {"path": self.path}}
        body = codecs.BOM_UTF8 + json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class SocksPong(Pong):
    """Takes a SOCKS5 greeting, then answers as the server that was asked for."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(self.rfile.read(5)[4] + 2)
        self.wfile.write(b"\5\0\0\1" + socket.inet_aton("127.0.0.1") + b"\0\0")
        super().handle()


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def ping(world, url, **env):
    with Running(world, "--server", "demo", "--", url, env=env) as proxy:
        return proxy.ask(PING)


@pytest.mark.parametrize(
    ("url", "exempt", "direct"),
    [
        ("https://mcp.example", "fd00::/8", False),
        ("https://[fd00::5]", "fd00::/8", True),
        ("https://[fd00::5]", "[fd00::5]:443", True),
        ("https://10.1.2.3", "localhost, 10.0.0.0/8", True),
        ("https://mcp.team.example", "*.team.example", True),
        ("https://mcp.team.example", "Team.Example:8443", False),
        ("https://steam.example", "team.example", False),
        ("https://mcp.example", "[,<local>,::,/,a:b:c,.", False),
        ("https://mcp.example", "*", True),
        ("http://localhost:3000", "", True),
    ],
)
def test_no_proxy(url, exempt, direct):
    found = proxy_for(httpx.URL(url), {"all": "gate.example:3128", "no": exempt})
    assert found == (None if direct else "http://gate.example:3128")


def test_only_the_proxy_that_would_be_used_must_be_usable():
    url, odd = httpx.URL("https://mcp.example"), {"all": "socks4://me:hunter2@gate.example"}
    assert proxy_for(url, odd | {"https": "http://gate.example"}) == "http://gate.example"
    with pytest.raises(GuardError, match="ALL_PROXY is not") as raised:
        proxy_for(url, odd)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("handler", "scheme", "path"),
    [(Pong, "http", "http://mcp.invalid/mcp"), (SocksPong, "socks5", "/mcp")],
)
def test_a_server_behind_a_proxy_server(world, handler, scheme, path):
    with serving(handler) as address:
        env = {"ALL_PROXY": f"{scheme}://{address}", "NO_PROXY": "fd00::/8"}
        assert ping(world, "http://mcp.invalid/mcp", **env)["result"] == {"path": path}


def test_a_private_authority_in_the_systems_store(world):
    store, key = world.home / "certs", world.home / "key.pem"
    store.mkdir()
    words = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    files = ("subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", store / "own.pem")
    subprocess.run(["openssl", *words.split(), *files], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", store], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(store / "own.pem", key)
    with serving(Pong, tls) as address:
        assert "system's store" in ping(world, f"https://{address}/mcp")["error"]["message"]
        # This is how OpenSSL is told where the system's store lies.
        assert "result" in ping(world, f"https://{address}/mcp", SSL_CERT_DIR=str(store))


def test_a_byte_order_mark_on_either_side(wire):
    assert wire.client(codecs.BOM_UTF8 + json.dumps(PING).encode()) == ([], [PING])
    reply = {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert wire.server(codecs.BOM_UTF8 + json.dumps(reply).encode()) == ([reply], [])
