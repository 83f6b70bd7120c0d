"""What guard's extension and guard say to each other.

A payload is one of pi's events with `context` added, or an `answer` to a dialog. The reply to a
call has a `verdict`; the reply to a result has a `patch`, which the extension hands to pi.
"""

import json
from collections.abc import Mapping
from typing import Any

from guard_gateway.action import Action
from guard_gateway.adapters.pi.tools import describe
from guard_gateway.config.errors import PayloadError
from guard_gateway.contract import Caller, Reply
from guard_gateway.decision import Decision, Verdict
from guard_gateway.events import Answer, Event, Outcome, Prompt, Result, Screened
from guard_gateway.payload import as_folder, maybe, need, strings_in, with_strings
from guard_gateway.terminal import visible

HOST = "pi"
_SHOWN_IN_DIALOG = 1200


def decode(payload: Mapping[str, Any], caller: Caller) -> Event | None:
    match need(payload, "type", str):
        case "tool_call":
            return decode_call(payload, caller)
        case "tool_result":
            return Result(decode_call(payload, caller), _texts(payload))
        case "input":
            return _prompt(payload, caller)
        case "answer":
            return Answer(need(payload, "id", str), need(payload, "approved", bool))
    return None


def decode_call(payload: Mapping[str, Any], caller: Caller) -> Action:
    name, given = need(payload, "toolName", str), need(payload, "input", dict)
    context, tool = need(payload, "context", dict), maybe(payload, "tool", dict[str, Any]())
    # Never `input.cwd`: extra keys reach the hook, and the tool ignores them.
    here = Caller(as_folder(need(context, "cwd", str)), caller.home, caller.env)
    fields = {"tool": name, **describe(name, given, maybe(tool, "builtin", True), here)}
    return Action(
        **fields,
        arguments=given,
        annotations=maybe(tool, "annotations", {}),
        cwd=here.cwd,
        home=here.home,
        env=here.env,
        host=HOST,
        session=maybe(context, "sessionId", ""),
        call_id=maybe(payload, "toolCallId", ""),
        can_ask=maybe(context, "hasUI", False),
    )


def _prompt(payload: Mapping[str, Any], caller: Caller) -> Prompt:
    context, text = need(payload, "context", dict), need(payload, "text", str)
    from_person = (
        # Print mode calls piped text `interactive` too, but has no UI.
        maybe(context, "hasUI", False)
        and maybe(payload, "source", "") in ("interactive", "rpc")
        # `pi @notes.md` merges the file into the message.
        and '<file name="' not in text
        # Only a pi that an agent's shell started has this, and then the agent is typing.
        and "PI_SESSION_ID" not in caller.env
    )
    return Prompt(HOST, maybe(context, "sessionId", ""), text, from_person)


def _blocks(payload: Mapping[str, Any]) -> list[dict[str, Any]]:
    blocks = need(payload, "content", list)
    if not all(isinstance(block, dict) for block in blocks):
        raise PayloadError("an entry of `content` is not an object")
    return blocks


def _texts(payload: Mapping[str, Any]) -> tuple[str, ...]:
    """Each distinct text. A codemode script reads `structuredContent` in place of `content`."""
    blocks = _blocks(payload)
    shown = [need(block, "text", str) for block in blocks if block.get("type") == "text"]
    pictures = set(strings_in([block.get("data") for block in blocks]))
    structured = [each for each in strings_in(payload.get("structuredContent")) if each]
    return tuple(dict.fromkeys([*shown, *(each for each in structured if each not in pictures)]))


def encode(payload: Mapping[str, Any], outcome: Outcome) -> Reply:
    answer: dict[str, Any] = {}
    if isinstance(outcome, Screened):
        answer = {"patch": _patch(payload, outcome)}
    elif isinstance(outcome, Decision) and payload.get("type") == "tool_result":
        answer = {"patch": {"content": [_text(outcome.reason)]} if outcome.verdict.stops else {}}
    elif isinstance(outcome, Decision):
        answer = {
            "verdict": outcome.verdict,
            "rule": outcome.rule,
            "reason": outcome.reason,
            "id": outcome.id,
        }
        if outcome.verdict is Verdict.ASK:
            answer["question"] = visible(f"{outcome.reason}\n\n{_summary(payload)}")
    return Reply(json.dumps(answer))


def _summary(payload: Mapping[str, Any]) -> str:
    """The call, for the person who is asked about it."""
    name, given = payload.get("toolName", "a tool"), payload.get("input")
    if name in ("bash", "powershell") and isinstance(given, dict):
        shown = f"{name}: {given.get('command')}"
    else:
        shown = f"{name}: {json.dumps(given, ensure_ascii=False)}"
    hidden = len(shown) - _SHOWN_IN_DIALOG
    if hidden <= 0:
        return shown
    return f"{shown[:_SHOWN_IN_DIALOG]}\n[and {hidden} more characters]"


def _patch(payload: Mapping[str, Any], screened: Screened) -> dict[str, Any]:
    """What a `tool_result` handler returns. New `content` alone drops `structuredContent`."""
    if screened.verdict == "withhold":
        return {"content": [_text(screened.notice)]}
    if screened.verdict == "pass" and not screened.redacted:
        return {}
    safe = dict(zip(_texts(payload), screened.texts, strict=True))
    content = [
        {**block, "text": safe[block["text"]]} if block.get("type") == "text" else block
        for block in _blocks(payload)
    ]
    patch: dict[str, Any] = {"content": content}
    if screened.notice:
        content.append(_text(screened.notice))
    if (structured := payload.get("structuredContent")) is not None:
        strings = [safe.get(each, each) for each in strings_in(structured)]
        patch["structuredContent"] = with_strings(structured, strings)
    return patch


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
