"""The calls in Gemini CLI's stored sessions."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard_gateway import Action
from guard_gateway.adapters.gemini.plugin import GEMINI
from guard_gateway.plugin import Caller, PayloadError, json_lines


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """A message is written again each time that it grows, so its last form counts."""
    place = {"cwd": _project_of(transcript), "session_id": transcript.stem}
    messages: dict[str, Any] = {}
    for row in _rows(transcript):
        place["session_id"] = row.get("sessionId", place["session_id"])
        with suppress(AttributeError, KeyError, TypeError):
            for each in row.get("$set", row).get("messages", [row]):
                messages[each["id"]] = each.get("toolCalls")
    for calls in messages.values():
        for call in calls if isinstance(calls, list) else ():
            with suppress(KeyError, TypeError, PayloadError):
                named = {"tool_name": call["name"], "tool_input": call["args"]}
                yield GEMINI.action(place | named | {"tool_use_id": call.get("id")}, caller)


def _rows(transcript: Path) -> Iterator[dict[str, Any]]:
    """Earlier releases wrote a session as one object."""
    if transcript.suffix == ".jsonl":
        yield from json_lines(transcript)
        return
    with suppress(ValueError, RecursionError):
        if isinstance(whole := json.loads(transcript.read_bytes()), dict):
            yield whole


def _project_of(transcript: Path) -> str:
    for folder in transcript.parents[1:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text("utf-8", "replace").strip()
    return ""
