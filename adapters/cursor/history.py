"""The calls in the editor's transcripts. Their format is not documented, so this may find none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from guard_gateway import Action
from guard_gateway.adapters.cursor.plugin import CURSOR
from guard_gateway.plugin import Caller, PayloadError, find_project, json_lines


def _project(caller: Caller) -> str:
    return find_project(caller.cwd, caller.home) or caller.cwd


def transcripts(caller: Caller) -> list[Path]:
    """The current project's. A transcript names its project only by a path with dashes."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", _project(caller)).strip("-")
    return sorted(Path(caller.home, ".cursor/projects", name, "agent-transcripts").rglob("*.jsonl"))


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    place = {"conversation_id": transcript.stem, "cwd": _project(caller)}
    for row in json_lines(transcript):
        with suppress(KeyError, TypeError):
            for block in row["message"]["content"]:
                if block["type"] == "tool_use":
                    call = {"tool_name": block["name"], "tool_input": block["input"]}
                    with suppress(PayloadError):
                        yield CURSOR.action(place | call, caller)
