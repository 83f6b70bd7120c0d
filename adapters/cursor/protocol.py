"""Cursor's payloads and replies. It may run a call on `ask`, so guard never answers that."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from guard_gateway.adapters import sessions
from guard_gateway.plugin import Caller, Prompt, Replies, ToolCall, need, strings_in, with_strings

Payload = Mapping[str, Any]


def in_usual_form(payload: Payload) -> Payload:
    """Every event as one about a tool. The hook itself runs in `~/.cursor`."""
    event, tool = payload.get("hook_event_name"), payload.get("tool_name")
    given = _decoded(payload.get("tool_input"))
    if event == "beforeShellExecution":
        tool, given = "Shell", {"command": payload.get("command")}
    elif event == "beforeReadFile":
        tool, given = "Read", {"file_path": payload.get("file_path")}
    elif event == "beforeMCPExecution":
        tool = f"MCP:{tool}"
    call = {} if tool is None else {"tool_name": tool, "tool_input": given}
    cwd = payload.get("cwd")
    return {**payload, **call, "cwd": cwd or _root(payload), "names_folder": bool(cwd)}


def _decoded(value: object) -> object:
    """Some members are JSON inside a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _root(payload: Payload) -> str:
    return next(iter(strings_in(payload.get("workspace_roots"))), "")


def context(call: ToolCall) -> dict[str, Any]:
    # A person may be there, who must not lose their say to `headless = "allow"`.
    return {"project": _root(call.payload) or None, "always_hold": True}


def prompt(payload: Payload, here: Caller) -> Prompt:
    session = {"session_id": payload.get("conversation_id")}
    return sessions.prompt("cursor", need(payload, "prompt", str), session, here)


def texts(payload: Payload) -> list[str]:
    keys = {"beforeReadFile": "content", "postToolUseFailure": "error_message"}
    key = keys.get(str(payload.get("hook_event_name")))
    return strings_in(payload.get(key) if key else _decoded(payload.get("tool_output")))


def deny(reason: str) -> Payload:
    """Reports differ on which of the two messages the model reads."""
    return {"permission": "deny", "user_message": reason, "agent_message": reason}


def note(text: str) -> Payload:
    return {"additional_context": text}


def replies(payload: Payload, caller: Caller) -> Replies:
    """Always an object: under `failClosed`, no output blocks the call."""
    event = payload.get("hook_event_name")
    if event == "beforeSubmitPrompt":
        return Replies(deny=lambda reason: {"continue": True}, nothing={"continue": True})
    if event == "beforeReadFile":
        # A read can only be refused, so the refusal carries the redacted text, or the warning.
        return Replies(deny=deny, withhold=deny, nothing={"permission": "allow"})
    usual = Replies(deny=deny, annotate=note, nothing={})
    if event != "postToolUse" or not str(payload.get("tool_name")).startswith("MCP:"):
        return usual

    def replace(safe: tuple[str, ...], remark: str) -> Payload:
        output = with_strings(_decoded(payload.get("tool_output")), list(safe))
        return {"updated_mcp_tool_output": output, **(note(remark) if remark else {})}

    def withhold(text: str) -> Payload:
        return {"updated_mcp_tool_output": {"content": [{"type": "text", "text": text}]}}

    return usual._replace(replace=replace, withhold=withhold)
