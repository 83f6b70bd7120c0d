"""What the model tier keeps between calls: answers, outages, and the goal of a project."""

import time
from contextlib import closing, suppress
from threading import Lock

from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.store import notes
from guard_gateway.store.database import Store

GOAL_HOURS = 12

_MOST_IN_MEMORY = 10_000


class Notebook:
    """Notes in the store, or in memory when nothing may be recorded."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._lock = Lock()
        self._kept: dict[tuple[str, str], tuple[float, str]] = {}

    def get(self, topic: str, key: str) -> str | None:
        if self._store:
            return notes.get(self._store, topic, key)
        until, value = self._kept.get((topic, key), (0.0, ""))
        return value if until > time.time() else None

    def put(self, topic: str, key: str, value: str, keep_seconds: float) -> None:
        if self._store:
            notes.put(self._store, topic, key, value, keep_seconds)
            return
        with self._lock:
            if len(self._kept) >= _MOST_IN_MEMORY:
                del self._kept[next(iter(self._kept))]
            self._kept[topic, key] = (time.time() + keep_seconds, value)

    def keep_first(self, topic: str, key: str, value: str, keep_seconds: float) -> str:
        """The value that stands: of two racing attempts, both get the first answer."""
        if self._store is None:
            self.put(topic, key, self.get(topic, key) or value, keep_seconds)
            return self.get(topic, key) or value
        with self._store.transaction():
            first = self.get(topic, key) or value
            self.put(topic, key, first, keep_seconds)
        return first


def read_goal(folders: Folders, project: str | None, store: Store | None = None) -> str | None:
    """The goal that `guard task` set. It makes no state where there is none."""
    if project and store:
        return notes.get(store, "goal", project) or None
    if project and folders.database.exists():
        with suppress(StoreError), closing(Store(folders.database)) as opened:
            return read_goal(folders, project, opened)
    return None


def write_goal(folders: Folders, project: str, goal: str) -> None:
    """An empty goal clears it."""
    with closing(Store(folders.database)) as store:
        notes.put(store, "goal", project, goal, GOAL_HOURS * 3600)
