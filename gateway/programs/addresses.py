"""The host in a URL or address, and whether it is this machine."""

import re

_LOCAL = re.compile(r"localhost|[\w.-]+\.localhost|127(\.\d{1,3}){3}|0\.0\.0\.0|::1?|")
_AUTHORITY_END = re.compile(r"[/?#\\]")


def host_of(address: str) -> str:
    """The host of a URL, `user@host:port` or bare name, in lower case."""
    scheme, marked, rest = address.partition("://")
    plain = not marked or _AUTHORITY_END.search(scheme)
    authority = _AUTHORITY_END.split(address if plain else rest, maxsplit=1)[0]
    host = authority.rpartition("@")[2].lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host if host.count(":") > 1 else host.partition(":")[0]


def is_local(address: str) -> bool:
    """Whether a URL or host names this machine's loopback."""
    host = host_of(address)
    return bool(address) and len(host) < 256 and _LOCAL.fullmatch(host) is not None
