"""The text that a file holds before a call changes it."""

import os

from guard_gateway.limits import MAX_PAYLOAD


def text_on_disk(path: str) -> str:
    """The content of a regular file, or nothing if there is none to read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            return file.read(MAX_PAYLOAD)
    except OSError:
        return ""
