"""pi's tools as actions."""

import os
import re
import unicodedata
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from guard_gateway.action import Change, Replacement
from guard_gateway.adapters.pi.places import server_files
from guard_gateway.config.errors import PayloadError
from guard_gateway.contract import Caller
from guard_gateway.payload import maybe, need
from guard_gateway.scene import expand_home

# The attributes of an Action that depend on the tool.
Fields = dict[str, Any]

# A codemode script has no access of its own: each call that it makes is judged when it is made.
_BOOKKEEPING = ("codemode", "tool_search", "list_mcp_resources", "list_mcp_resource_templates")
_SPACES = dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), " ")


def describe(name: str, given: Mapping[str, Any], builtin: bool, here: Caller) -> Fields:
    """What the tool `name` does with the arguments `given`, in the folder of `here`."""
    if name.startswith("mcp__"):
        return _mcp(name, here)
    if name in _BOOKKEEPING and builtin:
        return {"kind": "bookkeeping"}
    try:
        return _standard(name, given, here)
    except PayloadError:
        # An extension may replace a built-in tool with one that takes other arguments.
        if builtin:
            raise
        return {"kind": "unknown"}


def _standard(name: str, given: Mapping[str, Any], here: Caller) -> Fields:
    match name:
        case "bash" | "powershell":
            return {"kind": "shell", "command": need(given, "command", str), "dialect": name}
        case "read":
            return {"kind": "read", "paths": (_as_read(expand(need(given, "path", str), here)),)}
        case "write":
            path = expand(need(given, "path", str), here)
            return {"kind": "write", "changes": (Change(path, need(given, "content", str)),)}
        case "edit":
            path = expand(need(given, "path", str), here)
            edits = tuple(_replacement(each) for each in need(given, "edits", list))
            return {"kind": "edit", "changes": (Change(path, replacements=edits),)}
        case "grep" | "find" | "ls":
            return {
                "kind": "search",
                "paths": (expand(maybe(given, "path", "."), here),),
                "glob": maybe(given, "pattern" if name == "find" else "glob", ""),
                "names_only": name != "grep",
            }
    return {"kind": "unknown"}


def _replacement(edit: object) -> Replacement:
    if not isinstance(edit, dict):
        raise PayloadError("an entry of `edits` is not an object")
    return Replacement(need(edit, "oldText", str), need(edit, "newText", str))


def expand(path: str, here: Caller) -> str:
    """The absolute path that pi will use. The hook gets it raw, so this repeats pi's steps."""
    path = path.translate(_SPACES).removeprefix("@")
    if os.name == "nt":
        path = re.sub(r"(?i)^/(?:mnt/|cygdrive/)?([a-z])(?:/|$)", r"\1:/", path)
    path = _from_url(path) if path.startswith("file://") else expand_home(path, here.home)
    # Node folds `..` before the system follows links, and reads `//x` as `/x`.
    whole = os.path.normpath(os.path.join(here.cwd, path))
    return whole[1:] if whole.startswith("//") else whole


def _from_url(url: str) -> str:
    # A URL parser trims blanks and controls, and takes a backslash for a slash.
    cleaned = url.rstrip("".join(map(chr, range(0x21)))).replace("\\", "/")
    try:
        path = unquote(urlsplit(cleaned).path) or "/"
    except ValueError as error:
        raise PayloadError(f"the field `path` is not a valid URL: {error}") from error
    return path.lstrip("/") if os.name == "nt" else path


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


def _mcp(name: str, here: Caller) -> Fields:
    """pi writes `my-notes` as `my_notes`; the server's real name is in its configuration."""
    from guard_gateway.hostfiles.servers import server_names

    rest = name.removeprefix("mcp__")
    for server in sorted(server_names(server_files(here, here.cwd)), key=len, reverse=True):
        prefix = server.replace("-", "_") + "__"
        if rest.startswith(prefix):
            return {"kind": "mcp", "server": server, "tool": rest.removeprefix(prefix)}
    server, _, tool = rest.partition("__")
    return {"kind": "mcp", "server": server, "tool": tool or rest}
