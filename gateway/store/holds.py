"""Calls that wait for `guard approve`."""

import json
import os
import sqlite3
import time
from typing import NamedTuple

from guard_gateway.store.database import Store

HELD_FOR = 24 * 3600
APPROVED_FOR = 3600


class Shown(NamedTuple):
    """What the person reads before approving, with secrets redacted."""

    call: str
    cwd: str
    reason: str


class Hold(NamedTuple):
    id: str
    at: float
    approved: bool
    host: str
    rule: str
    shown: Shown


def hold(store: Store, binding: str, host: str, rule: str, shown: Shown) -> str:
    """The id under which the call that `binding` names now waits. A retry gets the same id."""
    now = time.time()
    with store.transaction() as db:
        db.execute("DELETE FROM holds WHERE expires <= ?", (now,))
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?, ?, 0, ?, ?, ?) ON CONFLICT (binding) DO NOTHING",
            (os.urandom(4).hex(), binding, now, now + HELD_FOR, host, rule, json.dumps(shown)),
        )
        return str(db.execute("SELECT id FROM holds WHERE binding = ?", (binding,)).fetchone()[0])


def waiting(store: Store) -> list[Hold]:
    """The holds that have not been spent and have not expired, oldest first."""
    with store.reading() as db:
        rows = db.execute("SELECT * FROM holds WHERE expires > ? ORDER BY at", (time.time(),))
        return [_hold(row) for row in rows]


def approve(store: Store, hold_id: str) -> bool:
    """Let the held call through once. False if there is no such hold any more."""
    now = time.time()
    with store.transaction() as db:
        done = db.execute(
            "UPDATE holds SET approved = 1, expires = ? WHERE id = ? AND expires > ?",
            (now + APPROVED_FOR, hold_id, now),
        )
        return done.rowcount == 1


def spend(store: Store, binding: str) -> bool:
    """Use up the approval of the call that `binding` names, if there is one."""
    with store.transaction() as db:
        done = db.execute(
            "DELETE FROM holds WHERE binding = ? AND approved AND expires > ?",
            (binding, time.time()),
        )
        return done.rowcount == 1


def _hold(row: sqlite3.Row) -> Hold:
    shown = Shown(*json.loads(row["shown"]))
    return Hold(row["id"], row["at"], bool(row["approved"]), row["host"], row["rule"], shown)
