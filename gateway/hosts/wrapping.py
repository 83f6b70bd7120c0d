"""Putting the MCP servers in a host's files behind guard."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.hosts.contract import FileEdit, Setup

_GUARD_PROGRAM = r"(?:.*[/\\])?guard(?:\.exe)?"


class ServerWrapper(NamedTuple):
    """What `guard setup` calls for each such file. All raise ConfigError for an unreadable one.

    Attributes:
        name: The host that the proxy's calls are recorded under.
        unwrapped_servers: The servers that could be wrapped.
        wrap_servers: The file with those servers behind guard.
        unwrap_servers: The file with each server as it was.
    """

    name: str
    unwrapped_servers: Callable[[Path, Setup], Sequence[str]]
    wrap_servers: Callable[[Path, Setup], Sequence[FileEdit]]
    unwrap_servers: Callable[[Path, Setup], Sequence[FileEdit]]


class Wrapped(NamedTuple):
    """The indexes, in `args`, of the word `mcp` and of the server's own command or URL."""

    verb: int
    target: int


def find_wrapping(entry: dict[str, Any]) -> Wrapped | None:
    """Also recognises `guard mcp … -- …` that was written by hand."""
    command, args = entry.get("command"), entry.get("args")
    if not (isinstance(command, str) and isinstance(args, list) and "--" in args[:-1]):
        return None
    ours = args[: args.index("--")]
    if "mcp" not in ours:
        return None
    lead = ours[: ours.index("mcp")]
    if not ("guard_gateway" in lead or re.fullmatch(_GUARD_PROGRAM, command)):
        return None
    return Wrapped(len(lead), len(ours) + 1)
