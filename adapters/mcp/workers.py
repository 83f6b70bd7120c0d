"""Runs jobs in order while they are quick, and side by side once one is slow."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], object]

# How long a job may hold up the messages behind it, in seconds.
PATIENCE = 0.02


class Workers:
    """Daemon threads, one for each job under way. Idle ones are reused with their connections."""

    def __init__(self, on_crash: Callable[[Exception], None]) -> None:
        self._on_crash = on_crash
        self._idle: list[SimpleQueue[tuple[Job, threading.Lock]]] = []
        self._busy = 0
        self._lock = threading.Lock()

    @property
    def busy(self) -> bool:
        return self._busy > 0

    def run(self, job: Job) -> None:
        """Start `job`, and return when it ends or has run out of patience."""
        with self._lock:
            self._busy += 1
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), daemon=True).start()
        running = threading.Lock()
        running.acquire()
        inbox.put((job, running))
        running.acquire(timeout=PATIENCE)

    def _serve(self, inbox: "SimpleQueue[tuple[Job, threading.Lock]]") -> None:
        while True:
            job, running = inbox.get()
            try:
                job()
            except Exception as error:
                self._on_crash(error)
            del job  # It may hold a large message.
            with self._lock:
                self._busy -= 1
                self._idle.append(inbox)
            running.release()
