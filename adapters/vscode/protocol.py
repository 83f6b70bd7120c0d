"""The hook payloads and replies of the Local and the Copilot harness."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from guard_gateway import Decision
from guard_gateway.plugin import Caller, Replies, maybe, need

BEFORE, AFTER, FAILED = "PreToolUse", "PostToolUse", "PostToolUseFailure"

# guard cannot be sure what these run: a cell or a task may have unsaved changes, a terminal may be
# inside another program, and an MCP server chooses the name that it goes by.
_NEVER_LIFTED = (
    "run_notebook_cell",
    "run_task",
    "send_to_terminal",
    "write_",
    "run_vscode",
    "mcp_",
)
_NOT_RUN = r"(?i)\b(?:skip|cancel|denied|declin|reject|blocked|abort|not (?:run|execut))"


def is_local(payload: Mapping[str, Any]) -> bool:
    """The harnesses share the hook's command line. Only Local gives a call an id."""
    return "tool_use_id" in payload


def has_run(payload: Mapping[str, Any]) -> bool:
    """Local also reports a call that did not run, with a sentence of its own as the result."""
    said = payload.get("tool_response")
    if not is_local(payload):
        return True
    return isinstance(said, str) and not re.search(_NOT_RUN, said[:200])


def in_usual_form(payload: Mapping[str, Any]) -> Mapping[str, Any]:
    payload = _renamed(payload)
    # Copilot gives `apply_patch` its text bare, under the name `Edit`.
    given = payload.get("tool_input")
    return {**payload, "tool_input": {"input": given}} if isinstance(given, str) else payload


def _renamed(payload: Mapping[str, Any]) -> Mapping[str, Any]:
    """Copilot sends some events, and all to a hook under a camelCase key, with other names."""
    if "hook_event_name" in payload or "sessionId" not in payload:
        return payload
    if "toolArgs" not in payload:
        is_call = "toolName" in payload and "hookName" not in payload
        return payload if is_call else {"hook_event_name": "other"}
    given, result = payload["toolArgs"], payload.get("toolResult")
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    return {
        **payload,
        "hook_event_name": AFTER if result else FAILED if "error" in payload else BEFORE,
        "session_id": payload["sessionId"],
        "tool_name": payload.get("toolName"),
        "tool_input": given,
        "tool_result": {"text_result_for_llm": result.get("textResultForLlm")}
        if isinstance(result, dict)
        else None,
    }


def texts(payload: Mapping[str, Any]) -> list[str]:
    if is_local(payload):
        return [maybe(payload, "tool_response", "")]
    if payload.get("hook_event_name") == FAILED:
        return [maybe(payload, "error", "")]
    return [maybe(need(payload, "tool_result", dict), "text_result_for_llm", "")]


def replies(payload: Mapping[str, Any], caller: Caller) -> Replies:
    """Local cannot replace a result, nor Copilot an error."""
    both = Replies(
        deny=lambda reason: permission("deny", reason),
        allow=lambda reason: permission("allow", reason),
        may_lift=lambda decision: _may_lift(payload, decision, caller),
        annotate=lambda note: {"additionalContext": note},
    )
    if is_local(payload):
        return both._replace(
            # Under "Allow all" the editor approves Copilot's asks itself, and the hook is not told.
            ask=lambda reason: permission("ask", _as_text(reason)),
            annotate=lambda note: {
                "hookSpecificOutput": {"hookEventName": AFTER, "additionalContext": note}
            },
            tell=lambda text: {"systemMessage": _as_text(text)},
        )
    failed = payload.get("hook_event_name") == FAILED
    return both if failed else both._replace(withhold=withholding, replace=_replacing)


def _replacing(safe: tuple[str, ...], note: str) -> dict[str, Any]:
    result = {"modifiedResult": {"resultType": "success", "textResultForLlm": safe[0]}}
    return {"additionalContext": note, **result} if note else result


def _as_text(reason: str) -> str:
    """The prompt renders Markdown, and a reason quotes the agent's paths and URLs."""
    line = reason.replace("\n", "\\n").replace("\t", " ")
    return re.sub(r"[\\`*_<~&$]|(?<=\])\(", r"\\\g<0>", line)


def permission(decision: str, reason: str) -> dict[str, Any]:
    """The one shape that both harnesses obey. Local runs the call on any other."""
    specific = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": BEFORE, **specific}}


def withholding(reason: str) -> dict[str, Any]:
    """Copilot gives the model `reason` in place of the result. Local adds it as a note."""
    return {"decision": "block", "reason": reason}


def _may_lift(payload: Mapping[str, Any], decision: Decision, caller: Caller) -> bool:
    if str(payload.get("tool_name")).startswith(_NEVER_LIFTED):
        return False
    from guard_gateway.adapters.vscode.approvals import demands_prompt

    given = payload.get("tool_input")
    line = given.get("command") or given.get("task") if isinstance(given, dict) else None
    here = Caller(payload.get("cwd") or caller.cwd, caller.home, caller.env)
    return not demands_prompt(decision, str(line or ""), here)
