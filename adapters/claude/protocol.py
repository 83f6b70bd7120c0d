"""Reading what Claude Code sends.

The mod writes its events in the form of the classic hooks, marked `"entry": "mod"`, with what only
a mod knows added. So one decoder serves both, and only the replies differ.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from guard_gateway.action import Action
from guard_gateway.adapters.claude import replies
from guard_gateway.adapters.claude.places import HOST
from guard_gateway.adapters.claude.results import texts_of
from guard_gateway.adapters.claude.tools import describe
from guard_gateway.contract import Caller, Reply
from guard_gateway.events import Answer, Event, Outcome, Prompt, Result, Start
from guard_gateway.payload import as_folder, maybe, need


def decode(payload: Mapping[str, Any], caller: Caller) -> Event | None:
    if _is_from_vscode(payload):
        return _decode_vscode(payload, caller)
    session = maybe(payload, "session_id", "")
    match maybe(payload, "hook_event_name", replies.BEFORE):
        case replies.BEFORE:
            return decode_call(payload, caller)
        case replies.AFTER:
            action = decode_call(payload, caller)
            return Result(action, texts_of(payload["tool_name"], payload.get("tool_response")))
        case replies.FAILED:
            texts, by_mod = (maybe(payload, "error", ""),), _entry(payload) == "mod"
            return Result(decode_call(payload, caller), texts, replaceable=by_mod)
        case "SessionStart":
            # The cwd follows the shell's `cd`, also into a session that `/clear` starts.
            root = caller.env.get("CLAUDE_PROJECT_DIR") if _entry(payload) == "hooks" else None
            return Start(HOST, session, root or _cwd(payload, caller), caller.home)
        case "UserPromptSubmit":
            return Prompt(HOST, session, need(payload, "prompt", str), _is_person(payload, caller))
        case "Answer":
            return Answer(need(payload, "id", str), need(payload, "approved", bool))
    return None


def encode(payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
    if _is_from_vscode(payload):
        from guard_gateway.adapters.vscode import protocol as vscode

        return vscode.encode(payload, outcome, caller)
    if _entry(payload) == "hooks":
        answer = replies.for_hooks(payload, outcome)
        # An unreadable payload may be the mod's, which takes silence for a failure.
        return Reply(json.dumps(answer) if answer or not payload else "")
    if payload.get("hook_event_name") == "Command":
        from guard_gateway.adapters.claude.slash import plan

        return Reply(json.dumps(plan(str(payload.get("args", "")), _is_person(payload, caller))))
    return Reply(json.dumps(replies.for_mod(payload, outcome)))


def decode_call(payload: Mapping[str, Any], caller: Caller) -> Action:
    name, given = need(payload, "tool_name", str), need(payload, "tool_input", dict)
    cwd, server = _cwd(payload, caller), maybe(payload, "mcp_server", dict[str, Any]())
    return Action(
        **describe(name, given, cwd, maybe(server, "name", "")),
        arguments=given,
        cwd=cwd,
        home=caller.home,
        env=caller.env,
        host=HOST,
        entry=_entry(payload),
        session=maybe(payload, "session_id", ""),
        agent=maybe(payload, "agent_id", ""),
        call_id=maybe(payload, "tool_use_id", ""),
        can_ask=_can_ask(payload, caller),
        can_lift=replies.can_lift(payload),
    )


def _entry(payload: Mapping[str, Any]) -> str:
    return "mod" if payload.get("entry") == "mod" else "hooks"


def _cwd(payload: Mapping[str, Any], caller: Caller) -> str:
    cwd = as_folder(maybe(payload, "cwd", ""))
    return os.path.join(caller.cwd, cwd) if cwd else caller.cwd


def _can_ask(payload: Mapping[str, Any], caller: Caller) -> bool:
    if payload.get("permission_mode") == "dontAsk":
        return False
    if _entry(payload) == "mod":
        # A call with no id goes straight to an MCP server, and an `ask` would let it run.
        return bool(payload.get("approver") and payload.get("tool_use_id"))
    return caller.env.get("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli"


def _is_person(payload: Mapping[str, Any], caller: Caller) -> bool:
    """Classic hooks carry no origin, and get task notifications as if the user had typed them.

    `sdk` is `-p` or an editor. The mod's child has CLAUDECODE only if an agent's shell started
    this Claude Code, and then the prompt is that agent's.
    """
    origin = payload.get("origin") if _entry(payload) == "mod" else None
    return origin in ("composer", "bridge") or (origin == "sdk" and "CLAUDECODE" not in caller.env)


def _is_from_vscode(payload: Mapping[str, Any]) -> bool:
    """VS Code and Copilot run the hooks in Claude's settings too, with tools of their own."""
    return "timestamp" in payload and "permission_mode" not in payload


def _decode_vscode(payload: Mapping[str, Any], caller: Caller) -> Event | None:
    from guard_gateway.adapters.vscode import protocol as vscode

    event = vscode.decode(payload, caller)
    if isinstance(event, Result):
        return replace(event, action=replace(event.action, entry="claude-settings"))
    return replace(event, entry="claude-settings") if isinstance(event, Action) else event
