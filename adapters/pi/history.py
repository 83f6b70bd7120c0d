"""pi's stored sessions, as the calls that were made in them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guard_gateway.adapters.pi.places import agent_folder
from guard_gateway.adapters.pi.plugin import PI
from guard_gateway.plugin import Caller, Event, PayloadError, expand_home, json_lines


def transcripts(caller: Caller) -> list[Path]:
    folders = [agent_folder(caller) / "sessions"]
    if chosen := caller.env.get("PI_CODING_AGENT_SESSION_DIR"):
        folders.append(Path(caller.cwd, expand_home(chosen, caller.home)))
    return sorted({file for folder in folders for file in folder.rglob("*.jsonl")})


def history(transcript: Path, caller: Caller) -> Iterator[Event]:
    """The model's calls. A transcript does not say who wrote a message, so there are no prompts."""
    context = {"cwd": caller.cwd, "sessionId": transcript.stem, "hasUI": True}
    for entry in json_lines(transcript):
        if entry.get("type") == "session":
            context |= {"cwd": entry.get("cwd"), "sessionId": entry.get("id")}
        for call in _calls(entry.get("message")):
            payload = {
                "toolName": call.get("name"),
                "toolCallId": call.get("id"),
                "input": _current_form(call.get("arguments")),
                **context,
            }
            try:
                yield PI.action(payload, caller)
            except PayloadError:
                continue  # pi refused these arguments too, so nothing ran.


def _calls(message: object) -> list[dict[str, Any]]:
    content = message.get("content") if isinstance(message, dict) else None
    blocks = content if isinstance(content, list) else []
    return [each for each in blocks if isinstance(each, dict) and each.get("type") == "toolCall"]


def _current_form(arguments: object) -> object:
    """A transcript keeps an edit as the model wrote it, which may be one flat pair."""
    if isinstance(arguments, dict) and "oldText" in arguments and "edits" not in arguments:
        return {**arguments, "edits": [arguments]}
    return arguments
