"""What a host's tools do. Each function here takes the names of a tool's arguments.

A tool is any function from a `ToolCall` to the attributes of its `Action`.
"""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.config.errors import ConfigError, PayloadError
from guard_gateway.datatypes.action import Change, Replacement
from guard_gateway.hosts.contract import Caller
from guard_gateway.hosts.jsonc import Document
from guard_gateway.text.json_values import maybe, need
from guard_gateway.text.windows_paths import WINDOWS, standard
from guard_gateway.workspace.folders import expand_home

Attributes = dict[str, Any]


class ToolCall(NamedTuple):
    """The tool `name` with the arguments `given`, in the folder of `here`."""

    name: str
    given: Mapping[str, Any]
    here: Caller
    payload: Mapping[str, Any]
    resolve: Callable[[str, Caller], str]

    def text(self, key: str) -> str:
        """An argument that must be a string. Raises PayloadError."""
        return need(self.given, key, str)

    def path(self, key: str) -> str:
        """An argument that must name a file, as the host will understand it."""
        return self.resolve(self.text(key), self.here)

    def each(self, key: str) -> list["ToolCall"]:
        """The call once for each object in the list `key`, with that as its arguments."""
        entries = need(self.given, key, list)
        if not all(isinstance(entry, dict) for entry in entries):
            raise PayloadError(f"an entry of `{key}` is not an object")
        return [self._replace(given=entry) for entry in entries]


Tool = Callable[[ToolCall], Attributes]


def bookkeeping(call: ToolCall) -> Attributes:
    """A tool that only steers the session, such as a to-do list."""
    return {"kind": "bookkeeping"}


def shell(command: str, *, folder: str = "", **attributes: Any) -> Tool:
    """`folder` may hold where the command runs. `attributes` are the Action's, like `dialect`."""

    def tool(call: ToolCall) -> Attributes:
        # As a `cd`, since the session's project comes from `cwd`, which the model must not choose.
        moves = folder and call.given.get(folder)
        enter = f"cd -- {shlex.quote(call.path(folder))}\n" if moves else ""
        return {"kind": "shell", "command": enter + call.text(command), **attributes}

    return tool


def read(path: str) -> Tool:
    return lambda call: {"kind": "read", "paths": (call.path(path),)}


def write(path: str, content: str) -> Tool:
    return lambda call: {"kind": "write", "changes": (Change(call.path(path), call.text(content)),)}


def edit(path: str, old: str, new: str, *, everywhere: str | None = None, edits: str = "") -> Tool:
    """The list `edits`, if the call has it, holds several pairs of `old` and `new`."""

    def tool(call: ToolCall) -> Attributes:
        parts = call.each(edits) if edits and call.given.get(edits) is not None else [call]
        swaps = tuple(
            Replacement(
                x.text(old), x.text(new), bool(everywhere and maybe(x.given, everywhere, False))
            )
            for x in parts
        )
        return {"kind": "edit", "changes": (Change(call.path(path), replacements=swaps),)}

    return tool


def cell_edit(path: str, source: str) -> Tool:
    """An edit of a notebook, of which only the cell's new `source` is known, if it has one."""

    def tool(call: ToolCall) -> Attributes:
        added = (Replacement("", maybe(call.given, source, "")),)
        return {"kind": "edit", "changes": (Change(call.path(path), replacements=added),)}

    return tool


def patch(text: str) -> Tool:
    """`apply_patch`, whose paths are inside its text."""

    def tool(call: ToolCall) -> Attributes:
        from guard_gateway.datatypes.patches import changes_in

        changes = (
            Change(call.resolve(each.path, call.here), each.content, each.replacements, each.delete)
            for each in changes_in(call.text(text))
        )
        return {"kind": "edit", "changes": tuple(changes)}

    return tool


def search(path: str, glob: str, *, names_only: bool = False) -> Tool:
    """Both arguments are optional. With `names_only`, the tool shows no content."""
    return lambda call: {
        "kind": "search",
        "paths": (call.path(path) if maybe(call.given, path, "") else call.here.cwd,),
        "glob": maybe(call.given, glob, ""),
        "names_only": names_only,
    }


def fetch(url: str = "") -> Tool:
    """With no `url`, a web search."""
    return lambda call: {"kind": "fetch", "urls": (call.text(url),) if url else ()}


def mcp_or_unknown(call: ToolCall) -> Attributes:
    """An unknown tool is still judged by its name and arguments."""
    name = call.name.removeprefix("mcp__")
    return {"kind": "unknown"} if name == call.name else mcp(name)


def mcp(
    name: str, separator: str = "__", servers: Iterable[str] = (), spell: Callable[[str], str] = str
) -> Attributes:
    """An MCP tool whose `name`, without any prefix, is its server's, `separator` and its own.

    Hosts garble the server's name, so the known `servers` are tried, as it would `spell` them.
    """
    for server in sorted(servers, key=len, reverse=True):
        if name.startswith(start := spell(server) + separator):
            return {"kind": "mcp", "server": server, "tool": name.removeprefix(start)}
    # A tool's own name may hold dashes, and its verb must not be taken for the server's.
    is_snake = separator == "-" and "_" in name.rpartition("-")[2]
    server, _, tool = name.rpartition(separator) if is_snake else name.partition(separator)
    return {"kind": "mcp", "server": server, "tool": tool or name}


def servers_in(files: Iterable[Path]) -> dict[str, Any]:
    """The MCP servers that `files` list. A host starts none from a file that cannot be read."""
    found: dict[str, Any] = {}
    for file in files:
        try:
            document = Document.read(file)
        except ConfigError:
            continue
        for key in ("servers", "mcpServers"):
            if isinstance(servers := document.get([key]), dict):
                found |= servers
    return found


def node_path(path: str, here: Caller) -> str:
    """The absolute path that a Node program makes of `path`, which may be a `file:` URL."""
    if "\0" in path:
        raise PayloadError("a path holds a NUL character")
    if path[:5].lower() == "file:":
        from urllib.parse import unquote, urlsplit

        try:
            url = urlsplit(path)
        except ValueError as error:
            raise PayloadError(f"a path is not a valid URL: {error}") from error
        path = (f"//{url.netloc}" if WINDOWS and url.netloc else "") + (unquote(url.path) or "/")
    else:
        path = expand_home(path, here.home)
    if WINDOWS:
        return standard(path, here.cwd)
    # Node folds `..` before the system follows links, and reads `//x` as `/x`.
    whole = os.path.normpath(os.path.join(here.cwd, path))
    return whole[1:] if whole.startswith("//") else whole
