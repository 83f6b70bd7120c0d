"""guard's answers, in the form of the classic hooks and in the form that the mod hands on."""

from collections.abc import Callable, Mapping
from typing import Any

from guard_gateway import Decision
from guard_gateway.adapters import sessions
from guard_gateway.adapters.claude.results import with_texts
from guard_gateway.plugin import Caller, Replies, warning_lines

BEFORE, AFTER, FAILED = "PreToolUse", "PostToolUse", "PostToolUseFailure"
ENDS = ("Stop", "SubagentStop")

Payload = Mapping[str, Any]

_SIGN = "\u26a0 WARNING"
# Where the host draws only plain text, this still has a colour.
_RED_SIGN = "\U0001f6d1 WARNING"

# In `auto` an allow would skip the host's classifier; in `dontAsk` its prompt is a denial; and
# what it still asks in `plan` and `bypassPermissions`, it asks on purpose.
_MODES_WITH_PROMPTS = ("default", "acceptEdits")
# The prompt of these tools is the point of them.
_DIALOGS = ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
# A verdict of the host that has one of these comes from the user or their organisation.
_CHOSEN_BY = ("rule", "hook", "setting", "plugin", "ceiling")


def is_mod(payload: Payload) -> bool:
    return payload.get("entry") == "mod"


def replies(payload: Payload, caller: Caller) -> Replies:
    found = _of_mod(payload, caller) if is_mod(payload) else _of_hooks(payload)
    return found._replace(
        ask=found.ask if _can_ask(payload, caller) else None,
        allow=found.allow if _can_lift(payload) else None,
    )


def _of_hooks(payload: Payload) -> Replies:
    named = payload.get("hook_event_name")
    event = named if isinstance(named, str) else AFTER if "tool_response" in payload else BEFORE

    def say(**members: Any) -> Payload:
        given = {name: value for name, value in members.items() if value != ""}
        return {"hookSpecificOutput": {"hookEventName": event, **given}}

    def permission(word: str) -> Callable[[str], Payload]:
        if event != BEFORE:
            return lambda reason: {"systemMessage": reason}
        return lambda reason: say(permissionDecision=word, permissionDecisionReason=reason)

    found = Replies(
        deny=permission("deny"),
        ask=lambda reason: permission("ask")(f"{_RED_SIGN} {reason}"),
        allow=permission("allow"),
        annotate=lambda note: say(additionalContext=note),
        # An unreadable payload may be the mod's, which takes silence for a failure.
        nothing=None if payload else {},
        tell=lambda text: {"systemMessage": text},
    )
    if event == FAILED:  # A classic hook cannot replace the output of a failed call.
        return found
    return found._replace(
        withhold=lambda notice: say(updatedToolOutput=_withheld(payload, notice)),
        replace=lambda texts, note: say(
            additionalContext=note, updatedToolOutput=with_texts(payload, texts)
        ),
    )


def _withheld(payload: Payload, notice: str) -> Any:
    try:
        output = with_texts(payload, (notice,))
    except RecursionError:
        return notice
    if isinstance(output, dict):
        output.pop("persistedOutputPath", None)
        if payload.get("tool_name") in (
            "Bash",
            "PowerShell",
        ):  # One that was cut short lacks these.
            output = {"stdout": notice, "stderr": "", "interrupted": False, **output}
    return output or notice


def _of_mod(payload: Payload, caller: Caller) -> Replies:
    """`verdict` or `result` replaces the host's own; `context` goes to the model beside it."""

    def verdict(word: str) -> Callable[[str], Payload]:
        return lambda reason: {"verdict": {"decision": word, "reason": reason}}

    def replace(texts: tuple[str, ...], note: str) -> Payload:
        result = {"result": {"result": with_texts(payload, texts)}}
        return {"context": note, **result} if note else result

    event, nothing = payload.get("hook_event_name"), {}
    if event == "Command":
        from guard_gateway.adapters.claude.slash import plan

        nothing = plan(str(payload.get("args", "")), is_person(payload, caller))
    return Replies(
        deny=verdict("deny"),
        ask=verdict("ask"),
        allow=verdict("allow"),
        withhold=lambda notice: {"result": {"deny": notice}},
        # The host takes no edited error back, but shows a denial's text as one.
        replace=None if event == FAILED else replace,
        annotate=lambda note: {"context": note},
        nothing=nothing,
        details=_details,
        # The host puts the mod's name in front.
        tell=lambda text: {"tell": text.removeprefix("guard: ")},
    )


def _details(decision: Decision) -> Payload:
    """The `id` comes back if the call never runs. The `warning` is drawn above the dialog."""
    details: dict[str, Any] = {"id": decision.id} if decision.id else {}
    if decision.verdict == "ask":
        lines = warning_lines(decision)
        title = f"{_SIGN} guard [{decision.rule}]"
        line = " ".join((_RED_SIGN, *lines))
        details["warning"] = {"title": title, "lines": lines, "line": line}
    return details


def _can_ask(payload: Payload, caller: Caller) -> bool:
    if payload.get("permission_mode") == "dontAsk":
        return False
    if is_mod(payload):
        # A call with no id goes straight to an MCP server, and an `ask` would let it run.
        return bool(payload.get("approver") and payload.get("tool_use_id"))
    return caller.env.get("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli"


def _can_lift(payload: Payload) -> bool:
    """Whether the host has a prompt for this call that is guard's to lift.

    A classic hook is not told the host's verdict, and its allow spares the user's rules anyway.
    """
    given, host = payload.get("tool_input"), payload.get("host")
    asks_by_default = (
        isinstance(host, dict)
        and host.get("decision") == "ask"
        and not any(host.get(source) for source in _CHOSEN_BY)
    )
    return (
        (asks_by_default or not is_mod(payload))
        and payload.get("permission_mode", "default") in _MODES_WITH_PROMPTS
        and payload.get("tool_name") not in _DIALOGS
        and not (isinstance(given, dict) and given.get("dangerouslyDisableSandbox"))
    )


def is_person(payload: Payload, caller: Caller) -> bool:
    """Classic hooks carry no origin, and get task notifications as if the user had typed them.

    `sdk` is `-p` or an editor. The mod's child has CLAUDECODE only if an agent's shell started
    this Claude Code.
    """
    origin = payload.get("origin") if is_mod(payload) else None
    return origin in ("composer", "bridge", "sdk") and not sessions.is_agents(payload, caller)
