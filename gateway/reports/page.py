"""The report as one self-contained HTML page.

Recorded text enters it only as JSON, and its script sets only `textContent`. The page's policy
lets nothing else run or load.
"""

import base64
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

from guard_gateway.reports.changes import change_lines, tally
from guard_gateway.reports.totals import Totals
from guard_gateway.reports.wording import judged_as, remarks, subject_line
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import one_line, visible

TIMELINE_ROWS = 20_000

_LONGEST_SUBJECT = 2000
_MOST_FILES = 12


def render(
    totals: Totals, records: Iterable[Record], changes: Iterable[dict[str, Any]] = ()
) -> str:
    """The page for `totals`, with a timeline of `records` and of their `recorded_changes`."""
    html, style, script = (
        Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js")
    )
    data = {"totals": totals.as_json(), "rows": _rows(records, changes)}
    return Template(html).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=json.dumps(data).replace("<", "\\u003c"),
    )


def _rows(records: Iterable[Record], changes: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """A noticed loss is shown with its call, if that is there."""
    changed = {(each["id"], each["session"]): each for each in changes}
    rows: dict[str, dict[str, Any]] = {}
    for record in records:
        call = rows.get(json.loads(record.evidence)["call"]) if record.event == "loss" else None
        if call:
            call["lost"] = one_line(record.reason)
            continue
        row = rows[str(record.id)] = _row(record)
        if own := changed.get((str(record.id), record.session)):
            row["changed"] = tally(own)
            row["files"] = [line.strip() for line in change_lines(own, _MOST_FILES)]
    return list(rows.values())


def _row(record: Record) -> dict[str, Any]:
    said = [each for each in remarks(record) if each != record.reason]
    return {
        "id": record.id,
        "at": record.at,
        "host": one_line(record.host),
        "session": one_line(record.session),
        "project": one_line(record.project or ""),
        "verdict": judged_as(record),
        "subject": visible(subject_line(record, _LONGEST_SUBJECT)),
        "reason": one_line(record.reason),
        "remarks": one_line(", ".join(filter(None, (record.rule, *said)))),
    }


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
