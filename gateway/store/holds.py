"""Calls that wait for `guard approve`.

A person must see a call to approve it, yet under `[log] content = "none"` no command may be kept.
There the text is sealed with a key that only the id given to the agent holds: `ID-KEY`.
"""

import hashlib
import json
import os
import time
from typing import NamedTuple

from guard_gateway.store import grants, records
from guard_gateway.store.database import Store

HELD_FOR = 24 * 3600
APPROVED_FOR = 3600


class Shown(NamedTuple):
    """What the person reads before approving, with secrets redacted."""

    call: str
    cwd: str
    reason: str


class Hold(NamedTuple):
    """`stored` is the call as it lies in the store."""

    id: str
    at: float
    approved: bool
    host: str
    rule: str
    stored: str | bytes

    def shown(self, key: str = "") -> Shown | None:
        """None if the call is sealed, and not with `key`."""
        text = self.stored if isinstance(self.stored, str) else _seal(self.stored, self.id, key)
        try:
            return Shown(*json.loads(text))
        except (ValueError, TypeError):
            return None


def hold(store: Store, binding: str, host: str, rule: str, shown: Shown, key: str = "") -> str:
    """The id under which the call that `binding` names now waits. A retry gets the same id."""
    now, fresh, text = time.time(), os.urandom(4).hex(), json.dumps(shown)
    stored = _seal(text.encode(), fresh, key) if key else text
    with store.transaction() as db:
        db.execute("DELETE FROM holds WHERE expires <= ?", (now,))
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?, ?, 0, ?, ?, ?) ON CONFLICT (binding) DO NOTHING",
            (fresh, binding, now, now + HELD_FOR, host, rule, stored),
        )
        held: str = db.execute("SELECT id FROM holds WHERE binding = ?", (binding,)).fetchone()[0]
    return f"{held}-{key}" if key else held


def waiting(store: Store) -> list[Hold]:
    """The holds that have not been spent and have not expired, oldest first."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT id, at, approved, host, rule, shown FROM holds WHERE expires > ? ORDER BY at",
            (time.time(),),
        )
        return [Hold(*row) for row in rows]


def approve(store: Store, hold_id: str) -> bool:
    """Let the held call through, and remember the yes. False if there is no such hold any more."""
    now = time.time()
    with store.transaction() as db:
        done = db.execute(
            "UPDATE holds SET approved = 1, expires = ? WHERE id = ? AND expires > ?",
            (now + APPROVED_FOR, hold_id, now),
        )
        if done.rowcount:
            grants.settle(store, f"held {hold_id}", accepted=True)
            query = "SELECT id FROM decisions WHERE held = ? ORDER BY id DESC LIMIT 1"
            if row := db.execute(query, (hold_id,)).fetchone():
                records.add_answer(store, row["id"], "approval", "approved")
        return done.rowcount == 1


def release(store: Store, hold_id: str) -> None:
    """The call no longer waits for a person. If it is stopped again, it is held anew."""
    with store.transaction() as db:
        db.execute("DELETE FROM holds WHERE id = ? AND NOT approved", (hold_id,))


def any_approved(store: Store) -> bool:
    """Whether any approval waits to be spent."""
    with store.reading() as db:
        query = "SELECT 1 FROM holds WHERE approved AND expires > ? LIMIT 1"
        return db.execute(query, (time.time(),)).fetchone() is not None


def spend(store: Store, binding: str, if_shown: str = "") -> bool:
    """Use up the approval of the call that `binding` names, if it gave the reason `if_shown`."""
    with store.transaction() as db:
        if if_shown:
            query = "SELECT 1 FROM holds WHERE binding = ? AND instr(shown, ?)"
            if not db.execute(query, (binding, json.dumps(if_shown))).fetchone():
                return False
        done = db.execute(
            "DELETE FROM holds WHERE binding = ? AND approved AND expires > ?",
            (binding, time.time()),
        )
        return done.rowcount == 1


def _seal(data: bytes, hold_id: str, key: str) -> bytes:
    """Sealing twice unseals."""
    pad = hashlib.shake_256(f"{hold_id}-{key}".encode(errors="replace")).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))
