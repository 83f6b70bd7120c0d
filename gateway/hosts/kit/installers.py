"""The places where guard's hook can be: a shared JSON file, a file of its own, and a relay."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.contract import FileEdit, Problem
from guard_gateway.hosts.jsonc import Document, read_bytes
from guard_gateway.hosts.launcher import MARKER, Launcher, as_written_now, is_ours

_Place = tuple[str | int, ...]
_SETTINGS_LINE = re.compile(r"^const GUARD = (\{.*\});(?=\r?$)", re.MULTILINE)


@dataclass(frozen=True)
class Installer:
    """Files that are wholly guard's. For another layout, give `files` and `command` in a subclass.

    Attributes:
        wanted: False for a way in that is not the chosen one, which setup takes out.
        sample: What this way in adds to a payload.
        older: By its SHA-256, a file of an earlier release that still guards, and what it lacks.
            In a `SharedFile`, by their names, the events that an earlier release did not hook.
    """

    path: Path
    _: KW_ONLY
    wanted: bool = True
    sample: Mapping[str, Any] = field(default_factory=dict)
    older: Mapping[str, str] = field(default_factory=dict)

    def files(self, launcher: Launcher) -> dict[Path, bytes]:
        """The files as this version of guard writes them."""
        raise NotImplementedError

    def command(self) -> tuple[str, ...]:
        """What the host runs before a call, read from the installed files. Empty if damaged."""
        raise NotImplementedError

    def at(self, path: Path) -> "Installer":
        """The same, to be written elsewhere and shipped from there."""
        return replace(self, path=path)

    def is_installed(self) -> bool:
        return is_ours(read_bytes(self.path) or b"")

    def install(self, launcher: Launcher) -> list[FileEdit]:
        files = self.files(launcher)
        if not self.is_installed() and any(map(read_bytes, files)):
            raise ConfigError(f"{self.path} is not guard's. Rename it, then run setup again.")
        return [FileEdit(path, content) for path, content in files.items()]

    def remove(self, launcher: Launcher) -> list[FileEdit]:
        paths = reversed(self.files(launcher)) if self.is_installed() else ()
        return [FileEdit(path, None) for path in paths]

    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        """How what is installed differs from what `launcher` would install."""
        lack = None
        for path, wanted in self.files(launcher).items():
            found = self.essence(read_bytes(path) or b"")
            if as_written_now(found.decode("latin-1")) != self.essence(wanted).decode("latin-1"):
                lack = self.older.get(hashlib.sha256(found).hexdigest())
                if not lack:
                    return self.outdated(fix)
        return self._earlier(lack, fix) if lack else None

    def _earlier(self, lack: str, fix: str) -> Problem:
        what = f"{self.path} is from an earlier guard. It still guards, but {lack}"
        return Problem(what, fix, warning=True)

    def essence(self, content: bytes) -> bytes:
        """A file's content, without what may differ between sound installations."""
        return content

    def outdated(self, fix: str) -> Problem:
        return Problem(f"guard's hook in {self.path} is outdated, or was edited.", fix)


@dataclass(frozen=True)
class Relay(Installer):
    """A copy of the JavaScript file `source`, which the host loads.

    Its line `const GUARD = {};` is filled with `Launcher.relay_settings`.
    """

    host: str
    source: Path

    def files(self, launcher: Launcher) -> dict[Path, bytes]:
        line = f"const GUARD = {json.dumps(launcher.relay_settings(self.host, self.path))};"
        text = _SETTINGS_LINE.sub(lambda _: line, self.source.read_text(encoding="utf-8"))
        return {self.path: text.encode()}

    def command(self) -> tuple[str, ...]:
        found = _SETTINGS_LINE.search((read_bytes(self.path) or b"").decode(errors="replace"))
        with suppress(ValueError, KeyError, TypeError):
            return tuple(map(str, json.loads(found[1] if found else "")["hook"]))
        return ()

    def essence(self, content: bytes) -> bytes:
        return _SETTINGS_LINE.sub("const GUARD = {};", content.decode(errors="replace")).encode()


@dataclass(frozen=True)
class OwnFile(Installer):
    """A JSON file of hooks that is all guard's.

    Attributes:
        hooks: For each event, guard's entry in its list. The event before a call comes first.
        base: What the file must hold beside `hooks`, such as a version.
    """

    hooks: Callable[[Launcher], Mapping[str, Any]]
    base: Mapping[str, Any] = field(default_factory=dict)

    def files(self, launcher: Launcher) -> dict[Path, bytes]:
        hooks = {event: [entry] for event, entry in self.hooks(launcher).items()}
        return {self.path: json.dumps({**self.base, "hooks": hooks}, indent=2).encode() + b"\n"}

    def command(self) -> tuple[str, ...]:
        first = next(iter(self.hooks(Launcher("", "", Folders(Path(), Path())))))
        shell = ("powershell", "-NoProfile", "-Command") if os.name == "nt" else ("/bin/sh", "-c")
        with suppress(ConfigError):
            document = Document.read(self.path)
            for place in _hooks_in(document):
                if place[1] == first:
                    line = str(document.get((*place, "command")))
                    return ("sh", "-c", line) if line.startswith("[") else (*shell, line)
        return ()

    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        try:
            found = json.loads(as_written_now((read_bytes(self.path) or b"").decode()))
        except ValueError:
            return Problem(f"{self.path} is not strict JSON, so the host may skip it.", fix)
        return None if found == json.loads(self.files(launcher)[self.path]) else self.outdated(fix)


@dataclass(frozen=True)
class SharedFile(OwnFile):
    """guard's entries among the user's own, in a JSON file whose comments and layout stay."""

    def is_installed(self) -> bool:
        """A broken file is no obstacle unless it names guard."""
        content = b""
        with suppress(ConfigError):
            content = read_bytes(self.path) or b""
            return is_ours(content) and any(_hooks_in(Document(content, str(self.path))))
        return is_ours(content)

    def install(self, launcher: Launcher) -> list[FileEdit]:
        if not self.fault(launcher, ""):
            return []
        document = _without_guard(Document.read(self.path))
        for key, value in self.base.items():
            document = document.set([key], value) if document.get([key]) is None else document
        for event, entry in self.hooks(launcher).items():
            document = document.append(("hooks", event), entry)
        return [FileEdit(self.path, document.content)]

    def remove(self, launcher: Launcher) -> list[FileEdit]:
        if not self.is_installed():
            return []
        document = _without_guard(Document.read(self.path))
        for key in self.base if document.value == self.base else ():
            document = document.remove([key])
        return [FileEdit(self.path, document.content)]

    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        def summary(document: Document) -> list[tuple[Any, Any, Any]]:
            places = sorted(_hooks_in(document))
            matchers = (document.get((*place[:3], "matcher")) or "*" for place in places)
            hooks = (json.loads(as_written_now(json.dumps(document.get(x)))) for x in places)
            return [(x[1], y, z) for x, y, z in zip(places, matchers, hooks, strict=True)]

        wanted = summary(Document(self.files(launcher)[self.path]))
        found = summary(Document.read(self.path))
        if found == wanted:
            return None
        if found != [each for each in wanted if each[0] not in self.older]:
            return self.outdated(fix)
        return self._earlier(next(iter(self.older.values())), fix)


def _hooks_in(document: Document) -> Iterator[_Place]:
    """The places of guard's hooks, bare or in groups, wherever the user has moved them."""
    events = document.get(["hooks"])
    for event, listed in events.items() if isinstance(events, dict) else ():
        for number, entry in enumerate(listed if isinstance(listed, list) else ()):
            members = entry.get("hooks") if isinstance(entry, dict) else None
            grouped = isinstance(members, list)
            for position, hook in enumerate(entry["hooks"] if grouped else [entry]):
                if isinstance(hook, dict) and MARKER in str(hook.get("command")):
                    yield ("hooks", event, number, *(("hooks", position) if grouped else ()))


def _without_guard(document: Document) -> Document:
    """Takes out guard's hooks, and whatever held nothing else."""
    for place in reversed(list(_hooks_in(document))):
        for holder in [place[:size] for size in (3, 2, 1) if size < len(place)]:
            remarks = Document(document.source(holder).encode(errors="replace")).comments
            if len(document.get(place[:-1])) > 1 or remarks:
                break
            place = holder
        document = document.remove(place)
    return document
