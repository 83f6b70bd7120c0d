"""The stored memory of agent sessions."""

import hashlib
import threading
import time
from collections.abc import Iterable

from guard_gateway.datatypes.facts import Fact, Topic
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.database import Store, storable

_TOPICS_WITH_CONTENT = ("written", "derived", "cwd", "project", "message", "running")
_TOPICS_WITH_SECRETS = ("written", "message")
_LONGEST_VALUE = 1 << 16
_MOST_UNSTORED = 8 << 20


def hashed(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).digest()


class Unstored:
    """Holds in this process what is too long to store, or `[log] content` keeps off the disk."""

    def __init__(self, room: int = 512) -> None:
        self._values: dict[bytes, str] = {}
        self._room = room
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: bytes) -> str:
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
            return self._values.get(key, "")

    def put(self, key: bytes, value: str) -> None:
        with self._lock:
            self._size += len(value) - len(self._values.pop(key, ""))
            self._values[key] = value
            while len(self._values) > self._room or self._size > _MOST_UNSTORED:
                self._size -= len(self._values.pop(next(iter(self._values))))


class SessionMemory:
    """One session's facts, for the length of one call.

    A value that was too long, or was not kept, is recalled as "" by any other process.
    """

    def __init__(self, store: Store, host: str, session: str, unstored: Unstored) -> None:
        self._store = store
        self._session = (host, session)
        self._unstored = unstored
        self._recalled: dict[tuple[Topic, str], str | None] = {}

    def recall(self, topic: Topic, key: str = "") -> str | None:
        # Calls that run side by side all update `idle`, each within its own transaction.
        if (topic, key) not in self._recalled or topic == "idle":
            name = hashed(*self._session, topic, key)
            with self._store.reading(again=bool(self._recalled)) as db:
                row = db.execute("SELECT value FROM memory WHERE key = ?", (name,)).fetchone()
            self._recalled[topic, key] = row and (row[0] or self._unstored.get(name))
        return self._recalled[topic, key]

    def refresh(self) -> None:
        self._recalled.clear()

    def keep(self, facts: Iterable[Fact], *, content: bool) -> None:
        """Store `facts`; without `content`, their text stays in this process only."""
        rows = []
        for topic, key, value in facts:
            self._recalled.pop((topic, key), None)
            name = hashed(*self._session, topic, key)
            text = value if len(value) <= _LONGEST_VALUE else ""
            text = storable(redact(text) if topic in _TOPICS_WITH_SECRETS else text)
            if topic in _TOPICS_WITH_CONTENT and (not content or not text):
                self._unstored.put(name, text or value)
                text = ""
            rows.append((name, time.time(), text))
        if rows:
            with self._store.transaction() as db:
                db.executemany("REPLACE INTO memory VALUES (?, ?, ?)", rows)
