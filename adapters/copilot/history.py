"""The calls in Copilot CLI's stored sessions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guard_gateway import Action
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.plugin import Caller, PayloadError, json_lines


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """Skips a call that the host would have refused as malformed."""
    cwd = caller.cwd
    for row in json_lines(transcript):
        with suppress(KeyError, TypeError, PayloadError):
            kind, data = row["type"], row["data"]
            if kind in ("session.start", "session.resume"):
                cwd = data["context"]["cwd"]
            elif kind == "session.context_changed":
                cwd = data["cwd"]
            elif kind == "tool.execution_start":
                call = {"toolName": data["toolName"], "toolArgs": data["arguments"], "cwd": cwd}
                payload = VSCODE.normalise({"sessionId": transcript.parent.name, **call})
                action = VSCODE.action(payload, caller)
                yield replace(action, host="copilot", call_id=str(data["toolCallId"]))
