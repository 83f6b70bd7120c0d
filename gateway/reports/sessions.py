"""Agent sessions, and what happened in one. All text here is without secrets."""

import shlex
import time
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import Any

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.reports.changes import recorded_changes, tally
from guard_gateway.reports.checkpoint_status import is_undone
from guard_gateway.reports.wording import judged_as, subject_line
from guard_gateway.store import holds, queries
from guard_gateway.store.database import Store, storable
from guard_gateway.store.queries import RecordFilter
from guard_gateway.store.records import Record

_WIDTH = 300
_SUMMARIES = """
    SELECT session, host, min(at) AS started, max(at) AS last, max(project) AS project,
        sum(event = 'call') AS calls,
        sum(
            coalesce(would, verdict) IN ('ask', 'deny', 'withhold') AND answer IS NOT 'approved'
            AND coalesce(held, '') NOT IN (SELECT id FROM holds WHERE expires > :now)
        ) AS stopped,
        count(DISTINCT CASE WHEN held IN (
            SELECT id FROM holds WHERE expires > :now AND NOT approved
        ) THEN held END) AS held,
        sum(event = 'loss') AS lost
    FROM decisions WHERE event != 'undo' AND substr(session, 1, length(:start)) = :start
    GROUP BY session, host ORDER BY max(id) DESC
"""


def summaries(store: Store, start: str = "") -> list[dict[str, Any]]:
    """The sessions whose id begins with `start`, the latest first."""
    if not store.path.exists():
        return []
    with store.reading() as db:
        rows = db.execute(_SUMMARIES, {"now": time.time(), "start": storable(start)}).fetchall()
    return [dict(row) | {key: _moment(row[key]) for key in ("started", "last")} for row in rows]


def find(store: Store, name: str) -> list[dict[str, Any]]:
    """The summaries of one session: one for each host that saw it. Raises GuardError.

    `name` is its id, the start of that, `last`, or `-` for the calls that came with none.
    """
    every = summaries(store, start="" if name in ("last", "-") else name)
    names = [each["session"] for each in every]
    # A sandbox's refusals are listed as a session of their own, with no calls.
    latest = [each["session"] for each in every if each["calls"]] or names
    wanted = {"last": latest[0] if latest else None, "-": ""}.get(name, name)
    if wanted is None:
        raise GuardError("no session is recorded yet.")
    if wanted == name:
        wanted = queries.only_start(name, names)
    if not (found := [each for each in every if each["session"] == wanted]):
        raise GuardError(f"no session's id starts with `{name}`. `guard sessions` lists them.")
    return found


def account(store: Store, folders: Folders, name: str) -> dict[str, Any]:
    """What was held, lost, stopped and changed in a session, each with the next command."""
    found = find(store, name)
    session = found[0]["session"]
    waiting = {hold.id: hold for hold in holds.waiting(store)}
    held: dict[str, dict[str, Any]] = {}
    stopped, lost = [], []
    for record in queries.every(store, RecordFilter(session=session)):
        if record.session != session:
            continue
        if record.event == "loss":
            command = None if is_undone(record, folders) else f"guard undo {record.call}"
            lost.append(_entry(record, record.reason if command else "undone", command))
        elif record.held and (hold := waiting.get(record.held)):
            held[hold.id] = _held(record, hold)
        elif judged_as(record) in ("ask", "deny", "withhold") and record.answer != "approved":
            stopped.append(_entry(record, _how_stopped(record), f"guard show {record.id}"))
    changed = [_changed(each) for each in recorded_changes(folders, session=session)]
    can_undo = session and any(each["next"] for each in changed)
    return {
        "session": session,
        "host": ", ".join(each["host"] for each in found),
        "project": next(filter(None, (each["project"] for each in found)), None),
        "started": min(each["started"] for each in found),
        "last": found[0]["last"],
        "calls": sum(each["calls"] for each in found),
        "held": list(held.values()),
        "lost": lost,
        "stopped": stopped,
        "changed": changed,
        "undo": f"guard undo --session {shlex.quote(session)}" if can_undo else None,
    }


def short_ids(sessions: Iterable[str], shortest: int = 8) -> dict[str, str]:
    """For each id, a start that none of the others has."""
    lengths = dict.fromkeys(sessions, shortest)
    for pair in pairwise(sorted(lengths)):
        shared = next(
            (n for n, (a, b) in enumerate(zip(*pair, strict=False)) if a != b), len(pair[0])
        )
        for name in pair:
            lengths[name] = max(lengths[name], shared + 1)
    return {name: name[:length] for name, length in lengths.items()}


def _entry(record: Record, about: str, command: str | None) -> dict[str, Any]:
    return {
        "id": str(record.id),
        "time": _moment(record.at),
        "subject": subject_line(record, _WIDTH),
        "rule": record.rule,
        "about": about,
        "next": command,
    }


def _held(record: Record, hold: holds.Hold) -> dict[str, Any]:
    if hold.approved:
        return _entry(record, "approved; the agent has not repeated it yet", None)
    if hold.shown():
        return _entry(record, "waits for you", f"guard approve {hold.id}")
    return _entry(record, "sealed; the agent has the whole id", f"guard approve {hold.id}-KEY")


def _how_stopped(record: Record) -> str:
    if record.would:
        return f"shadow mode would {record.would}"
    if record.verdict == "ask":
        return "you declined" if record.answer == "declined" else "asked; no answer was reported"
    if record.held:
        return "was held, and no longer waits"
    return "denied" if record.verdict == "deny" else "result withheld"


def _changed(call: dict[str, Any]) -> dict[str, Any]:
    command = None if call["undone_by"] else f"guard changes {call['id']}"
    same = {key: call[key] for key in ("id", "time", "subject")}
    return same | {"rule": None, "about": tally(call), "next": command}


def _moment(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")
