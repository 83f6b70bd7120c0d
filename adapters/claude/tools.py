"""Claude Code's tools, as actions."""

from typing import Any

from guard_gateway.adapters.claude.replies import is_mod
from guard_gateway.plugin import ToolCall, maybe, need, tools

# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = (
    *("Agent", "Task", "ListAgents", "TaskOutput", "TaskStop", "BashOutput", "KillShell"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ReportFindings"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ToolSearch", "ListSkills"),
    *("Skill", "CronList", "CronDelete", "ScheduleWakeup", "ListMcpResourcesTool", "McpTaskCheck"),
    *("WaitForMcpServers", "StructuredOutput", "DeferredToolPlaceholder"),
)
_DISCARD_WORKTREE = (
    'git worktree remove --force "$(git rev-parse --show-toplevel)";'
    ' git branch -D "$(git branch --show-current)"'
)


def context(call: ToolCall) -> dict[str, Any]:
    # The mod itself tells which calls never ran.
    return {"entry": "mod"} if is_mod(call.payload) else {"entry": "hooks", "reports_turns": True}


def other(call: ToolCall) -> dict[str, Any]:
    """In an MCP tool's name, each odd character of the server's name has become one `_`."""
    server = maybe(maybe(call.payload, "mcp_server", dict[str, Any]()), "name", "")
    if not (server and call.name.startswith("mcp__")):
        return tools.mcp_or_unknown(call)
    rest = call.name.removeprefix("mcp__")
    return tools.mcp(rest, "__", [server], lambda _: rest[: len(server)]) | {"server": server}


def _monitor(call: ToolCall) -> dict[str, Any]:
    if call.given.get("command") or not call.given.get("ws"):
        return TOOLS["Bash"](call)
    return TOOLS["WebFetch"](call._replace(given=need(call.given, "ws", dict)))


def _grep(call: ToolCall) -> dict[str, Any]:
    return tools.search("path", "glob", names_only=call.given.get("output_mode") != "content")(call)


def _exit_worktree(call: ToolCall) -> dict[str, Any]:
    """Only with `discard_changes` does the host remove a worktree or a branch that holds work."""
    if call.given.get("action") == "remove" and call.given.get("discard_changes"):
        return {"kind": "shell", "command": _DISCARD_WORKTREE}
    return {"kind": "bookkeeping"}


_EDIT = tools.edit("file_path", "old_string", "new_string", everywhere="replace_all", edits="edits")
TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING, tools.bookkeeping),
    "Bash": tools.shell("command"),
    "PowerShell": tools.shell("command", dialect="powershell"),
    "Monitor": _monitor,
    "Read": tools.read("file_path"),
    "Write": tools.write("file_path", "content"),
    **dict.fromkeys(("Edit", "MultiEdit"), _EDIT),
    "NotebookEdit": tools.cell_edit("notebook_path", "new_source"),
    **dict.fromkeys(("Glob", "LS"), tools.search("path", "pattern", names_only=True)),
    "Grep": _grep,
    "WebFetch": tools.fetch("url"),
    "WebSearch": tools.fetch(),
    "ExitWorktree": _exit_worktree,
}
