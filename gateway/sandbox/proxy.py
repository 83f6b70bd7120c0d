"""The HTTP proxy that is a sandbox's only way out. It opens no TLS."""

import base64
import hmac
import re
import socket
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from guard_gateway.config.endpoints import Endpoint, parse_endpoint
from guard_gateway.sandbox.addresses import forbidden_here
from guard_gateway.sandbox.streams import join

_MOST_HEADER = 1 << 16
_PATIENCE = 30
_START = re.compile(rb"([A-Z-]{1,20}) ([!-~]+) (HTTP/1\.[01])")
_ABSOLUTE = re.compile(r"(?i:http)://([^/?#]*)(.*)")
_FIELD = re.compile(rb"([!#-'*+.0-9A-Z^-z|~-]+):[ \t]*([^\0\r\n]*)")
_FOR_THIS_HOP = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")


class ProxyRequest(NamedTuple):
    """`path` is None for a tunnel. `fields` are the lines to pass on."""

    endpoint: Endpoint
    method: str
    path: str | None
    version: str
    fields: tuple[bytes, ...]
    login: bytes


def parse_request(header: bytes) -> ProxyRequest:
    """`CONNECT NAME:PORT`, or plain HTTP with a whole URL. Raises ValueError for all else."""
    first, *lines = header.split(b"\r\n")
    start, fields = _START.fullmatch(first), [*filter(None, map(_FIELD.fullmatch, lines))]
    if not start or len(fields) != len(lines):
        raise ValueError("this is not an HTTP/1 request")
    method, target, version = (each.decode() for each in start.groups())
    if method == "CONNECT":
        endpoint, path = parse_endpoint(target), None
    elif url := _ABSOLUTE.fullmatch(target):
        endpoint, path = parse_endpoint(url[1], 80), "/" + url[2].removeprefix("/")
    else:
        raise ValueError("send CONNECT, or a whole http:// URL")
    names = [each[1].lower() for each in fields]
    kept = [line for name, line in zip(names, lines, strict=True) if name not in _FOR_THIS_HOP]
    kept.append(b"Connection: Upgrade" if b"upgrade" in names else b"Connection: close")
    login = fields[names.index(b"proxy-authorization")][2] if _FOR_THIS_HOP[-1] in names else b""
    return ProxyRequest(endpoint, method, path, version, tuple(kept), login)


def resolve(endpoint: Endpoint) -> list[str]:
    found = socket.getaddrinfo(*endpoint, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def connect(endpoint: Endpoint) -> socket.socket:
    return socket.create_connection(endpoint, _PATIENCE / 3)


def basic_login(user: str, password: str) -> bytes:
    return b"Basic " + base64.b64encode(f"{user}:{password}".encode())


class _Turned(Exception):
    """A status line, and the text to send with it."""


@dataclass(frozen=True)
class AllowlistProxy:
    """Matches the name, resolves it once, checks the address, and connects to that address.

    Attributes:
        listed: What is allowed now. It is asked for each connection.
        refuse: Is told the endpoint, and what it leads to if that is the reason. Gives the words.
        env: The user's own variables, which may name a proxy that this one must go through.
        login: What `Proxy-Authorization` must say, where others can reach the port.
    """

    listed: Callable[[], Collection[Endpoint]]
    refuse: Callable[[Endpoint, str | None], str]
    env: Mapping[str, str] = field(default_factory=dict)
    login: bytes = b""
    resolve: Callable[[Endpoint], Sequence[str]] = resolve
    forbidden: Callable[[str], str | None] = forbidden_here
    connect: Callable[[Endpoint], socket.socket] = connect

    def serve(self, client: socket.socket) -> None:
        try:
            header, early = _read_header(client)
            request = parse_request(header)
            if self.login and not hmac.compare_digest(request.login, self.login):
                raise _Turned("407 Log in\r\nProxy-Authenticate: Basic", "The password is wrong.")
            server, opening = self._open(request)
        except ValueError as error:
            return _turn_away(client, "400 Bad Request", f"{error}.")
        except _Turned as turned:
            return _turn_away(client, *turned.args)
        with server:
            if not opening:
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            server.sendall(opening + early)
            return join(client, server)

    def _open(self, request: ProxyRequest) -> tuple[socket.socket, bytes]:
        """The connection, and what to say on it first."""
        endpoint, listed = request.endpoint, self.listed()
        # Looking up a name that is not listed would itself carry data out.
        if not endpoint.is_in(listed):
            what = self.forbidden(endpoint.host) if endpoint.is_address else None
            raise self._refusal(endpoint, what and f"{endpoint.host}, which is {what}")
        outer = self._outer_proxy(request)
        try:
            addresses = self._addresses(endpoint, listed)
        except OSError:
            # Behind a proxy, a machine may be unable to look up any outside name.
            if outer is None:
                raise _Turned("502 Name not found", f"{endpoint.host} was not found.") from None
            addresses = []
        failure: OSError | None = None
        for each in [outer[0]] if outer else addresses:
            try:
                return self.connect(each), _opening(request, outer[1] if outer else None)
            except OSError as error:
                failure = error
        raise _Turned("502 Cannot connect", f"{endpoint} cannot be reached: {failure}.")

    def _addresses(self, endpoint: Endpoint, listed: Collection[Endpoint]) -> list[Endpoint]:
        found = [Endpoint(each, endpoint.port) for each in self.resolve(endpoint)]
        usable = [each for each in found if each in listed or not self.forbidden(each.host)]
        if found and not usable:
            address = found[0].host
            raise self._refusal(endpoint, f"{address}, which is {self.forbidden(address)}")
        return usable

    def _refusal(self, endpoint: Endpoint, leads_to: str | None) -> _Turned:
        return _Turned(f"403 guard sandbox refused {endpoint}", self.refuse(endpoint, leads_to))

    def _outer_proxy(self, request: ProxyRequest) -> tuple[Endpoint, bytes] | None:
        def value(name: str) -> str:
            return self.env.get(name) or self.env.get(name.upper(), "")

        chosen = value("http_proxy" if request.path else "https_proxy") or value("all_proxy")
        host = request.endpoint.host
        skipped = [each.strip().lower() for each in value("no_proxy").split(",")]
        ends = tuple("." + each.lstrip("*.") for each in skipped)
        if not chosen or "*" in skipped or f".{host}".endswith(ends):
            return None
        url = urlsplit(chosen if "://" in chosen else f"http://{chosen}")
        if url.scheme != "http" or not url.hostname:
            raise _Turned("502 Unusable proxy", "Your own proxy must have an http:// address.")
        login = url.username and basic_login(unquote(url.username), unquote(url.password or ""))
        return Endpoint(url.hostname, url.port or 80), login or b""


def _opening(request: ProxyRequest, outer_login: bytes | None) -> bytes:
    """The request as its server gets it; or, with an `outer_login`, as another proxy does."""
    host = str(request.endpoint)
    if request.path is None:
        if outer_login is None:
            return b""
        target, fields = host, []
    else:
        host = host.removesuffix(":80")
        target = request.path if outer_login is None else f"http://{host}{request.path}"
        fields = [*request.fields]
    fields += [b"Proxy-Authorization: " + outer_login] if outer_login else []
    start = f"{request.method} {target} {request.version}\r\nHost: {host}".encode()
    return b"\r\n".join((start, *fields, b"", b""))


def _read_header(client: socket.socket) -> tuple[bytes, bytes]:
    """The header, and what came after it."""
    deadline, got = time.monotonic() + _PATIENCE, b""
    while b"\r\n\r\n" not in got:
        client.settimeout(max(deadline - time.monotonic(), 0.001))
        if len(got) > _MOST_HEADER or not (more := client.recv(1 << 14)):
            raise ValueError("the header is cut short or too large")
        got += more
    header, _, early = got.partition(b"\r\n\r\n")
    return header, early


def _turn_away(client: socket.socket, status: str, text: str) -> None:
    body = f"guard: {text}\n".encode()
    fields = f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
    client.sendall(f"HTTP/1.1 {status}\r\n{fields}\r\n\r\n".encode() + body)
    client.shutdown(socket.SHUT_WR)
    # Closing with bytes unread would reset the connection, and the client could lose the reply.
    client.settimeout(1)
    for _ in range(256):
        if not client.recv(1 << 16):
            break
