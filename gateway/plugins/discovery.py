"""Finds the plugins that are installed.

importlib.metadata would do, but importing it takes as long as a whole call with no server may.
"""

import os
import sys

GROUP = "guard"
_OWN = "guard_gateway."


def installed_plugins() -> list[tuple[str, str]]:
    """The name and `module[:attribute]` of each.

    guard's own come first, so that a stranger cannot take their names.
    """
    found: set[tuple[str, str]] = set()
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            if name.endswith((".dist-info", ".egg-info")):
                found.update(_listed_in(os.path.join(folder, name, "entry_points.txt")))
    return sorted(found, key=lambda each: (not is_own(each[1]), each))


def is_own(reference: str) -> bool:
    return reference.startswith(_OWN)


def _listed_in(path: str) -> list[tuple[str, str]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            lines = [line.strip() for line in file]
    except OSError:
        return []
    entries, section = [], ""
    for line in lines:
        if line.startswith("["):
            section = line
        elif section == f"[{GROUP}]" and "=" in line and not line.startswith(("#", ";")):
            name, _, reference = line.partition("=")
            entries.append((name.strip(), reference.partition("[")[0].replace(" ", "")))
    return entries
