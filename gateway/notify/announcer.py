"""Sends notifications from threads, so that no call waits for one or fails by one."""

import atexit
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.config.notify_schema import Notify
from guard_gateway.notify import waiting
from guard_gateway.notify.messages import Announcement, announce
from guard_gateway.store import notes
from guard_gateway.store.database import Store

if TYPE_CHECKING:
    from guard_gateway.notify.channels import Sender

# The longest that a process waits for its notifications before it exits.
LINGER = 1.9

_FAILED = "notify-failed"
_WEEK = 7 * 24 * 3600
# Loading a channel holds the interpreter's lock, so the reply goes first.
_HEAD_START = 0.05


class Announcer:
    """Safe to share between threads. No method raises."""

    def __init__(self, folders: Folders, store: Store) -> None:
        self._folders, self._store = folders, store
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._sending: dict[threading.Thread, str] = {}
        self._timer: threading.Timer | None = None
        atexit.register(self.close)

    def catch_up(self, settings: Notify, env: Mapping[str, str]) -> None:
        """Announce what the record has gained, and what a pause has kept back."""
        with suppress(Exception), self._lock:
            if self._closing.is_set():
                return
            waiting.collect(self._store, settings.on)
            if (due := waiting.next_due(self._store)) == 0:
                for batch in waiting.take_due(self._store):
                    self._start(announce(batch, content=settings.content), settings, env)
                due = waiting.next_due(self._store)
            if self._timer:
                self._timer.cancel()
            self._timer = None
            if due is not None:
                self._timer = threading.Timer(due, self.catch_up, (settings, dict(env)))
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        """Wait a little for what is under way. What a pause keeps back goes with a later call."""
        atexit.unregister(self.close)
        with self._lock:
            self._closing.set()
            sending, self._sending = self._sending, {}
            if self._timer:
                self._timer.cancel()
        give_up = time.monotonic() + LINGER
        for thread, channel in sending.items():
            thread.join(max(0, give_up - time.monotonic()))
            if thread.is_alive():
                late = "It had not finished after 2 s, when guard's process had to end."
                note_outcome(self._folders, channel, late)

    def _start(self, message: Announcement, settings: Notify, env: Mapping[str, str]) -> None:
        self._sending = {each: name for each, name in self._sending.items() if each.is_alive()}
        for channel in settings.channels:
            words = (channel, message, settings, dict(env))
            thread = threading.Thread(target=self._send, args=words, daemon=True)
            thread.start()
            self._sending[thread] = channel

    def _send(
        self, channel: str, message: Announcement, settings: Notify, env: Mapping[str, str]
    ) -> None:
        self._closing.wait(_HEAD_START)
        from guard_gateway.notify.channels import Sender

        deliver(Sender(settings, self._folders, env), channel, message)


def deliver(sender: "Sender", channel: str, message: Announcement) -> str:
    """Send, and keep the outcome for `guard doctor`. Returns what went wrong, if anything."""
    try:
        sender.send(channel, message)
        problem = ""
    except GuardError as error:
        problem = str(error)
    except Exception as error:
        # Its text may hold the URL.
        problem = f"It failed unexpectedly ({type(error).__name__})."
    note_outcome(sender.folders, channel, problem)
    return problem


def note_outcome(folders: Folders, channel: str, problem: str) -> None:
    # On a connection of its own, since the pipeline's may have been closed by now.
    with suppress(StoreError), closing(Store(folders.database)) as store:
        if problem:
            notes.put(store, _FAILED, channel, problem, _WEEK)
        elif channel in failures(store):
            notes.remove(store, _FAILED, channel)


def failures(store: Store) -> dict[str, str]:
    """Each channel whose last notification failed, and why."""
    return notes.of_topic(store, _FAILED) if store.path.exists() else {}
