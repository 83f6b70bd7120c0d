"""The names of the MCP servers in a host's files, for hosts that garble them in tool names."""

from collections.abc import Iterable
from pathlib import Path

from guard_gateway.config.errors import ConfigError
from guard_gateway.hostfiles.jsonc import Document


def server_names(files: Iterable[Path]) -> list[str]:
    """The servers that `files` list. A host starts none from a file that cannot be read."""
    names: list[str] = []
    for file in files:
        try:
            document = Document.read(file)
        except ConfigError:
            continue
        for key in ("servers", "mcpServers"):
            if isinstance(servers := document.get([key]), dict):
                names.extend(servers)
    return names
