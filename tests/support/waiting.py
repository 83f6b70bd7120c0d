"""Waiting for another thread or process, without guessing how long it takes."""

import time


def eventually(condition, what="it", seconds=30):
    """The first true value of `condition()`. Looks often at first, then less so."""
    give_up, pause = time.monotonic() + seconds, 0.002
    while not (found := condition()):
        assert time.monotonic() < give_up, f"timed out waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return found
