"""A record as people and programs read it."""

import json
from datetime import datetime
from typing import Any

from guard_gateway.store.evidence import kind_of
from guard_gateway.store.records import NOT_RUN, Record
from guard_gateway.text.terminal import cut

_AS_STORED = (
    *("event", "host", "entry", "session", "agent", "project", "cwd", "tool", "subject"),
    *("verdict", "would", "rule", "reason", "stage", "held", "answer"),
)
_STAGES = {"rules": "", "remembered": "by an earlier yes"}


def as_json(record: Record) -> dict[str, Any]:
    """A line of `guard log --json`."""
    return {
        "id": str(record.id),
        "time": datetime.fromtimestamp(record.at).astimezone().isoformat(timespec="milliseconds"),
        **{key: getattr(record, key) for key in _AS_STORED},
        "lifted": bool(record.lifted),
        "milliseconds": round(record.milliseconds, 3),
        "model": json.loads(record.model or "null"),
    }


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def judged_as(record: Record) -> str:
    """The verdict, or in shadow mode the one that enforcing would have given."""
    return record.would or record.verdict


def remarks(record: Record) -> list[str]:
    """What happened besides the verdict, in a few words each."""
    if record.stage == "checkpoint":
        return [record.reason] if record.reason else []
    said = (
        _STAGES.get(record.stage, f"by {record.stage}"),
        f"shadow: would {record.would}" if record.would else "",
        "model asked" if record.model else "",
        "prompt lifted" if record.lifted else "",
        f"held as {record.held}" if record.held else "",
        "never ran" if record.answer == NOT_RUN else record.answer and f"person {record.answer}",
    )
    return [each for each in said if each]


def subject_line(record: Record, width: int) -> str:
    """The tool and what it was given, cut to `width`."""
    if record.stage == "checkpoint":
        return cut(record.subject, width)
    is_shell = record.subject and kind_of(record) == "shell"
    text = record.subject if is_shell else f"{record.tool} {record.subject}".strip()
    text = f"result of {text}" if record.event == "result" else text
    return cut(text, width)
