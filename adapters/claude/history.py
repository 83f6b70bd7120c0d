"""The calls in Claude Code's stored sessions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guard_gateway import Action
from guard_gateway.adapters.claude.plugin import CLAUDE
from guard_gateway.plugin import Caller, PayloadError, json_lines


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """Skips a call that the host would have refused as malformed."""
    for row in json_lines(transcript):
        agent = row.get("agentId") if row.get("isSidechain") else None
        place = {"session_id": row.get("sessionId"), "cwd": row.get("cwd"), "agent_id": agent}
        with suppress(KeyError, TypeError):
            for block in row["message"]["content"] if row["type"] == "assistant" else ():
                if block["type"] == "tool_use":
                    call = {"tool_name": block["name"], "tool_input": block["input"]}
                    with suppress(PayloadError):
                        action = CLAUDE.action(place | call | {"tool_use_id": block["id"]}, caller)
                        yield replace(action, entry="", can_ask=True)
