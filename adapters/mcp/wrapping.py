"""Finds the servers in a host's config file, and plans to wrap or unwrap them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.adapters.mcp import command_lists, entry, toml_entry
from guard_gateway.adapters.mcp.framing import member
from guard_gateway.config.credentials import KEY_VARIABLES
from guard_gateway.config.errors import ConfigError
from guard_gateway.hosts.contract import FileEdit
from guard_gateway.hosts.jsonc import Document, read_bytes
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.text.urls import is_loopback

_TABLES = (("servers",), ("mcpServers",), ("mcp", "servers"))
_ASSIGNMENT = re.compile(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=", re.MULTILINE)


class ServerEntry(NamedTuple):
    """One entry, before and after. `problem` says why it could not be changed."""

    name: str
    place: tuple[str, ...]
    before: Any
    after: Any
    problem: str = ""


class WrapPlan(NamedTuple):
    servers: tuple[ServerEntry, ...]
    edits: tuple[FileEdit, ...]

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(server.name for server in self.servers if server.before != server.after)


def plan_wrap(path: Path, launcher: Launcher, *, cautious: bool = False) -> WrapPlan:
    """With `cautious`, a server that wrapping might break is left. Raises ConfigError."""

    def change(source: str, name: str, value: dict[str, Any]) -> str:
        if cautious and may_sign_in(value):
            raise entry.Unsuitable("it may sign in by OAuth")
        keep = sorted(KEY_VARIABLES.intersection(_own_variables(value, path)))
        wrap = toml_entry.wrap if _is_toml(path) else entry.wrap
        wrap = command_lists.wrap if command_lists.is_one(value) else wrap
        return wrap(source, name, launcher.command("mcp"), keep)

    return _plan(path, change)


def plan_unwrap(path: Path) -> WrapPlan:
    """Raises ConfigError."""
    if _is_toml(path):
        return _plan(path, lambda source, name, value: toml_entry.unwrap(source, name))
    return _plan(path, _unwrap_json)


def _unwrap_json(source: str, name: str, value: dict[str, Any]) -> str:
    return (command_lists.unwrap if command_lists.is_one(value) else entry.unwrap)(source)


def may_sign_in(value: object) -> bool:
    """Hosts start OAuth when a URL asks for it, with no sign of that in the entry."""
    url = member(value).get("url", member(value).get("httpUrl"))
    has_key = any(map(member(value).get, ("headers", "http_headers", "bearer_token_env_var")))
    has_key = has_key or member(value).get("oauth") is False
    return isinstance(url, str) and not has_key and not is_loopback(url)


def _is_toml(path: Path) -> bool:
    return path.suffix == ".toml"


def _plan_toml(path: Path, change: Callable[[str, str, dict[str, Any]], str]) -> WrapPlan:
    """An entry may be spread over the file, so `change` is given all of it."""
    try:
        original = text = (read_bytes(path) or b"").decode()
        listed = toml_entry.servers_in(text)
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML ({error}). Correct it.") from error
    if not isinstance(listed, dict):
        raise ConfigError(f"{path}: `{toml_entry.TABLE}` should be a table of servers by name.")
    servers = []
    for name, before in listed.items():
        problem = ""
        try:
            if not isinstance(before, dict):
                raise entry.Unsuitable("it is not a table")
            text = change(text, name, before)
        except entry.Unsuitable as unsuitable:
            problem = str(unsuitable)
        after = toml_entry.servers_in(text)[name]
        servers.append(ServerEntry(name, (toml_entry.TABLE, name), before, after, problem))
    return WrapPlan(tuple(servers), () if text == original else (FileEdit(path, text.encode()),))


def _plan(path: Path, change: Callable[[str, str, dict[str, Any]], str]) -> WrapPlan:
    if _is_toml(path):
        return _plan_toml(path, change)
    document = Document.read(path)
    servers = []
    sources: dict[tuple[str | int, ...], str] = {}
    for place in _places(document):
        before = after = document.get(place)
        problem = ""
        try:
            if not isinstance(before, dict):
                raise entry.Unsuitable("it is not an object")
            source = document.source(place)
            if (changed := change(source, place[-1], before)) != source:
                sources[place], after = changed, entry.EntryText(changed).value
        except entry.Unsuitable as unsuitable:
            problem = str(unsuitable)
        servers.append(ServerEntry(place[-1], place, before, after, problem))
    edits = (FileEdit(path, document.content_with(sources)),) if sources else ()
    return WrapPlan(tuple(servers), edits)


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
    # OpenCode 1.x lists them right under `mcp`, where other hosts have other settings.
    listed = member(document.value, "mcp").items()
    yield from (("mcp", name) for name, value in listed if command_lists.is_one(member(value)))


def _own_variables(value: dict[str, Any], path: Path) -> set[str]:
    """The variables that the entry itself gives its server."""
    given = member(value, "env") | member(value, "environment")
    names = {name for name, text in given.items() if text is not None}
    if isinstance(passed := value.get("env_vars"), list):
        names.update(map(str, passed))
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
