"""Gemini CLI's tools and events as guard's, and guard's answers as its own."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from guard_gateway.adapters import sessions
from guard_gateway.adapters.gemini.places import HOST, settings_files
from guard_gateway.plugin import (
    Caller,
    PayloadError,
    Prompt,
    Replies,
    Start,
    ToolCall,
    maybe,
    need,
    tools,
)

Payload = Mapping[str, Any]

# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = (
    *("invoke_agent", "complete_task", "activate_skill", "ask_user", "get_internal_docs"),
    *("write_todos", "update_topic", "enter_plan_mode", "exit_plan_mode", "list_mcp_resources"),
    *("read_background_output", "list_background_processes", "tracker_visualize"),
    *("tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks"),
    "tracker_add_dependency",
)
# What the host adds to a prompt: the files named with `@`, and other hooks' context.
_ADDED = re.compile(r"--- Content from referenced files ---|<hook_context>")


def _grep(call: ToolCall) -> dict[str, Any]:
    names_only = call.given.get("names_only") is True
    return tools.search("dir_path", "include_pattern", names_only=names_only)(call)


def _read_many(call: ToolCall) -> dict[str, Any]:
    """Its paths are globs, which the shell reader knows how to follow."""
    globs = need(call.given, "include", list)
    if not all(isinstance(each, str) for each in globs):
        raise PayloadError("an entry of `include` is not a string")
    words = (re.sub(r"[^\w/.*?\[\]{},-]", r"\\\g<0>", each) for each in globs if each)
    return {
        "kind": "shell",
        "command": f"shopt -s globstar dotglob; grep -r '' -- {' '.join(words)}",
    }


def _fetch(call: ToolCall) -> dict[str, Any]:
    """The addresses are among the words of a request."""
    words = f"{maybe(call.given, 'url', '')} {maybe(call.given, 'prompt', '')}".split()
    found = (re.search(r"[a-zA-Z]{1,20}://.*", word) for word in words if "://" in word)
    return {"kind": "fetch", "urls": tuple(each[0] for each in found if each)}


TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING, tools.bookkeeping),
    "run_shell_command": tools.shell(
        "command", folder="dir_path", dialect="powershell" if os.name == "nt" else "bash"
    ),
    "read_file": tools.read("file_path"),
    "read_many_files": _read_many,
    "write_file": tools.write("file_path", "content"),
    "replace": tools.edit("file_path", "old_string", "new_string", everywhere="allow_multiple"),
    **dict.fromkeys(
        ("glob", "list_directory"), tools.search("dir_path", "pattern", names_only=True)
    ),
    **dict.fromkeys(("grep_search", "search_file_content"), _grep),
    "web_fetch": _fetch,
    "google_web_search": tools.fetch(),
    "read_mcp_resource": lambda call: {"kind": "mcp"},
}


def attributes(call: ToolCall) -> dict[str, Any]:
    if named := maybe(call.payload, "mcp_context", dict[str, Any]()):
        server, tool = need(named, "server_name", str), need(named, "tool_name", str)
        return {"kind": "mcp", "server": server, "tool": tool}
    if call.name.startswith("mcp_"):
        return tools.mcp(call.name[4:], "_", tools.servers_in(settings_files(call.here)))
    return TOOLS.get(call.name, tools.mcp_or_unknown)(call)


def resolve(path: str, here: Caller) -> str:
    """The host drops a leading `@` unless a file has that name, and decodes `%2e` and the like."""
    first = re.split(r"[\\/]", path, maxsplit=1)[0]
    if path[:1] == "@" and not os.path.lexists(os.path.join(here.cwd, first)):
        path = path[1:].lstrip("\\/")
    whole = tools.node_path(path, here)
    if "%" in whole and not re.search("%(?![0-9a-fA-F]{2})", whole):
        with suppress(UnicodeError):
            return tools.node_path(unquote(whole, errors="strict"), here)
    return whole


def start(payload: Payload, here: Caller) -> Start:
    return sessions.start(HOST, payload, here)


def prompt(payload: Payload, here: Caller) -> Prompt:
    return sessions.prompt(HOST, _ADDED.split(maybe(payload, "prompt", ""))[0], payload, here)


def deny(reason: str) -> Payload:
    return {"decision": "deny", "reason": reason}


def replies(payload: Payload, caller: Caller) -> Replies:
    """An `ask` hangs a headless run, and nothing tells one apart. An `allow` lifts no prompt."""
    return Replies(
        deny=deny,
        withhold=deny,
        annotate=lambda note: {"hookSpecificOutput": {"additionalContext": note}},
        nothing={},
        tell=lambda text: {"systemMessage": text},
    )
