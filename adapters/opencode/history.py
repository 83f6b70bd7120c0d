"""The calls in OpenCode's database, where each line has its own tables."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from guard_gateway import Action
from guard_gateway.adapters.opencode.plugin import OPENCODE
from guard_gateway.plugin import Caller, PayloadError

_ROWS = """
    SELECT s.id, s.directory, x.data FROM {rows} x JOIN {sessions} s ON s.id = x.session_id
    WHERE x.data LIKE '%"tool"%' ORDER BY s.id, x.time_created
"""
_TABLES = {1: ("part", "session"), 2: ("session_message", "session_v2")}


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """Raises OSError for a database that cannot be read."""
    try:
        with closing(sqlite3.connect(f"{transcript.absolute().as_uri()}?mode=ro", uri=True)) as db:
            names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            for line, (rows, sessions) in _TABLES.items():
                query = _ROWS.format(rows=rows, sessions=sessions)
                for session, cwd, data in db.execute(query) if {rows, sessions} <= names else ():
                    yield from _calls(
                        data, {"session_id": session, "cwd": cwd, "line": line}, caller
                    )
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


def _calls(data: str, place: dict[str, object], caller: Caller) -> Iterator[Action]:
    """A row is one part in 1.x, and a message with its parts in 2.x."""
    with suppress(ValueError, TypeError, AttributeError):
        row = json.loads(data)
        for part in row.get("content", [row]):
            with suppress(KeyError, PayloadError):
                if part["type"] == "tool":
                    name, id_ = part.get("tool") or part["name"], part.get("callID") or part["id"]
                    call = {"tool": name, "call_id": id_, "input": part["state"]["input"]}
                    yield OPENCODE.action(place | call, caller)
