"""Names and ports, as `[sandbox] allow` lists them and as a client asks a proxy for them."""

import ipaddress
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from guard_gateway.config.shipped import shipped_table

_WEB_PORTS = (443, 80)
_AUTHORITY = re.compile(r"(?:\[([0-9A-Fa-f:.]{2,45})\]|([A-Za-z0-9.-]{1,254}))(?::([0-9]{1,5}))?")
_LABEL = re.compile(r"[a-z0-9-]{1,63}")
# A resolver takes `0x7f.1` and `2130706433` for addresses.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")


class Endpoint(NamedTuple):
    """`host` is a name in lower case or an address. In a list, a name may start with `*.`."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_address(self) -> bool:
        return ":" in self.host or self.host.rpartition(".")[2].isdigit()

    def is_in(self, listed: Iterable["Endpoint"]) -> bool:
        return any(
            port == self.port
            and (host == self.host or (host[:2] == "*." and self.host.endswith(host[1:])))
            for host, port in listed
        )


def parse_endpoint(text: str, usual_port: int = 0) -> Endpoint:
    """`NAME:PORT`, or `NAME` if there is a usual port. Raises ValueError for all else."""
    if not (found := _AUTHORITY.fullmatch(text)):
        raise ValueError("a name has only letters, digits, dots and hyphens")
    port = int(found[3]) if found[3] else usual_port
    if not 0 < port < 1 << 16:
        raise ValueError("a port goes from 1 to 65535")
    if found[1]:
        return Endpoint(str(ipaddress.IPv6Address(found[1])), port)
    name = found[2].lower().removesuffix(".")
    labels = name.split(".")
    if not all(map(_LABEL.fullmatch, labels)):
        raise ValueError("each part of a name has 1 to 63 characters")
    if _NUMBER.fullmatch(labels[-1]):
        name = str(ipaddress.IPv4Address(name))
    return Endpoint(name, port)


def listed_by(entries: Iterable[str]) -> list[Endpoint]:
    """All that the entries of `allow` stand for. Raises ValueError, quoting a wrong one."""
    groups = shipped_table("network_groups")
    listed = []
    for entry in entries:
        if entry in groups:
            raise ValueError(f'write "@{entry}" for that group, or "{entry}:443" for a machine')
        if entry[:1] != "@":
            listed += _entry(entry)
        elif entry[1:] in groups:
            listed += listed_by(groups[entry[1:]])
        else:
            known = ", ".join(f"@{name}" for name in groups)
            raise ValueError(f"{entry!a} is not a group; the groups are {known}")
    return listed


def allowed_by_both(one: Sequence[str], other: Sequence[str]) -> tuple[str, ...]:
    """The entries of either list that the other covers too."""

    def covered(entries: Sequence[str], by: Sequence[str]) -> list[str]:
        listed = listed_by(by)
        return [x for x in entries if all(each.is_in(listed) for each in listed_by([x]))]

    return tuple(dict.fromkeys((*covered(one, other), *covered(other, one))))


def _entry(entry: str) -> list[Endpoint]:
    name = entry.removeprefix("*.")
    try:
        found = list(dict.fromkeys(parse_endpoint(name, port) for port in _WEB_PORTS))
        if name != entry and found[0].is_address:
            raise ValueError("`*.` goes before a name")
    except ValueError as error:
        hint = 'write it like "example.com", "*.example.com" or "example.com:22"'
        raise ValueError(f"{entry!a} cannot be allowed ({error}); {hint}") from None
    return [Endpoint(entry.removesuffix(name) + host, port) for host, port in found]
