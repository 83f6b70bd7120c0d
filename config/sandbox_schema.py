"""The keys of `[sandbox]`."""

from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key

Network = Literal["all", "listed", "none"]


@dataclass(frozen=True)
class Sandbox:
    """`[sandbox]`: what a command in `guard sandbox` can reach."""

    network: Network = key("all", "`listed` leaves `allow`, `local_ports` and a host's model.")
    allow: tuple[str, ...] = key(
        (), "Such as `example.com`, `*.example.com`, `example.com:22` or the group `@npm`."
    )
    local_ports: tuple[int, ...] = key((), "This machine's ports that stay reachable.")
    open_ports: tuple[int, ...] = key((), "Ports of servers inside that your browser can open.")
    readable: tuple[str, ...] = key((), "Globs of credential files that programs inside may read.")
    ssh_agent: bool = key(False, "Let ssh inside log in with your agent's keys.")

    def __post_init__(self) -> None:
        for port in (*self.local_ports, *self.open_ports):
            if not 0 < port < 1 << 16:
                raise ValueError(f"{port} is not a port; they go from 1 to 65535")
        if both := set(self.local_ports).intersection(self.open_ports):
            raise ValueError(f"port {min(both)} cannot be in both `local_ports` and `open_ports`")
        if self.allow:
            from guard_gateway.config.endpoints import listed_by

            listed_by(self.allow)
