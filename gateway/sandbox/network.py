"""The ways through a sandbox's network when it is `listed`: the proxy, and ports in and out."""

import socket
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlsplit

from guard_gateway.config.endpoints import Endpoint, listed_by, parse_endpoint
from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.schema import Config
from guard_gateway.reports.connections import allowed_endpoints
from guard_gateway.sandbox.interior import Interior
from guard_gateway.sandbox.journal import Journal
from guard_gateway.sandbox.proxy import AllowlistProxy
from guard_gateway.sandbox.streams import join, serving
from guard_gateway.store import grants

AT_ONCE = 256
_LOOPBACK = ("127.0.0.1", "::1")
_LOCAL_NAMES = ("localhost", *_LOOPBACK)
# Above the ports that Linux picks by itself.
_PROXY_PORTS = range(63128, 1 << 16)


def model_endpoints(addresses: Iterable[str]) -> Iterator[Endpoint]:
    """What a host's `SandboxNeeds.models` stand for."""
    for address in addresses:
        with suppress(ValueError):
            if "://" in address:
                url = urlsplit(address)
                usual = 80 if url.scheme in ("http", "ws") else 443
                yield parse_endpoint(url.netloc.rpartition("@")[2], usual)
            else:
                yield from listed_by([address])


def ports_of_local(endpoints: Iterable[Endpoint]) -> set[int]:
    """Clients do not ask the proxy for these, so each needs its own way out."""
    return {port for host, port in endpoints if host in _LOCAL_NAMES}


def proxy_port(taken: Collection[int]) -> int:
    return next(port for port in _PROXY_PORTS if port not in taken)


def proxy_variables(url: str) -> dict[str, str]:
    lower = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url)
    lower["no_proxy"] = ",".join(_LOCAL_NAMES)
    # npm and cargo prefer a proxy in their own settings to the usual variables.
    own = dict.fromkeys(("npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY"), url)
    upper = {name.upper(): value for name, value in lower.items()}
    return lower | upper | own | {"NODE_USE_ENV_PROXY": "1"}


def allowed_now(
    config: Callable[[], Config | None], models: Iterable[Endpoint], journal: Journal
) -> list[Endpoint]:
    """While the config is broken, and so None, only the models are."""
    listed = [*models]
    if current := config():
        rules = []
        with suppress(StoreError):
            rules = grants.session_rules(journal.store, journal.host, journal.session)
        listed += allowed_endpoints(current, rules)
    return listed


def open_ways_out(
    stack: ExitStack, interior: Interior, proxy: AllowlistProxy, port: int, local: Iterable[int]
) -> None:
    """Listen on the sandbox's own loopback. Raises GuardError."""
    try:
        stack.enter_context(serving(interior.listen(_LOOPBACK[0], port), proxy.serve, AT_ONCE))
        for each in local:
            handle = partial(_forward, lambda *to: socket.create_connection(to), each)
            stack.enter_context(serving(interior.listen(_LOOPBACK[0], each), handle, AT_ONCE))
            with suppress(OSError):
                stack.enter_context(serving(interior.listen(_LOOPBACK[1], each), handle, AT_ONCE))
    except OSError as error:
        raise GuardError(
            f"guard could not join the sandbox's network ({error.strerror}), so the command was "
            "not run. It needs a bubblewrap that is not setuid, and unprivileged user namespaces."
        ) from error


def open_ways_in(
    stack: ExitStack, interior: Interior, ports: Iterable[int], warn: Callable[[str], None]
) -> None:
    """Listen on this machine's loopback, for servers inside."""
    for port in ports:
        try:
            listener = socket.create_server((_LOOPBACK[0], port))
        except OSError as error:
            why = (error.strerror or "").partition(" (")[0]
            warn(f"port {port} cannot be opened ({why}). Name another with --open-port.")
            continue
        stack.enter_context(serving(listener, partial(_forward, interior.connect, port), AT_ONCE))


def _forward(connect: Callable[[str, int], socket.socket], port: int, link: socket.socket) -> None:
    for address in _LOOPBACK:
        try:
            other = connect(address, port)
        except OSError:
            continue
        with other:
            join(link, other)
        return
