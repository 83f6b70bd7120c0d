"""The calls in Qwen Code's stored sessions."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from guard_gateway import Action
from guard_gateway.adapters.qwen.plugin import QWEN
from guard_gateway.plugin import Caller, PayloadError, json_lines


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """Skips a call that the host would have refused as malformed."""
    for row in json_lines(transcript):
        place = {"session_id": row.get("sessionId"), "cwd": row.get("cwd")}
        with suppress(KeyError, TypeError):
            for part in row["message"]["parts"] if row["type"] == "assistant" else ():
                with suppress(KeyError, TypeError, PayloadError):
                    call = part["functionCall"]
                    named = {"tool_name": call["name"], "tool_input": call["args"]}
                    yield QWEN.action(place | named | {"tool_use_id": call.get("id")}, caller)
