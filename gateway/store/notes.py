"""Small values that expire, such as cached model answers."""

import time

from guard_gateway.store.database import Store, storable


def get(store: Store, topic: str, key: str) -> str | None:
    with store.reading() as db:
        row = db.execute(
            "SELECT value FROM notes WHERE topic = ? AND key = ? AND expires > ?",
            (topic, storable(key), time.time()),
        ).fetchone()
    return row[0] if row else None


def put(store: Store, topic: str, key: str, value: str, keep_seconds: float) -> None:
    with store.transaction() as db:
        db.execute(
            "REPLACE INTO notes VALUES (?, ?, ?, ?)",
            (topic, storable(key), time.time() + keep_seconds, storable(value)),
        )


def of_topic(store: Store, topic: str) -> dict[str, str]:
    with store.reading() as db:
        query = "SELECT key, value FROM notes WHERE topic = ? AND expires > ?"
        return dict(db.execute(query, (topic, time.time())).fetchall())


def remove(store: Store, topic: str, key: str) -> None:
    with store.transaction() as db:
        db.execute("DELETE FROM notes WHERE topic = ? AND key = ?", (topic, storable(key)))
