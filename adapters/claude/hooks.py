"""guard's classic hooks, among the user's own in `settings.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.adapters.claude import places
from guard_gateway.config.errors import ConfigError
from guard_gateway.contract import Caller, FileEdit, Setup
from guard_gateway.hostfiles.jsonc import Document, read_bytes
from guard_gateway.launcher import MARKER, Launcher
from guard_gateway.limits import HOST_TIMEOUT


class Entry(NamedTuple):
    """One of guard's hooks in a settings file."""

    event: str
    group: int
    position: int
    matcher: Any
    hook: dict[str, Any]


def group(command: str, *, blocks: bool) -> dict[str, Any]:
    """A hook for every tool. The host runs the call when a hook fails, unless that `blocks`."""
    hook = {"type": "command", "command": command, "timeout": HOST_TIMEOUT}
    return {"hooks": [{**hook, "onFailure": "block"} if blocks else hook]}


def groups(launcher: Launcher, settings: Path) -> dict[str, dict[str, Any]]:
    """For each event, the group that this version of guard writes."""
    line = launcher.shell_hook(places.HOST, settings)
    return {
        "PreToolUse": group(line, blocks=True),
        **dict.fromkeys(
            ("PostToolUse", "PostToolUseFailure", "SessionStart"), group(line, blocks=False)
        ),
    }


def entries(document: Document) -> Iterator[Entry]:
    """guard's hooks, wherever the user has moved them."""
    events = document.get(["hooks"])
    for event, listed in events.items() if isinstance(events, dict) else ():
        for number, each in enumerate(listed if isinstance(listed, list) else ()):
            members = each.get("hooks") if isinstance(each, dict) else None
            for position, hook in enumerate(members if isinstance(members, list) else ()):
                if isinstance(hook, dict) and MARKER in str(hook.get("command")):
                    yield Entry(event, number, position, each.get("matcher"), hook)


def is_current(found: list[Entry], wanted: dict[str, dict[str, Any]]) -> bool:
    """Whether `found` are exactly the `wanted` hooks, each for every tool."""
    return len(found) == len(wanted) and {
        entry.event: [entry.hook] for entry in found if entry.matcher in (None, "", "*")
    } == {event: each["hooks"] for event, each in wanted.items()}


def is_installed(caller: Caller) -> bool:
    """A broken file is no obstacle unless it names guard."""
    path = places.user_settings(caller)
    try:
        content = path.read_bytes()
        return MARKER.encode() in content and any(entries(Document(content, str(path))))
    except OSError:
        return False
    except ConfigError:
        return True


def install(setup: Setup) -> list[FileEdit]:
    path = places.user_settings(setup.caller)
    document, wanted = Document.read(path), groups(setup.launcher, path)
    if is_current(list(entries(document)), wanted):
        return []
    document = _without_guard(document)
    for event, each in wanted.items():
        document = document.append(("hooks", event), each)
    return [FileEdit(path, document.content)]


def remove(setup: Setup) -> list[FileEdit]:
    path = places.user_settings(setup.caller)
    content = read_bytes(path) or b""
    if MARKER.encode() not in content:
        return []
    return [FileEdit(path, _without_guard(Document(content, str(path))).content)]


def _without_guard(document: Document) -> Document:
    """Takes out guard's hooks, and whatever held nothing else."""
    for entry in reversed(list(entries(document))):
        place: tuple[str | int, ...] = ("hooks", entry.event, entry.group, "hooks", entry.position)
        for holder in (place[:3], place[:2], place[:1]):
            members = document.get(place[:-1])
            if (
                len(members) > 1
                or Document(document.source(holder).encode(errors="replace")).comments
            ):
                break
            place = holder
        document = document.remove(place)
    return document
