"""Finds other people's work in the files and folders that a session made."""

import os
from collections import deque

from guard_gateway.workspace import build_output
from guard_gateway.workspace.authorship.idle_times import Idleness

_MAX_ENTRIES = 500_000
# Editors, and processes left in the background, write these at any time.
_BY_PRODUCTS = (".log", ".pid", ".out", ".swp")
_NOT_WORK = build_output.OUTPUT | {".git"}


def changed_by_others(path: str, idleness: Idleness) -> bool:
    """Whether a file at or under `path` last changed while the session was idle.

    A tree too large to look through is taken to hold one.
    """
    if not idleness.is_known:
        return False
    pending, room = deque([path]), _MAX_ENTRIES
    while pending:
        each = pending.popleft()
        try:
            if os.path.isdir(each) and not os.path.islink(each):
                names = os.listdir(each)
                if (room := room - len(names)) < 0:
                    return True
                pending += (f"{each}/{name}" for name in names if _may_be_work(name))
            # Unlike the time of modification, this one also changes when a file is moved in.
            elif not each.endswith(_BY_PRODUCTS) and idleness.covers(os.lstat(each).st_ctime):
                return True
        except (OSError, ValueError):
            continue
    return False


def _may_be_work(name: str) -> bool:
    return name not in _NOT_WORK and not build_output.is_cache(name)
