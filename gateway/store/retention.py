"""Deletes what is old, a little with each new record, so that no call waits for a clean-up."""

import time

from guard_gateway.store.database import Store

DAY = 24 * 3600
SESSION_DAYS = 14

_AT_A_TIME = 200
_SWEEP_EVERY = 64


def prune(store: Store, keep_days: int, newest: int) -> None:
    """Called with the id of each new record. A `keep_days` of 0 keeps every record.

    The newest always stays, so an id is never used twice.
    """
    now = time.time()
    with store.transaction() as db:
        oldest, at = db.execute("SELECT id, at FROM decisions ORDER BY id LIMIT 1").fetchone()
        expired = keep_days and at < now - keep_days * DAY
        if expired:
            db.execute(
                "DELETE FROM decisions WHERE id < ? AND at < ?",
                (oldest + _AT_A_TIME, now - keep_days * DAY),
            )
        if expired or newest % _SWEEP_EVERY == 0:
            stale = now - min(keep_days or SESSION_DAYS, SESSION_DAYS) * DAY
            db.execute(
                "DELETE FROM memory WHERE key IN (SELECT key FROM memory WHERE at < ? LIMIT ?)",
                (stale, 10 * _AT_A_TIME),
            )
            db.execute("DELETE FROM tallies WHERE at < ?", (stale,))
            db.execute("DELETE FROM holds WHERE expires < ?", (now,))
            db.execute("DELETE FROM notes WHERE expires < ?", (now,))
