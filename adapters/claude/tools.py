"""Claude Code's tools, as actions."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from guard_gateway.action import Change, Replacement
from guard_gateway.config.errors import PayloadError
from guard_gateway.payload import maybe, need

Input = Mapping[str, Any]
Fields = dict[str, Any]

# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = frozenset(
    {
        *("Agent", "Task", "ListAgents", "TaskOutput", "TaskStop", "BashOutput", "KillShell"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ReportFindings"),
        *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ToolSearch", "ListSkills"),
        *("CronList", "ScheduleWakeup", "ListMcpResourcesTool", "McpTaskCheck"),
        *("WaitForMcpServers", "StructuredOutput", "DeferredToolPlaceholder"),
    }
)


def describe(name: str, given: Input, cwd: str, server: str = "") -> Fields:
    """The attributes of the Action for one call. `server` is the MCP server's name, if known."""
    if name.startswith("mcp__"):
        return _mcp(name.removeprefix("mcp__"), server)
    if reader := _READERS.get(name):
        return {"tool": name, **reader(given, cwd)}
    return {"tool": name, "kind": "bookkeeping" if name in _BOOKKEEPING else "unknown"}


def _mcp(rest: str, server: str) -> Fields:
    """In a tool's name, each odd character of the server's name has become one `_`."""
    if server and rest.startswith("__", len(server)):
        return {"kind": "mcp", "server": server, "tool": rest[len(server) + 2 :]}
    spelt, _, tool = rest.partition("__")
    return {"kind": "mcp", "server": server or spelt, "tool": tool}


def _bash(given: Input, cwd: str) -> Fields:
    return {"kind": "shell", "command": need(given, "command", str)}


def _powershell(given: Input, cwd: str) -> Fields:
    return {**_bash(given, cwd), "dialect": "powershell"}


def _monitor(given: Input, cwd: str) -> Fields:
    if given.get("command") or not given.get("ws"):
        return _bash(given, cwd)
    return _web_fetch(need(given, "ws", dict), cwd)


def _read(given: Input, cwd: str) -> Fields:
    return {"kind": "read", "paths": (need(given, "file_path", str),)}


def _write(given: Input, cwd: str) -> Fields:
    change = Change(need(given, "file_path", str), need(given, "content", str))
    return {"kind": "write", "changes": (change,)}


def _edit(given: Input, cwd: str) -> Fields:
    edits = maybe(given, "edits", [given])
    if not all(isinstance(edit, Mapping) for edit in edits):
        raise PayloadError("an entry of `edits` is not an object")
    replacements = tuple(
        Replacement(
            need(edit, "old_string", str),
            need(edit, "new_string", str),
            maybe(edit, "replace_all", False),
        )
        for edit in edits
    )
    change = Change(need(given, "file_path", str), replacements=replacements)
    return {"kind": "edit", "changes": (change,)}


def _notebook_edit(given: Input, cwd: str) -> Fields:
    cell = Replacement("", maybe(given, "new_source", ""))
    change = Change(need(given, "notebook_path", str), replacements=(cell,))
    return {"kind": "edit", "changes": (change,)}


def _glob(given: Input, cwd: str) -> Fields:
    where = (maybe(given, "path", "") or cwd,)
    return {
        "kind": "search",
        "paths": where,
        "glob": maybe(given, "pattern", ""),
        "names_only": True,
    }


def _grep(given: Input, cwd: str) -> Fields:
    where, names_only = (maybe(given, "path", "") or cwd,), given.get("output_mode") != "content"
    glob = maybe(given, "glob", "")
    return {"kind": "search", "paths": where, "glob": glob, "names_only": names_only}


def _web_fetch(given: Input, cwd: str) -> Fields:
    return {"kind": "fetch", "urls": (need(given, "url", str),)}


def _web_search(given: Input, cwd: str) -> Fields:
    return {"kind": "fetch"}


def _exit_worktree(given: Input, cwd: str) -> Fields:
    """Only with `discard_changes` does the host remove a worktree that holds work."""
    if given.get("action") == "remove" and given.get("discard_changes"):
        return {"kind": "shell", "command": f"git worktree remove --force {shlex.quote(cwd)}"}
    return {"kind": "unknown"}


_READERS: Mapping[str, Callable[[Input, str], Fields]] = {
    "Bash": _bash,
    "PowerShell": _powershell,
    "Monitor": _monitor,
    "Read": _read,
    "Write": _write,
    "Edit": _edit,
    "MultiEdit": _edit,
    "NotebookEdit": _notebook_edit,
    "Glob": _glob,
    "LS": _glob,
    "Grep": _grep,
    "WebFetch": _web_fetch,
    "WebSearch": _web_search,
    "ExitWorktree": _exit_worktree,
}
