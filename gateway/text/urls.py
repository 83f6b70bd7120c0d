"""The host in a URL or address, and whether it is this machine."""

from guard_gateway.text.patterns import lazy_pattern

_LOCAL = lazy_pattern(r"localhost|[\w.-]+\.localhost|127(\.\d{1,3}){3}|0\.0\.0\.0|::1?|")
_AUTHORITY_END = lazy_pattern(r"[/?#\\]")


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


def is_loopback(url: str, *, or_private: bool = False) -> bool:
    """Whether `url` is on this machine, or if so asked, on a private network.

    It is for URLs that guard itself connects to, and so is stricter than `is_local`.
    """
    from ipaddress import ip_address
    from urllib.parse import urlsplit

    try:
        host = urlsplit(url).hostname or ""
        if host == "localhost":
            return True
        return ip_address(host).is_private if or_private else ip_address(host).is_loopback
    except ValueError:
        return False
