"""What is still to be announced. It is kept in the store, so that processes share one limit."""

import json
import time

from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.notify.messages import occasion_of
from guard_gateway.store import holds, notes
from guard_gateway.store.database import Store
from guard_gateway.store.records import COLUMNS, Record

# Seconds between two notifications about one agent session.
PAUSE = 60.0

_TOLD, _WAITING, _SENT = "notify-told", "notify-waiting", "notify-sent"
_FRESH = 120
_STALE = 3600
# Looking back a fixed number of rows needs no index.
_LOOK_BACK = 256
_WORTH_TELLING = (
    "held IS NOT NULL OR event = 'loss' "
    "OR verdict IN ('ask', 'deny') AND (stage = 'budget' OR rule = 'repeated-call')"
)


def collect(store: Store, occasions: tuple[str, ...]) -> None:
    """Queue the latest records that nobody has been told of. A held call's retry is not new."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT id, event, host, session, verdict, rule, stage, held FROM decisions "
            f"WHERE id > (SELECT max(id) FROM decisions) - ? AND at > ? AND ({_WORTH_TELLING})",
            (_LOOK_BACK, time.time() - _FRESH),
        ).fetchall()
    for row in rows:
        record = Record(at=0, fingerprint="", entry="", agent="", tool="", **row)
        name = f"{occasion_of(record)} {record.held or record.id}"
        if occasion_of(record) in occasions and not notes.get(store, _TOLD, name):
            with store.transaction():
                if not notes.get(store, _TOLD, name):
                    notes.put(store, _TOLD, name, "yes", holds.HELD_FOR)
                    session = digest(record.host, record.session)
                    ids = json.loads(notes.get(store, _WAITING, session) or "[]")
                    notes.put(store, _WAITING, session, json.dumps([*ids, record.id]), _STALE)


def next_due(store: Store) -> float | None:
    """The seconds until something that waits may be sent."""
    return min(_pauses(store).values(), default=None)


def take_due(store: Store) -> list[list[Record]]:
    """For each session whose pause is over, the records that still need a person."""
    batches = []
    with store.transaction() as db:
        unanswered = {hold.id for hold in holds.waiting(store) if not hold.approved}
        for session in (name for name, left in _pauses(store).items() if left <= 0):
            rows = db.execute(
                f"SELECT {COLUMNS} FROM decisions WHERE answer IS NULL "
                "AND id IN (SELECT value FROM json_each(?)) ORDER BY id",
                (notes.get(store, _WAITING, session),),
            )
            records = (Record(*row) for row in rows)
            if batch := [each for each in records if not each.held or each.held in unanswered]:
                batches.append(batch)
                notes.put(store, _SENT, session, repr(time.time()), PAUSE)
            notes.remove(store, _WAITING, session)
    return batches


def _pauses(store: Store) -> dict[str, float]:
    """For each session that has something waiting, what is left of its pause."""
    now, left = time.time(), {}
    for session in notes.of_topic(store, _WAITING):
        since = now - float(notes.get(store, _SENT, session) or 0)
        # A clock that was set back does not prolong it.
        left[session] = PAUSE - since if 0 <= since < PAUSE else 0
    return left
