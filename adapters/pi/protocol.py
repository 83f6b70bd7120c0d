"""What guard's extension and guard say to each other.

A payload is one of pi's events with `context` added, or an `answer` to a dialog. The reply to a
call has a `verdict`; the reply to a result has a `patch`, which the extension hands to pi.
"""

import json
from collections.abc import Mapping
from typing import Any

from guard_gateway import Decision
from guard_gateway.adapters import sessions
from guard_gateway.plugin import (
    PROMISE,
    Caller,
    PayloadError,
    Prompt,
    Replies,
    maybe,
    need,
    strings_in,
    visible,
    with_strings,
)

_SHOWN_IN_DIALOG = 1200


def with_context(payload: Mapping[str, Any]) -> Mapping[str, Any]:
    context = payload.get("context")
    return {**context, **payload} if isinstance(context, dict) else payload


def prompt(payload: Mapping[str, Any], caller: Caller) -> Prompt:
    text = need(payload, "text", str)
    from_person = (
        # Print mode calls piped text `interactive` too, but has no UI.
        maybe(payload, "hasUI", False)
        and maybe(payload, "source", "") in ("interactive", "rpc")
        # `pi @notes.md` merges the file into the message.
        and '<file name="' not in text
        and not sessions.is_agents(payload, caller)
    )
    return Prompt("pi", maybe(payload, "sessionId", ""), text, from_person)


def _blocks(payload: Mapping[str, Any]) -> list[dict[str, Any]]:
    blocks = need(payload, "content", list)
    if not all(isinstance(block, dict) for block in blocks):
        raise PayloadError("an entry of `content` is not an object")
    return blocks


def texts(payload: Mapping[str, Any]) -> tuple[str, ...]:
    """Each distinct text. A codemode script reads `structuredContent` in place of `content`."""
    blocks = _blocks(payload)
    shown = [need(block, "text", str) for block in blocks if block.get("type") == "text"]
    pictures = set(strings_in([block.get("data") for block in blocks]))
    structured = [each for each in strings_in(payload.get("structuredContent")) if each]
    return tuple(dict.fromkeys([*shown, *(each for each in structured if each not in pictures)]))


def replies(payload: Mapping[str, Any], caller: Caller) -> Replies:
    def ask(reason: str) -> dict[str, str]:
        # Here only one of the choices is remembered.
        said = reason.replace(f" {PROMISE}", "\nIf you allow it for the session,")
        return {"verdict": "ask", "question": f"{said}\n\n{visible(_summary(payload))}"}

    return Replies(
        deny=lambda reason: {"verdict": "deny"},
        # The extension blocks an `ask` that it cannot show, so one is safe where nothing is known.
        ask=ask if payload.get("hasUI") or not payload else None,
        withhold=lambda notice: {"patch": {"content": [_text(notice)]}},
        replace=lambda safe, note: {"patch": _patch(payload, safe, note)},
        nothing={"patch": {}} if payload.get("type") == "tool_result" else {},
        details=_details,
        tell=lambda text: {"tell": text},
    )


def _details(decision: Decision) -> dict[str, Any]:
    names = ("verdict", "reason", "rule", "id", *(("remembers",) if decision.remembers else ()))
    return {name: getattr(decision, name) for name in names}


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


def _patch(payload: Mapping[str, Any], edited: tuple[str, ...], note: str) -> dict[str, Any]:
    """What a `tool_result` handler returns. New `content` alone drops `structuredContent`."""
    safe = dict(zip(texts(payload), edited, strict=True))
    content = [
        {**block, "text": safe[block["text"]]} if block.get("type") == "text" else block
        for block in _blocks(payload)
    ]
    patch: dict[str, Any] = {"content": content}
    if note:
        content.append(_text(note))
    if (structured := payload.get("structuredContent")) is not None:
        strings = [safe.get(each, each) for each in strings_in(structured)]
        patch["structuredContent"] = with_strings(structured, strings)
    return patch


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
