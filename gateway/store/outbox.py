"""The record as a queue: what has not yet been exported, and how far the export has come."""

import sqlite3
from typing import NamedTuple

from guard_gateway.store import notes
from guard_gateway.store.database import Store

_TOPIC = "export"
_FOR_EVER = 1e18
# Characters of a call or a reason. They are redacted already, so a cut bares no secret.
_LONGEST = 8192
_FIELDS = ", ".join(
    (
        *(f"d.{name}" for name in ("id", "event", "verdict", "would", "stage", "lifted", "held")),
        "d.policy",
        *(
            f"substr(d.{name}, 1, 256) AS {name}"
            for name in ("host", "entry", "session", "agent", "tool", "rule", "call_id")
        ),
        *(
            f"CASE WHEN :content THEN substr(d.{name}, 1, {_LONGEST}) END AS {name}"
            for name in ("subject", "reason", "project", "cwd")
        ),
        "CASE WHEN d.stage = 'checkpoint' THEN json_extract(d.evidence, '$.call') END AS about",
    )
)
_DECISIONS = (
    f"SELECT d.id AS place, d.at, NULL AS kind, NULL AS answer, {_FIELDS} FROM decisions d "
    "WHERE d.id > :after ORDER BY d.id LIMIT :most"
)
_ANSWERS = (
    f"SELECT a.id AS place, a.at, a.kind, a.answer, {_FIELDS} FROM answers a "
    "JOIN decisions d ON d.id = a.decision WHERE a.id > :after ORDER BY a.id LIMIT :most"
)


class Backlog(NamedTuple):
    """`since` is the time of the first that waits; `problem` why the last attempt failed."""

    waiting: int
    since: float | None
    problem: str


def unsent(store: Store, most: int, *, content: bool) -> tuple[str, list[sqlite3.Row]]:
    """The next rows and their table. An answer never goes before its decision."""
    with store.reading() as db:
        for table, query in (("decisions", _DECISIONS), ("answers", _ANSWERS)):
            values = {"after": _sent(store, table), "most": most, "content": content}
            if rows := db.execute(query, values).fetchall():
                return table, rows
    return "", []


def mark_sent(store: Store, table: str, place: int) -> None:
    with store.transaction():
        notes.put(store, _TOPIC, table, str(max(place, _sent(store, table))), _FOR_EVER)
        notes.remove(store, _TOPIC, "problem")


def note_problem(store: Store, problem: str) -> None:
    notes.put(store, _TOPIC, "problem", problem, _FOR_EVER)


def backlog(store: Store) -> Backlog:
    if not store.path.exists():
        return Backlog(0, None, "")
    count, times = 0, []
    with store.reading() as db:
        for table in ("decisions", "answers"):
            rest, after = f"FROM {table} WHERE id > ?", (_sent(store, table),)
            count += db.execute(f"SELECT count(*) {rest}", after).fetchone()[0]
            times += [row[0] for row in db.execute(f"SELECT at {rest} ORDER BY id LIMIT 1", after)]
    return Backlog(count, min(times, default=None), notes.get(store, _TOPIC, "problem") or "")


def first_needed(store: Store) -> int:
    """The id of the first decision that is unsent, or that has an unsent answer."""
    with store.reading() as db:
        # The plus keeps SQLite from walking the index over all the answers that have been sent.
        query = "SELECT min(+decision) FROM answers WHERE id > ?"
        answered: int | None = db.execute(query, (_sent(store, "answers"),)).fetchone()[0]
    first = _sent(store, "decisions") + 1
    return min(first, answered or first)


def _sent(store: Store, table: str) -> int:
    return int(notes.get(store, _TOPIC, table) or 0)
