"""The record: a row for each judged call, and for each result that screening touched."""

import json
import time
from typing import NamedTuple

from guard_gateway.store.database import Store, storable
from guard_gateway.store.retention import prune

NOT_RUN = "not-run"


class Record(NamedTuple):
    """One row of `decisions`. Its text is already redacted, or left out as `[log]` says.

    Attributes:
        event: `call` or `result`.
        answer: `approved` or `declined`, where the host tells. `not-run` if guard let the
            call pass and the host did not run it.
        model: JSON of what the model tier did.
        subject: The command, path or URL.
        evidence: JSON of all that is needed to explain the decision, or to make it again.
        withheld: The text of a result that the agent did not get.
        call_id: The host's own id of the call.
        policy: The hash of the managed policy that was in force.
    """

    at: float
    fingerprint: str
    event: str
    host: str
    entry: str
    session: str
    agent: str
    tool: str
    verdict: str
    would: str | None = None
    rule: str | None = None
    stage: str = "rules"
    lifted: bool = False
    held: str | None = None
    answer: str | None = None
    milliseconds: float = 0
    project: str | None = None
    cwd: str = ""
    model: str | None = None
    reason: str = ""
    subject: str = ""
    evidence: str = "{}"
    withheld: str | None = None
    id: int | None = None
    call_id: str | None = None
    policy: str | None = None

    @property
    def call(self) -> str:
        """The id of the call that this is about. For a loss or a gap, it is not the record's."""
        return str(json.loads(self.evidence)["call"] if self.event in ("loss", "gap") else self.id)


COLUMNS = ", ".join(Record._fields)
_INSERT = f"INSERT INTO decisions ({COLUMNS}) VALUES ({', '.join('?' * len(Record._fields))})"
# Shown to the minute, so most calls need not write this page.
_NOTE_HOST = (
    "INSERT INTO hosts VALUES (?, ?) "
    "ON CONFLICT (host) DO UPDATE SET at = excluded.at WHERE abs(excluded.at - at) > 30"
)
# Looking back a fixed number of rows needs no index, so the record's size never slows a call.
_LOOK_BACK = 64
_MOST_ALIKE = 4


def add(store: Store, record: Record, keep_days: int = 0, *, keep_unsent: bool = False) -> str:
    """Store `record`, prune those older than `keep_days`, and return its id.

    With `keep_unsent`, a record stays until it has been exported.
    """
    values = [storable(value) if isinstance(value, str) else value for value in record]
    with store.transaction() as db:
        db.execute(_NOTE_HOST, (record.host, record.at))
        newest = db.execute(_INSERT, values).lastrowid or 0
        prune(store, keep_days, newest, keep_unsent=keep_unsent)
    return str(newest)


def set_answer(store: Store, record_id: str, approved: bool) -> bool:
    """Note the person's answer to an `ask`. The first answer stands; False if it was a no."""
    with store.transaction() as db:
        query = "SELECT answer FROM decisions WHERE id = ?"
        before = db.execute(query, (record_id,)).fetchone()
        db.execute(
            "UPDATE decisions SET answer = ? WHERE id = ? AND verdict = 'ask' AND answer IS NULL",
            ("approved" if approved else "declined", record_id),
        )
        if not approved:
            db.execute(
                "UPDATE decisions SET answer = ? WHERE id = ? AND verdict IN ('allow', 'defer')",
                (NOT_RUN, record_id),
            )
        row = db.execute(query, (record_id,)).fetchone()
        if row != before:
            add_answer(store, int(record_id), "answer", row["answer"])
    return row is not None and row["answer"] != "declined"


def add_answer(store: Store, record_id: int, kind: str, answer: str) -> None:
    """Keep an `answer` in a host, or an `approval` in a terminal, as an event for the export."""
    with store.transaction() as db:
        query = "INSERT INTO answers (at, decision, kind, answer) VALUES (?, ?, ?, ?)"
        db.execute(query, (time.time(), record_id, kind, answer))


def recent_like(store: Store, fingerprint: str, seconds: float) -> list[Record]:
    """The calls with this fingerprint that came within `seconds`, the last one first."""
    with store.reading() as db:
        rows = db.execute(
            f"SELECT {COLUMNS} FROM decisions WHERE id > (SELECT max(id) FROM decisions) - ? "
            "AND fingerprint = ? AND event = 'call' AND abs(at - ?) < ? ORDER BY id DESC LIMIT ?",
            (_LOOK_BACK, fingerprint, time.time(), seconds, _MOST_ALIKE),
        )
        return [Record(*row) for row in rows]


def add_entry(store: Store, record: Record, entry: str) -> None:
    """Note that another entry point saw the same call."""
    with store.transaction() as db:
        db.execute("UPDATE decisions SET entry = entry || ? WHERE id = ?", (f"+{entry}", record.id))


def last_calls(store: Store) -> dict[str, float]:
    """When each host last called."""
    if not store.path.exists():
        return {}
    with store.reading() as db:
        return {row["host"]: row["at"] for row in db.execute("SELECT * FROM hosts")}
