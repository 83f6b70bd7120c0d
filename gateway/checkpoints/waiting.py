"""Bounds a call's wait for work that cannot be interrupted: a disk, a lock, a run of git."""

import contextvars
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from guard_gateway.config.errors import StoreError

T = TypeVar("T")
InTime = Callable[[], None]


class LateError(StoreError):
    """The call has gone on without the work."""


def wait_for(
    work: Callable[[InTime], T], until: float | None, why: str, *, lifts: bool = False
) -> T:
    """What `work` returns or raises, or `LateError(why)` at `until`. With None it has no limit.

    Late work goes on in its thread, and sees files that the call has changed by then. So before
    it ties what it saw to a call, it calls its argument. That raises if it is late. Otherwise,
    with `lifts`, the call waits for the rest of the work.
    """
    if until is None:
        return work(lambda: None)
    # Whichever side takes this first decides whether the work was in time.
    decided = threading.Lock()
    results: list[T] = []
    errors: list[BaseException] = []

    def in_time() -> None:
        if not decided.acquire(blocking=False):
            raise LateError(why)

    def run() -> None:
        try:
            results.append(work(in_time))
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    thread.start()
    thread.join(max(until - time.monotonic(), 0))
    if thread.is_alive() and (decided.acquire(blocking=False) or not lifts):
        raise LateError(why)
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
