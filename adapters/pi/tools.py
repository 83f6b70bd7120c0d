"""pi's tools as actions."""

import os
import re
import unicodedata
from typing import Any

from guard_gateway.adapters.pi.places import server_files
from guard_gateway.plugin import Caller, PayloadError, ToolCall, maybe, need, tools

# A codemode script has no access of its own: each call that it makes is judged when it is made.
_BOOKKEEPING = ("codemode", "tool_search", "list_mcp_resources", "list_mcp_resource_templates")
_SPACES = dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), " ")
_TOOLS: dict[str, tools.Tool] = {
    "bash": tools.shell("command"),
    "powershell": tools.shell("command", dialect="powershell"),
    "read": lambda call: {"kind": "read", "paths": (_as_read(call.path("path")),)},
    "write": tools.write("path", "content"),
    "edit": tools.edit("path", "oldText", "newText", edits="edits"),
    "grep": tools.search("path", "glob"),
    "find": tools.search("path", "pattern", names_only=True),
    "ls": tools.search("path", "glob", names_only=True),
}


def context(call: ToolCall) -> dict[str, Any]:
    # Never `input.cwd`: extra keys reach the hook, and the tool ignores them.
    need(call.payload, "cwd", str)
    return {"annotations": maybe(_about(call), "annotations", {})}


def describe(call: ToolCall) -> dict[str, Any]:
    if call.name.startswith("mcp__"):
        name, servers = call.name.removeprefix("mcp__"), tools.servers_in(server_files(call.here))
        return tools.mcp(name, "__", servers, lambda server: server.replace("-", "_"))
    builtin = maybe(_about(call), "builtin", True)
    if call.name in _BOOKKEEPING and builtin:
        return tools.bookkeeping(call)
    try:
        return _TOOLS.get(call.name, tools.mcp_or_unknown)(call)
    except PayloadError:
        # An extension may replace a built-in tool with one that takes other arguments.
        if builtin:
            raise
        return {"kind": "unknown"}


def _about(call: ToolCall) -> dict[str, Any]:
    return maybe(call.payload, "tool", {})


def expand(path: str, here: Caller) -> str:
    """The absolute path that pi will use. The hook gets it raw, so this repeats pi's steps."""
    path = path.translate(_SPACES).removeprefix("@")
    if os.name == "nt":
        path = re.sub(r"(?i)^/(?:mnt/|cygdrive/)?([a-z])(?:/|$)", r"\1:/", path)
    if path.startswith("file://"):
        # A URL parser trims blanks and controls, and takes a backslash for a slash.
        path = path.rstrip("".join(map(chr, range(0x21)))).replace("\\", "/")
    elif path[:5].lower() == "file:":
        path = f"./{path}"
    return tools.node_path(path, here)


def _as_read(path: str) -> str:
    """`read` tries a missing file again as macOS would have spelt it."""
    decomposed = unicodedata.normalize("NFD", path)
    spellings = (
        path,
        re.sub(r"(?i) ([AP]M\.)", "\u202f\\1", path),
        decomposed,
        path.replace("'", "\u2019"),
        decomposed.replace("'", "\u2019"),
    )
    return next((each for each in spellings if os.path.exists(each)), path)
