"""Which folders are checkouts of one repository."""

import os
from contextlib import suppress

_LONGEST_POINTER = 4096


def main_checkout(folder: str) -> str:
    """The checkout, or bare repository, that `folder` is a linked worktree of; else `folder`.

    Any folder can claim a repository, so the repository must name the folder too.
    """
    folder = os.path.realpath(folder)
    with suppress(OSError, ValueError):
        marker = os.path.join(folder, ".git")
        entry = _pointer(marker, "gitdir:")
        listing = os.path.dirname(entry)
        if os.path.basename(listing) == "worktrees" and _pointer(f"{entry}/gitdir") == marker:
            common = os.path.dirname(listing)
            return os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return folder


def _pointer(file: str, prefix: str = "") -> str:
    if not os.path.isfile(file):
        raise FileNotFoundError(file)
    with open(file, "rb") as opened:
        text = os.fsdecode(opened.read(_LONGEST_POINTER)).removeprefix(prefix).strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), text))
