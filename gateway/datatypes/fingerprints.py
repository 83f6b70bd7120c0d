"""Naming a call: for people, and for telling whether two calls are the same."""

import hashlib
import json
import os

from guard_gateway.datatypes.action import Action, Change

_CANONICAL = json.JSONEncoder(sort_keys=True, default=repr)


def subject_of(action: Action) -> str:
    """The command, paths, URLs or arguments. Secrets are still in it."""
    if action.kind == "shell":
        return action.command
    named = (*action.paths, action.glob, *(change.path for change in action.changes), *action.urls)
    if any(named) or action.kind == "bookkeeping":
        return " ".join(filter(None, named))
    return json.dumps(action.arguments, ensure_ascii=False, default=str)


def whole_call(action: Action) -> str:
    """All that a person must see to approve the call. Secrets are still in it."""
    if action.kind == "shell":
        return action.command
    tool = "/".join(filter(None, (action.server, action.tool or action.kind)))
    if action.changes:
        return "\n".join((tool, *map(_change, action.changes)))
    return f"{tool} {subject_of(action)}"


def _change(change: Change) -> str:
    lines = [f"{'delete' if change.delete else 'write'} {change.path}"]
    if change.content is not None:
        lines.append(change.content)
    for each in change.replacements:
        lines += ["replace all:" if each.everywhere else "replace:", each.old, "with:", each.new]
    return "\n".join(lines)


def fingerprint(action: Action) -> str:
    """The same for the same call, whichever entry point it comes by.

    Hosts rename MCP tools and servers, and a proxy has its own cwd, so those are left out there.
    """
    if action.kind == "mcp":
        return digest(action.arguments)
    shown = (action.command, action.paths, action.glob, action.changes, action.urls)
    rest = (action.dialect, action.names_only) if any(shown) else (action.tool, action.arguments)
    return digest(action.kind, os.path.normpath(action.cwd), shown, rest)


def call_key(action: Action) -> str:
    """The same before a call and at its result, by when it may have changed the cwd."""
    return digest(action.call_id, whole_call(action))


def digest(*parts: object) -> str:
    return hashlib.blake2b(_CANONICAL.encode(parts).encode(), digest_size=16).hexdigest()
