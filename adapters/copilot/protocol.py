"""Where the CLI differs from VS Code's Copilot harness: it can ask, and marks a subagent's task."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from guard_gateway.adapters import sessions
from guard_gateway.adapters.copilot.sessions import launch_of
from guard_gateway.adapters.vscode import protocol
from guard_gateway.adapters.vscode.places import copilot_folders
from guard_gateway.plugin import Caller, Prompt, Replies, ToolCall, maybe, need


def prompt(payload: Mapping[str, Any], here: Caller) -> Prompt | None:
    text = need(payload, "prompt", str)
    if payload.get("agent_id") or "<system_notification>" in text:
        return None
    return sessions.prompt("copilot", text, payload, here)


def context(call: ToolCall) -> dict[str, Any]:
    # A subagent has a session of its own, but its calls belong to the person's.
    session = maybe(call.payload, "parent_agent_id", "") or maybe(call.payload, "session_id", "")
    is_handed_on = launch_of(call.payload, call.here).answers == "program"
    return {"session": session, "always_hold": is_handed_on}


def replies(payload: Mapping[str, Any], caller: Caller) -> Replies:
    shared = protocol.replies(payload, caller)
    if payload.get("hook_event_name") in (protocol.AFTER, protocol.FAILED):
        return shared
    answers, flags = launch_of(payload, caller)
    # A hook's `allow` overrules the CLI's own refusals too.
    has_refusals = flags is None or not flags.isdisjoint(("--deny-tool", "--deny-url"))
    is_typed = str(payload.get("tool_name")).startswith("write_")
    return shared._replace(
        ask=(lambda reason: protocol.permission("ask", reason)) if answers == "person" else None,
        allow=None if has_refusals else shared.allow,
        may_lift=lambda decision: not (is_typed or _settings_refuse(caller)),
    )


def _settings_refuse(caller: Caller) -> bool:
    for name in ("settings.json", "config.json", "permissions-config.json"):
        with suppress(FileNotFoundError):
            text = (copilot_folders(caller)[-1] / name).read_bytes()
            if b'"deny' in text or b'"denied' in text:
                return True
    return False
