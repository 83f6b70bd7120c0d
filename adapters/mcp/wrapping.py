"""Finds the servers in a host's config file, and plans to wrap or unwrap them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.adapters.mcp import entry
from guard_gateway.adapters.mcp.framing import member
from guard_gateway.config.credentials import KEY_VARIABLES
from guard_gateway.config.errors import ConfigError
from guard_gateway.contract import FileEdit
from guard_gateway.hostfiles.jsonc import Document
from guard_gateway.launcher import Launcher
from guard_gateway.loopback import is_loopback

_TABLES = (("servers",), ("mcpServers",), ("mcp", "servers"))
_ASSIGNMENT = re.compile(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=", re.MULTILINE)


class Server(NamedTuple):
    """One entry, before and after. `problem` says why it could not be changed."""

    name: str
    place: tuple[str, ...]
    before: Any
    after: Any
    problem: str = ""


class Plan(NamedTuple):
    servers: tuple[Server, ...]
    edits: tuple[FileEdit, ...]

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(server.name for server in self.servers if server.before != server.after)


def plan_wrap(path: Path, launcher: Launcher, *, cautious: bool = False) -> Plan:
    """With `cautious`, a server that wrapping might break is left. Raises ConfigError."""

    def change(source: str, name: str, value: dict[str, Any]) -> str:
        if cautious and may_sign_in(value):
            raise entry.Unsuitable("it may sign in by OAuth")
        keep = sorted(KEY_VARIABLES.intersection(_own_variables(value, path)))
        return entry.wrap(source, name, launcher.command("mcp"), keep)

    return _plan(path, change)


def plan_unwrap(path: Path) -> Plan:
    """Raises ConfigError."""
    return _plan(path, lambda source, name, value: entry.unwrap(source))


def may_sign_in(value: object) -> bool:
    """Hosts start OAuth when a URL asks for it, with no sign of that in the entry."""
    url = member(value).get("url")
    return isinstance(url, str) and not member(value, "headers") and not is_loopback(url)


def _plan(path: Path, change: Callable[[str, str, dict[str, Any]], str]) -> Plan:
    original = document = Document.read(path)
    servers = []
    for place in _places(original):
        before, problem = document.get(place), ""
        try:
            if not isinstance(before, dict):
                raise entry.Unsuitable("it is not an object")
            source = document.source(place)
            if (changed := change(source, place[-1], before)) != source:
                document = document.set_source(place, changed)
        except entry.Unsuitable as unsuitable:
            problem = str(unsuitable)
        servers.append(Server(place[-1], place, before, document.get(place), problem))
    edits = () if document is original else (FileEdit(path, document.content),)
    return Plan(tuple(servers), edits)


def _places(document: Document) -> Iterator[tuple[str, ...]]:
    if not isinstance(document.value, dict):
        raise ConfigError(f"{document.name} should hold an object with `servers` or `mcpServers`.")
    projects = (("projects", folder, "mcpServers") for folder in member(document.value, "projects"))
    for table in (*_TABLES, *projects):
        servers = document.get(table)
        if servers and not isinstance(servers, dict):
            raise ConfigError(
                f"{document.name}: `{'.'.join(table)}` should be an object of servers by name."
            )
        yield from ((*table, name) for name in servers or ())


def _own_variables(value: dict[str, Any], path: Path) -> set[str]:
    """The variables that the entry itself gives its server."""
    names = {name for name, text in member(value, "env").items() if text is not None}
    if isinstance(file := value.get("envFile"), str):
        folder = path.absolute().parent
        workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder
        file = file.replace("${workspaceFolder}", str(workspace))
        found = workspace / file.replace("${userHome}", str(Path.home()))
        try:
            if found.is_file():
                names.update(_ASSIGNMENT.findall(found.read_text("utf-8-sig", "replace")))
        except OSError:
            pass  # The proxy names any variable that it keeps back, and the flag that passes it.
    return names
