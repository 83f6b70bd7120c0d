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

from guard_gateway.record.totals import Totals
from guard_gateway.record.wording import judged_as, remarks, subject_line
from guard_gateway.store.records import Record
from guard_gateway.terminal import one_line, visible

TIMELINE_ROWS = 20_000

_LONGEST_SUBJECT = 2000


def render(totals: Totals, records: Iterable[Record]) -> str:
    """The page for `totals`, with a timeline of `records`."""
    html, style, script = (
        Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js")
    )
    data = {"totals": totals.as_json(), "rows": [_row(record) for record in records]}
    return Template(html).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=json.dumps(data).replace("<", "\\u003c"),
    )


def _row(record: Record) -> dict[str, object]:
    return {
        "id": record.id,
        "at": record.at,
        "host": one_line(record.host),
        "session": one_line(record.session),
        "project": one_line(record.project or ""),
        "verdict": judged_as(record),
        "subject": visible(subject_line(record, _LONGEST_SUBJECT)),
        "reason": one_line(record.reason),
        "remarks": one_line(", ".join(filter(None, (record.rule, *remarks(record))))),
    }


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
