"""The addresses that a listed name must not lead to."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Where clouds hand out a machine's credentials, apart from the link-local ones.
_CLOUD = (
    *("100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32"),
    *("fd00:ec2::/32", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128"),
)
_FORBIDDEN = {
    "this machine": ("127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128"),
    "a link-local address": ("169.254.0.0/16", "fe80::/10"),
    "a multicast address": ("224.0.0.0/4", "255.255.255.255/32", "ff00::/8"),
    "a cloud's credential service": _CLOUD,
}
# Their last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_HOLD_IPV4 = ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")


def forbidden_range(address: str) -> str | None:
    """What `address` is, if it is forbidden. Private ranges stay open, for intranets."""
    forms = _forms(ip_address(address.partition("%")[0]))
    for what, networks in _FORBIDDEN.items():
        if any(form in ip_network(network) for form in forms for network in networks):
            return what
    return None


def forbidden_here(address: str) -> str | None:
    """Like `forbidden_range`, with this machine's own addresses too. It sends nothing."""
    if what := forbidden_range(address):
        return what
    for form in _forms(ip_address(address)):
        family = socket.AF_INET if form.version == 4 else socket.AF_INET6
        try:
            # For a datagram socket this only chooses the route, and with it the source.
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect((str(form), 9))
                source = probe.getsockname()[0]
                with socket.socket(family, socket.SOCK_DGRAM) as other:
                    other.bind((str(form), 0))
        except OSError:
            continue
        if source == str(form) or not _binds_anywhere(form.version):
            return "this machine"
    return None


def _binds_anywhere(version: int) -> bool:
    try:
        with open(f"/proc/sys/net/ipv{version}/ip_nonlocal_bind") as setting:
            return setting.read().strip() != "0"
    except OSError:
        return False


def _forms(address: IPv4Address | IPv6Address) -> list[IPv4Address | IPv6Address]:
    if isinstance(address, IPv4Address):
        return [address]
    inner = [address.sixtofour, *(address.teredo or ())]
    if any(address in ip_network(each) for each in _HOLD_IPV4):
        inner.append(IPv4Address(int(address) & 0xFFFFFFFF))
    return [address, *filter(None, inner)]
