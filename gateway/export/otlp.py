"""Rows of the record as OTLP log records, in the protocol's JSON form.

Keys are lowerCamelCase and 64-bit numbers are strings. A receiver drops a misspelt key in silence.
"""

import json
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from sqlite3 import Row
from typing import Any

from guard_gateway import __version__
from guard_gateway.datatypes.fingerprints import digest

_INFO, _WARN = 9, 13
_QUIET = ("allow", "defer", "pass", "undo")
_ATTRIBUTES = (
    ("gen_ai.tool.name", "tool"),
    ("gen_ai.tool.call.id", "call_id"),
    ("gen_ai.conversation.id", "session"),
    ("session.id", "session"),
    ("gen_ai.agent.name", "host"),
    ("gen_ai.agent.id", "agent"),
    ("security_rule.name", "rule"),
    ("guard.verdict", "verdict"),
    ("guard.would", "would"),
    ("guard.stage", "stage"),
    ("guard.entry", "entry"),
    ("guard.answer", "answer"),
    ("guard.call.id", "about"),
    ("guard.policy.hash", "policy"),
    # The rows hold these only with `content = true`.
    ("gen_ai.tool.call.arguments", "subject"),
    ("guard.reason", "reason"),
    ("guard.project", "project"),
    ("guard.cwd", "cwd"),
)
_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def request_body(rows: Sequence[Row], room: int) -> tuple[bytes, int]:
    """A request with as many of `rows` as fit in about `room` bytes, at least one; and how many."""
    encoded: list[str] = []
    for row in rows:
        text = _COMPACT.encode(_log_record(row))
        if (room := room - len(text)) < 0 and encoded:
            break
        encoded.append(text)
    resource = {
        "service.name": "guard",
        "service.version": __version__,
        "host.name": socket.gethostname(),
        "user.name": _user(),
    }
    scope = _COMPACT.encode({"name": "guard", "version": __version__})
    body = (
        f'{{"resourceLogs":[{{"resource":{_COMPACT.encode({"attributes": _listed(resource)})},'
        f'"scopeLogs":[{{"scope":{scope},"logRecords":[{",".join(encoded)}]}}]}}]}}'
    )
    return body.encode(), len(encoded)


def _log_record(row: Row) -> dict[str, Any]:
    name = row["kind"] or ("decision" if row["event"] == "call" else row["event"])
    is_quiet = row["kind"] or (row["would"] or row["verdict"]) in _QUIET
    attributes = {
        "log.record.uid": digest(name, row["place"], row["at"], row["session"]),
        # Receivers from before the field `eventName` look here.
        "event.name": f"guard.{name}",
        "guard.id": str(row["id"]),
        "guard.held": bool(row["held"]),
        "guard.lifted": bool(row["lifted"]),
        "gen_ai.operation.name": "execute_tool",
        **{attribute: row[column] for attribute, column in _ATTRIBUTES if row[column]},
    }
    said = (row["answer"] or row["verdict"], row["rule"])
    nanoseconds = str(max(0, round(row["at"] * 1e6)) * 1000)
    return {
        "timeUnixNano": nanoseconds,
        "observedTimeUnixNano": nanoseconds,
        "severityNumber": _INFO if is_quiet else _WARN,
        "severityText": "INFO" if is_quiet else "WARN",
        "eventName": f"guard.{name}",
        "body": {"stringValue": " ".join(filter(None, said))},
        "attributes": _listed(attributes),
    }


def _listed(attributes: Mapping[str, str | bool]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"boolValue" if isinstance(value, bool) else "stringValue": value}}
        for key, value in attributes.items()
    ]


def _user() -> str:
    """The account's name, which no variable changes."""
    if sys.platform == "win32":
        return os.getlogin()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
