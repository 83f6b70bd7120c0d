"""Whether a URL that guard itself connects to is on this machine.

The addresses in an agent's commands are read more loosely, by `programs.addresses`.
"""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(url: str, *, or_private: bool = False) -> bool:
    """Whether `url` is on this machine, or if so asked, on a private network."""
    try:
        host = urlsplit(url).hostname or ""
        if host == "localhost":
            return True
        return ip_address(host).is_private if or_private else ip_address(host).is_loopback
    except ValueError:
        return False
