"""Cursor's tools as actions. Few inputs are documented, so each likely spelling is read."""

import os
from typing import Any

from guard_gateway import Change, Replacement
from guard_gateway.plugin import PayloadError, ToolCall, maybe, tools

Fields = dict[str, Any]

_FILES = ("file_path", "path", "target_file", "target_notebook")
_FOLDERS = ("path", "file_path", "target_directory")
_BOOKKEEPING = ("Task", "TodoWrite", "AskQuestion", "SwitchMode", "ReadLints", "Await")


def attributes(call: ToolCall) -> Fields:
    if call.name.startswith("MCP:"):
        server = maybe(call.payload, "mcp_server_name", "")
        return {"kind": "mcp", "server": server, "tool": call.name.removeprefix("MCP:")}
    return _TOOLS.get(call.name, tools.mcp_or_unknown)(call)


def _key(call: ToolCall, *keys: str) -> str:
    return next((key for key in keys if call.given.get(key)), "")


def _paths(call: ToolCall) -> tuple[str, ...]:
    """Each file that the call names, since it is not known which spelling Cursor obeys."""
    if paths := tuple(dict.fromkeys(call.path(key) for key in _FILES if call.given.get(key))):
        return paths
    raise PayloadError(f"`{call.name[:60]}` names no file in `file_path` or `path`")


def _shell(call: ToolCall) -> Fields:
    folder = _key(call, "working_directory", "cwd")
    # With no folder named, the shell is wherever an earlier `cd` left it.
    is_exact = bool(folder or call.payload.get("names_folder"))
    folder = "" if call.given.get(folder) == call.here.cwd else folder
    dialect = "powershell" if os.name == "nt" else "bash"
    return tools.shell("command", folder=folder, dialect=dialect, cwd_is_exact=is_exact)(call)


def _write(call: ToolCall) -> Fields:
    """Every edit is reported to arrive as `Write`."""
    parts = call.each("edits") if call.given.get("edits") else [call]
    swaps = tuple(
        Replacement(
            maybe(x.given, "old_string", ""),
            x.text("new_string"),
            maybe(x.given, "replace_all", False),
        )
        for x in parts
        if "new_string" in x.given
    )
    content = next((call.text(key) for key in ("content", "contents") if key in call.given), None)
    changes = (Change(path, content, swaps if content is None else ()) for path in _paths(call))
    return {"kind": "edit" if content is None else "write", "changes": tuple(changes)}


def _delete(call: ToolCall) -> Fields:
    return {"kind": "edit", "changes": tuple(Change(path, delete=True) for path in _paths(call))}


def _list(call: ToolCall) -> Fields:
    glob = _key(call, "glob_pattern", "pattern")
    return tools.search(_key(call, *_FOLDERS), glob, names_only=True)(call)


_TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING, tools.bookkeeping),
    "Shell": _shell,
    "Read": lambda call: {"kind": "read", "paths": _paths(call)},
    **dict.fromkeys(("Write", "Edit", "StrReplace", "EditNotebook"), _write),
    "Delete": _delete,
    "Grep": lambda call: tools.search(_key(call, *_FOLDERS), "glob")(call),
    **dict.fromkeys(("Glob", "List", "LS"), _list),
    "WebFetch": tools.fetch("url"),
    "WebSearch": tools.fetch(),
}
