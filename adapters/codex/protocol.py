"""Codex's tools and events as guard's, and guard's answers as its own."""

import os
import re
from collections.abc import Mapping
from typing import Any

from guard_gateway.adapters import sessions
from guard_gateway.adapters.codex.places import HOST
from guard_gateway.plugin import (
    Caller,
    Prompt,
    Replies,
    Start,
    ToolCall,
    maybe,
    strings_in,
    tools,
)

Payload = Mapping[str, Any]

# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = (
    *("spawn_agent", "send_message", "send_input", "followup_task", "wait_agent", "wait"),
    *("list_agents", "interrupt_agent", "resume_agent", "close_agent", "update_plan"),
    *("request_user_input", "request_permissions", "tool_search", "list_mcp_resources"),
    *("list_mcp_resource_templates", "get_goal", "create_goal", "update_goal"),
)
# Codex joins a tool's namespace to its name with nothing between.
_NAMESPACE = re.compile(r"^(?:collaboration|multi_agent_v\d)")
_PATCH_IN_SHELL = re.compile(r"apply_patch <<'(\w+)'\n(\*\*\* Begin Patch\n.*)\n\1\n?", re.DOTALL)
_NOT_TEXT = ("input_image", "input_audio", "image", "audio")

# `write_stdin` reaches no hook, and a call does not show whether it has a terminal.
_SHELL = tools.shell(
    "command", hides_typing=True, dialect="powershell" if os.name == "nt" else "bash"
)


def _shell(call: ToolCall) -> dict[str, Any]:
    """Codex reports a patch in the shell a second time, as a patch. Read alike, it counts once."""
    found = _PATCH_IN_SHELL.fullmatch(call.text("command"))
    if found and found[1] not in found[2].split("\n") and " File: " in found[2]:
        return _patch(call._replace(given={"command": found[2]})) | {"entry": "shell"}
    return _SHELL(call)


def _patch(call: ToolCall) -> dict[str, Any]:
    found = tools.patch("command")(call) | {"tool": "apply_patch", "arguments": call.given}
    parent = maybe(call.payload, "parent_tool_use_id", "")
    return found | {"call_id": parent, "entry": "patch"} if parent else found


TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING, tools.bookkeeping),
    "Bash": _shell,
    "apply_patch": _patch,
    "view_image": tools.read("path"),
    "web_search": tools.fetch(),
    "read_mcp_resource": lambda call: {"kind": "mcp", "server": maybe(call.given, "server", "")},
}


def attributes(call: ToolCall) -> dict[str, Any]:
    if not call.name.startswith("mcp__"):
        return TOOLS.get(_NAMESPACE.sub("", call.name), tools.mcp_or_unknown)(call)
    from guard_gateway.adapters.codex.config import servers

    return tools.mcp(call.name[5:], "__", servers(call.here), lambda x: re.sub(r"\W", "_", x))


def texts(payload: Payload) -> list[str]:
    """The result is a text, a list of parts, or an MCP server's whole answer."""
    result, data = payload.get("tool_response"), None
    if isinstance(result, dict) and "content" in result:
        result, data = result["content"], result.get("structuredContent")
    parts = result if isinstance(result, list) else [result]
    return strings_in([*map(_readable, parts), data])


def _readable(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return None if part.get("type") in _NOT_TEXT else part.get("text", part)


def start(payload: Payload, here: Caller) -> Start:
    return sessions.start(HOST, payload, here)


def prompt(payload: Payload, here: Caller) -> Prompt:
    return sessions.prompt(HOST, maybe(payload, "prompt", ""), payload, here)


def deny(reason: str) -> Payload:
    said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **said}}


def block(text: str) -> Payload:
    return {"decision": "block", "reason": text}


def replies(payload: Payload, caller: Caller) -> Replies:
    """Codex takes `ask` and `allow` for failures of the hook."""
    return Replies(
        deny=deny,
        withhold=block,
        annotate=lambda note: {
            "hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": note}
        },
        tell=lambda text: {"systemMessage": text},
    )
