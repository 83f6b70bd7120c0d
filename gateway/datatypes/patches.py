"""The `*** Begin Patch` format of `apply_patch`, whose paths are inside the text."""

import re

from guard_gateway.config.errors import PayloadError
from guard_gateway.datatypes.action import Change, Replacement

# Hosts forgive an indented header, so one is never taken for a line of context alone.
_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.DOTALL)


def sections_of(patch: str) -> list[tuple[str, str, list[str]]]:
    """Each header's verb and path, with the lines under it."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.split("\n"):
        if header := _HEADER.match(line.strip()):
            sections.append((header[1], header[2].strip(), []))
        elif sections and not line.startswith("*** "):
            sections[-1][2].append(line.removesuffix("\r"))
    return sections


def changes_in(patch: str) -> list[Change]:
    """What the patch does to each file. A move is a deletion and a write."""
    if not (sections := sections_of(patch)):
        raise PayloadError("the patch names no file")
    changes: list[Change] = []
    for verb, path, lines in sections:
        if verb == "Update File":
            changes.append(Change(path, replacements=_hunks(lines)))
        elif verb == "Delete File":
            changes.append(Change(path, delete=True))
        elif verb == "Add File":
            changes.append(Change(path, "".join(f"{x.removeprefix('+')}\n" for x in lines if x)))
        else:
            if changes:
                changes[-1] = Change(changes[-1].path, delete=True)
            changes.append(Change(path, replacements=_hunks(lines)))
    return changes


def _hunks(lines: list[str]) -> tuple[Replacement, ...]:
    hunks: list[tuple[list[str], list[str]]] = [([], [])]
    for line in lines:
        if line.startswith("@@"):
            hunks.append(([], []))
            continue
        old, new = hunks[-1]
        text = line[1:] if line.startswith(("+", "-", " ")) else line
        if not line.startswith("+"):
            old.append(text)
        if not line.startswith("-"):
            new.append(text)
    return tuple(
        Replacement("\n".join(old).rstrip("\n"), "\n".join(new).rstrip("\n"))
        for old, new in hunks
        if old != new
    )
