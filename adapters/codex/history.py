"""The calls in Codex's stored sessions."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from guard_gateway import Action
from guard_gateway.adapters.codex.plugin import CODEX
from guard_gateway.plugin import Caller, PayloadError, find_project, json_lines, tools

# A call's id, its folder, and its tool and input as a hook would have had them.
_Stored = tuple[str, str, str, Any]

_VERBS = {"add": "Add", "delete": "Delete", "update": "Update"}
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, PayloadError)


def history(transcript: Path, caller: Caller) -> Iterator[Action]:
    """What the model asked for, and in code mode, where it only writes a script, what that ran."""
    session, here, seen = transcript.stem, caller, set()
    for row in json_lines(transcript):
        with suppress(*_MALFORMED):
            kind, item = row["type"], row["payload"]
            if kind in ("session_meta", "turn_context"):
                session = item.get("id", session)
                here = Caller(str(item["cwd"]), caller.home, caller.env)
                continue
            found = _asked(item) if kind == "response_item" else _ran(item["item"])
            if found and found[0] not in seen:
                call_id, folder, name, given = found
                seen.add(call_id)
                place = {"session_id": session, "cwd": tools.node_path(folder, here)}
                call = {"tool_name": name, "tool_input": given, "tool_use_id": call_id}
                yield replace(
                    CODEX.action(place | call, caller), project=find_project(here.cwd, here.home)
                )


def _asked(item: Any) -> _Stored | None:
    name, call_id, space = item["name"], item["call_id"], item.get("namespace") or ""
    if item["type"] == "custom_tool_call":
        return (call_id, "", name, {"command": item["input"]}) if name == "apply_patch" else None
    given = json.loads(item["arguments"])
    if name in ("exec_command", "shell", "shell_command"):
        command = _as_line(given.get("cmd") or given["command"])
        return call_id, given.get("workdir") or "", "Bash", {"command": command}
    return call_id, "", f"{space}__{name}" if space.startswith("mcp__") else name, given


def _ran(item: Any) -> _Stored | None:
    match item["type"]:
        case "CommandExecution" if item.get("source") != "user_shell":
            return item["id"], item["cwd"], "Bash", {"command": _as_line(item["command"])}
        case "McpToolCall":
            return item["id"], "", f"mcp__{item['server']}__{item['tool']}", item["arguments"]
        case "FileChange":
            patch = "\n".join(_section(*each) for each in item["changes"].items())
            return item["id"], "", "apply_patch", {"command": patch}
    return None


def _as_line(command: Any) -> str:
    if isinstance(command, str):
        return command
    return str(command[2]) if command[1:-1] in (["-lc"], ["-c"]) else shlex.join(command)


def _section(path: str, change: Any) -> str:
    head = f"*** {_VERBS[change['type']]} File: {path}\n"
    if change["type"] == "add":
        return head + "".join(f"+{line}\n" for line in change["content"].splitlines())
    move = f"*** Move to: {change['move_path']}\n" if change.get("move_path") else ""
    return head + move + str(change.get("unified_diff", ""))
