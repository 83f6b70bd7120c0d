"""The proxy server and the certificates with which a remote MCP server is reached.

httpx's own reading of the environment fails on an address range in `NO_PROXY`, and on a proxy that
it cannot use, even one that the URL would not go through.
"""

import ipaddress
import os
import ssl
import urllib.request
from collections.abc import Mapping
from contextlib import suppress

import httpx

from guard_gateway.config.errors import GuardError
from guard_gateway.text.urls import is_loopback

_SCHEMES = ("http", "https", "socks5", "socks5h")
_PORTS = {"http": 80, "https": 443}


def proxy_for(url: httpx.URL, settings: Mapping[str, str] | None = None) -> str | None:
    """The proxy server that the environment or the system names for `url`. Raises GuardError."""
    settings = urllib.request.getproxies() if settings is None else settings
    kind = url.scheme if settings.get(url.scheme) else "all"
    proxy = settings.get(kind, "").strip()
    exempt = settings.get("no", "").replace(",", " ").split()
    if not proxy or is_loopback(str(url)) or any(_covers(each.lower(), url) for each in exempt):
        return None
    scheme, _, rest = proxy.rpartition("://")
    # Desktops export `socks://`.
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    with suppress(httpx.InvalidURL, ValueError):
        if scheme in _SCHEMES and httpx.URL(f"{scheme}://{rest}").host:
            return f"{scheme}://{rest}"
    # The value may hold a password.
    raise GuardError(
        f"{kind.upper()}_PROXY is not an http, https or socks5 URL. "
        f"Correct it, or add {url.host} to NO_PROXY."
    )


def _covers(entry: str, url: httpx.URL) -> bool:
    """Whether one entry of `NO_PROXY` names the URL's host: a domain, an address or a range."""
    entry = entry.rpartition("://")[2]
    name, colon, port = entry.rpartition(":")
    if colon and port.isdecimal() and (":" not in name or name.endswith("]")):
        if int(port) != (url.port or _PORTS.get(url.scheme)):
            return False
        entry = name
    entry, host = entry.replace("[", "").replace("]", ""), url.host.rstrip(".")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    domain = entry.lstrip("*").strip(".")
    return entry == "*" or host == domain or host.endswith(f".{domain}")


def certificates() -> ssl.SSLContext:
    """Trusts the system's store, the usual public authorities, and `SSL_CERT_FILE` and `_DIR`."""
    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    for name, place in (("SSL_CERT_FILE", "cafile"), ("SSL_CERT_DIR", "capath")):
        # A variable that is left over must not stop servers that need nothing from it.
        with suppress(OSError):
            if path := os.environ.get(name):
                context.load_verify_locations(**{place: path})
    return context
