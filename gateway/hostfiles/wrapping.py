"""How `guard setup` reaches the adapter that puts MCP servers behind guard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from guard_gateway.contract import FileEdit, Setup


@runtime_checkable
class WrapsServers(Protocol):
    """An adapter that has these is no host. Each raises ConfigError for an unreadable file."""

    def unwrapped_servers(self, path: Path, setup: Setup) -> Sequence[str]:
        """The servers in a host's file that could be wrapped."""

    def wrap_servers(self, path: Path, setup: Setup) -> Sequence[FileEdit]:
        """The file with those servers behind guard."""

    def unwrap_servers(self, path: Path, setup: Setup) -> Sequence[FileEdit]:
        """The file with each server as it was."""
