"""The rules in plain English that the user wrote for Claude Code's auto mode."""

import json
from functools import lru_cache
from pathlib import Path

from guard_gateway.adapters.claude import places
from guard_gateway.plugin import Caller, find_project

_LISTS = ("environment", "allow", "soft_deny", "hard_deny")


def written_rules(caller: Caller) -> dict[str, tuple[str, ...]]:
    """`autoMode` from the user's own settings, never a project's. `$defaults` is passed on."""
    path = places.user_settings(caller)
    # A repository can point CLAUDE_CONFIG_DIR at a folder of its own.
    project = (
        find_project(caller.cwd, caller.home) if places.CONFIG_VARIABLE in caller.env else None
    )
    if project and path.resolve().is_relative_to(project):
        return {}
    try:
        stat = path.stat()
    except OSError:
        return {}
    return dict(_read(path, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, *_version: int) -> dict[str, tuple[str, ...]]:
    try:
        lists = dict(json.loads(path.read_bytes())["autoMode"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        # Claude Code ignores such a file too, and `guard doctor` names it.
        return {}
    return {
        name: tuple(rule for rule in lists[name] if isinstance(rule, str))
        for name in _LISTS
        if isinstance(lists.get(name), list)
    }
