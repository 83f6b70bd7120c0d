"""Deletes what is old, a little with each new record, so that no call waits for a clean-up.

A clock can be wrong, and what is deleted cannot be brought back. So a leap is believed only once
the clock has kept to it for a day, and records go in the order in which they were made.
"""

import sqlite3
import time
from itertools import takewhile

from guard_gateway.store import outbox
from guard_gateway.store.database import Store

DAY = 24 * 3600
SESSION_DAYS = 14

_AT_A_TIME = 200
_SWEEP_EVERY = 64
# A holiday is shorter.
_LEAP = 35 * DAY
_NEVER = 1e18


def prune(store: Store, keep_days: int, newest: int, *, keep_unsent: bool = False) -> None:
    """Called with the id of each new record. A `keep_days` of 0 keeps every record.

    The newest always stays, so an id is never used twice.
    """
    now = time.time()
    with store.transaction() as db:
        if not _is_believed(db, now, newest):
            return
        needed = min(newest, outbox.first_needed(store)) if keep_unsent and keep_days else newest
        expired = bool(keep_days) and _delete_oldest(db, now - keep_days * DAY, now, needed)
        if expired or newest % _SWEEP_EVERY == 0:
            stale = now - min(keep_days or SESSION_DAYS, SESSION_DAYS) * DAY
            db.execute(
                "DELETE FROM memory WHERE key IN (SELECT key FROM memory WHERE at < ? LIMIT ?)",
                (stale, 10 * _AT_A_TIME),
            )
            db.execute("DELETE FROM tallies WHERE at < ?", (stale,))
            db.execute("DELETE FROM holds WHERE expires < ?", (now,))
            db.execute("DELETE FROM notes WHERE expires < ?", (now,))


def _delete_oldest(db: sqlite3.Connection, before: float, now: float, needed: int) -> bool:
    """A record that is dated ahead goes with the first one after it that expires."""
    query = "SELECT id, at FROM decisions WHERE at <= ? AND id < ? ORDER BY id LIMIT ?"
    rows = db.execute(query, (now + DAY, needed, _AT_A_TIME))
    expired = list(takewhile(lambda row: row["at"] < before, rows))
    rows.close()
    if expired:
        db.execute("DELETE FROM decisions WHERE id <= ?", (expired[-1]["id"],))
        db.execute("DELETE FROM answers WHERE decision <= ?", (expired[-1]["id"],))
    return bool(expired)


def _is_believed(db: sqlite3.Connection, now: float, newest: int) -> bool:
    noted = db.execute("SELECT key, value FROM notes WHERE topic = 'clock'")
    clock = {key: float(value) for key, value in noted}
    if "believed" not in clock:
        query = "SELECT at FROM decisions WHERE id < ? ORDER BY id DESC LIMIT 1"
        clock["believed"] = (db.execute(query, (newest,)).fetchone() or (now,))[0]
        _note(db, "believed", clock["believed"])
    since_leap = now - clock.get("leapt", _NEVER)
    if abs(now - clock["believed"]) > _LEAP and not DAY <= since_leap <= _LEAP:
        if not 0 <= since_leap < DAY:
            _note(db, "leapt", now)
        return False
    if abs(now - clock["believed"]) > DAY / 24 or "leapt" in clock:
        db.execute("DELETE FROM notes WHERE topic = 'clock'")
        _note(db, "believed", now)
    return True


def _note(db: sqlite3.Connection, key: str, at: float) -> None:
    db.execute("REPLACE INTO notes VALUES ('clock', ?, ?, ?)", (key, _NEVER, repr(at)))
