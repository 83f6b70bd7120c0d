"""Puts layers into the words of macOS's `sandbox-exec`. In a profile, the later rule wins."""

from collections.abc import Collection, Iterator

from guard_gateway.config.sandbox_schema import Network
from guard_gateway.sandbox.layout import Layers, Reach, parents_of, reach_at

# A later `file-write*` does not lift a denial of these two, so every rule names them.
_MOVES = "file-write-unlink file-write-create"
_RULES = {
    Reach.WRITE: (f"allow file-read* file-write* {_MOVES}",),
    Reach.READ: ("allow file-read*", f"deny file-write* {_MOVES}"),
    Reach.NONE: (f"deny file-read* file-write* {_MOVES}",),
}
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read* ipc-posix-sem user-preference-read)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow pseudo-tty)
(allow system-socket (socket-domain AF_UNIX))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.maxfiles" "kern.maxproc"
    "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.secure_kernel" "vm.loadavg"
    "sysctl.proc_cputype" "sysctl.proc_translated"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"
    "com.apple.system.opendirectoryd.membership" "com.apple.system.logger" "com.apple.logd"
    "com.apple.system.notification_center" "com.apple.PowerManagement.control"))"""
# 80 and 110 change a file through a descriptor that is only open for reading.
_LAST = """\
(allow file-write* file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx")
  (regex #"^/dev/ttys[0-9]+$") (subpath "/dev/fd"))
(deny file-ioctl (ioctl-command TIOCSTI))
(deny system-fcntl (fcntl-command 80 110))"""
_WHOLE_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (socket-domain AF_SYSTEM))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow mach-lookup
  (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
    "com.apple.SystemConfiguration.DNSConfiguration"))"""


def seatbelt_options(
    layers: Layers,
    sockets: Collection[str],
    network: Network,
    ports_out: Collection[int] = (),
    ports_in: Collection[int] = (),
) -> list[str]:
    """`sockets` are the folders whose Unix sockets can be used. No path is part of the text."""
    names: dict[str, str] = {}

    def param(path: str) -> str:
        name = names.setdefault(path, f"P{len(names)}")
        return f'(param "{name}")'

    lines = [_BASE]
    for path, reach in sorted(layers.items()):
        if path != "/dev":
            lines += (f"({rule} (subpath {param(path)}))" for rule in _RULES[reach])
    lines += (f"(deny {_MOVES} (literal {param(path)}))" for path in sorted({*_pinned(layers)}))
    for folder in sockets:
        lines.append(f"(allow network-bind (local unix-socket (subpath {param(folder)})))")
        lines.append(f"(allow network-outbound (remote unix-socket (subpath {param(folder)})))")
    if network == "all":
        lines.append(_WHOLE_NETWORK)
    elif network == "listed":
        for port in sorted({*ports_out, *ports_in}):
            lines.append(f'(allow network-outbound (remote ip "localhost:{port:d}"))')
        for port in ports_in:
            lines.append(f'(allow network-bind network-inbound (local ip "localhost:{port:d}"))')
    defined = [word for path, name in names.items() for word in ("-D", f"{name}={path}")]
    return ["-p", "\n".join((*lines, _LAST)), *defined]


def _pinned(layers: Layers) -> Iterator[str]:
    """Rules go by path, so moving a folder would take what it holds out from under them."""
    for path, reach in layers.items():
        if reach is not Reach.WRITE:
            yield from (each for each in parents_of(path) if reach_at(layers, each) is Reach.WRITE)
