"""Qwen Code's tools and events as guard's, and guard's answers as its own."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from guard_gateway.adapters import llm_content, sessions
from guard_gateway.adapters.qwen.places import HOST
from guard_gateway.plugin import (
    Caller,
    Prompt,
    Replies,
    Start,
    ToolCall,
    maybe,
    tools,
)

Payload = Mapping[str, Any]

_FAILED = "PostToolUseFailure"
# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = (
    *("agent", "task", "list_agents", "create_sub_session", "send_message", "request_shutdown"),
    *("todo_write", "task_create", "task_update", "task_list", "task_stop", "team_create"),
    *("team_delete", "team_plan_approval", "ask_user_question", "enter_plan_mode", "skill"),
    *("exit_plan_mode", "tool_search", "structured_output", "cron_list", "cron_delete"),
    *("loop_wakeup", "get_goal", "update_goal", "propose_goal", "report_findings"),
    *("record_artifact", "record_source"),
)
_SHELL = tools.shell("command", folder="directory", dialect="cmd" if os.name == "nt" else "bash")


def _by_name(call: ToolCall) -> dict[str, Any]:
    """`tool_call` calls a tool that the model has only looked up."""
    name, given = call.text("name"), maybe(call.given, "arguments", dict[str, Any]())
    return {"tool": name, "arguments": given} | attributes(call._replace(name=name, given=given))


def _leave_worktree(call: ToolCall) -> dict[str, Any]:
    """Only with `discard_changes` does the host remove one that holds work."""
    if call.given.get("action") != "remove" or not call.given.get("discard_changes"):
        return tools.bookkeeping(call)
    folder = shlex.quote(f".qwen/worktrees/{call.text('name')}")
    return {"kind": "shell", "command": f"git worktree remove --force {folder}"}


TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING, tools.bookkeeping),
    **dict.fromkeys(("run_shell_command", "monitor"), _SHELL),
    **dict.fromkeys(("read_file", "zoom_image", "display_image"), tools.read("file_path")),
    "write_file": tools.write("file_path", "content"),
    "edit": tools.edit("file_path", "old_string", "new_string", everywhere="replace_all"),
    **dict.fromkeys(("glob", "list_directory"), tools.search("path", "pattern", names_only=True)),
    "grep_search": tools.search("path", "glob"),
    "web_fetch": tools.fetch("url"),
    "web_search": tools.fetch(),
    "read_mcp_resource": lambda call: {"kind": "mcp"},
    "tool_call": _by_name,
    "notebook_edit": tools.cell_edit("notebook_path", "new_source"),
    "exit_worktree": _leave_worktree,
}


def attributes(call: ToolCall) -> dict[str, Any]:
    return TOOLS.get(call.name, tools.mcp_or_unknown)(call)


def resolve(path: str, here: Caller) -> str:
    """The host trims a path, and takes out the backslashes that a shell would."""
    if os.name != "nt":
        path = re.sub(r"""\\([ \t()\[\]{};|*?$`'"#&<>!~,])""", r"\1", path)
    return tools.node_path(path.strip(), here)


def texts(payload: Payload) -> list[str]:
    if payload.get("hook_event_name") == _FAILED:
        return [maybe(payload, "error", "")]
    return llm_content.texts(payload)


def start(payload: Payload, here: Caller) -> Start:
    return sessions.start(HOST, payload, here)


def prompt(payload: Payload, here: Caller) -> Prompt | None:
    """The event also follows each tool result, with no text. Only what was typed is `submitted`."""
    typed = maybe(payload, "submitted_prompt", "")
    return sessions.prompt(HOST, typed, payload, here) if typed or payload.get("prompt") else None


def permission(word: str) -> Callable[[str], Payload]:
    said = {"hookEventName": "PreToolUse", "permissionDecision": word}
    return lambda reason: {"hookSpecificOutput": {**said, "permissionDecisionReason": reason}}


def withhold(text: str) -> Payload:
    return {"continue": False, "stopReason": text}


def replies(payload: Payload, caller: Caller) -> Replies:
    """The hook runs after the host's own prompt, so there is none to lift."""
    event = _FAILED if payload.get("hook_event_name") == _FAILED else "PostToolUse"
    return Replies(
        deny=permission("deny"),
        ask=permission("ask") if _is_in_terminal(payload) else None,
        withhold=None if event == _FAILED else withhold,
        annotate=lambda note: {
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": note}
        },
        nothing={},
        tell=lambda text: {"systemMessage": text},
    )


def _is_in_terminal(payload: Payload) -> bool:
    """Only there does the host write this file. With nobody to ask, it takes `ask` for a no."""
    transcript = str(payload.get("transcript_path"))
    is_main = transcript.endswith(".jsonl") and not payload.get("agent_id")
    return is_main and os.path.exists(f"{transcript.removesuffix('.jsonl')}.runtime.json")
