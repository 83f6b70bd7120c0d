"""The calls in Claude Code's stored sessions."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from guard_gateway.action import Action
from guard_gateway.adapters.claude.protocol import decode_call
from guard_gateway.config.errors import PayloadError
from guard_gateway.contract import Caller


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """Skips a line that is cut short, and a call that the host would have refused as malformed."""
    with transcript.open("rb") as lines:
        for line in lines:
            for payload in _calls(line) if b'"tool_use"' in line else ():
                try:
                    yield replace(decode_call(payload, caller), entry="", can_ask=True)
                except PayloadError:
                    continue


def _calls(line: bytes) -> list[dict[str, Any]]:
    try:
        row = json.loads(line)
        place = {"session_id": row.get("sessionId"), "cwd": row.get("cwd")}
        return [
            {
                **place,
                "agent_id": row.get("agentId") if row.get("isSidechain") else None,
                "tool_name": block["name"],
                "tool_input": block["input"],
                "tool_use_id": block["id"],
            }
            for block in row["message"]["content"]
            if row["type"] == "assistant" and block["type"] == "tool_use"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
