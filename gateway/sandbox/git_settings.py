"""Lets git inside save its settings, of which only a branch's tracking reaches the repository.

The real config can name programs to run, so it stays read-only. Inside, a link to a private copy
is mounted over it, and git follows a link when it saves.
"""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guard_gateway.sandbox.interior import Interior
from guard_gateway.sandbox.journal import Journal
from guard_gateway.sandbox.keeper import read_plain

FOLDER, _LINK = "git", "git-config"
_TRACKING = re.compile(r"branch\.[^\0- \x7f\"\\]{1,250}\.(remote|merge)")
_REF = re.compile(r"refs/[^\0- \x7f\"\\~^:?*\[]{1,250}")
# The keys that ordinary commands write several of in a row. None names a program.
_HARMLESS = re.compile(r"branch\..+\.(merge|rebase|vscode-merge-base)|user\.(name|email)")
_POLL = 0.5
_MOST_CHANGED = 200

GitEntries = dict[str, list[str]]


class GitSettings:
    """`door` is the sandbox's runtime folder out here, and `runtime` the same folder inside."""

    def __init__(self, git: str, path: str, door: str, runtime: str, journal: Journal) -> None:
        self.path = path
        self._git, self._journal = git, journal
        self._scratch = Path(door).parent / "git-config"
        self._copy = Path(door, FOLDER, "config")
        self._link = os.path.join(runtime, _LINK)
        self._copy.parent.mkdir()
        os.symlink(os.path.join(runtime, FOLDER, "config"), os.path.join(door, _LINK))
        # The real file and the copy, as they were when they were last compared.
        self._real = self._seen = read_plain(path) or b""
        self._show(self._real)

    def mount(self, interior: Interior) -> None:
        try:
            interior.mount_link(self._link, self.path)
        except OSError as error:
            self._journal.tell_user(f"git could not save a branch's tracking ({error.strerror}).")

    @contextmanager
    def following(self, sync: Callable[[], None]) -> Iterator[None]:
        """Calls `sync` now and then, and at the end."""
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(_POLL):
                sync()

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            sync()

    def sync(self) -> None:
        """Carry tracking out, and all changes in."""
        real, copy = read_plain(self.path), read_plain(str(self._copy))
        if real is None or copy is None or (real, copy) == (self._real, self._seen):
            return
        # If either is locked or broken, the next look tries again.
        with suppress(OSError, subprocess.SubprocessError):
            self._merge(real, copy)

    def _merge(self, real: bytes, copy: bytes) -> None:
        inside, outside = self._entries(copy), self._entries(real)
        asked = _differences(self._entries(self._real), inside)
        if len(asked) > _MOST_CHANGED:
            asked = {}
        private = _private(asked, outside)
        tracking = {key: values for key, values in asked.items() if key not in private}
        saved = self._edited(real, tracking)
        if saved != real:
            with _locked(self.path):
                if read_plain(self.path) != real:
                    return
                # In place, since replacing the file would lift every sandbox's mount on it.
                with open(os.open(self.path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                    file.write(saved)
                    file.truncate()
        if private and private != _private(self._changes(self._real, self._seen), outside):
            names = ", ".join(sorted(private)[:8])[:400]
            text = f"git settings that were changed inside last only until it ends: {names}."
            self._journal.tell_agent(f"In the sandbox, {text}")
            self._journal.tell_user(f"these git settings were not kept: {names}.", "git")
        if real != self._real:
            shown = self._edited(saved, private)
            with _locked(str(self._copy)):
                if read_plain(str(self._copy)) != copy:
                    return
                self._show(copy := shown)
        self._real, self._seen = saved, copy

    def is_harmless(self, old: bytes, new: bytes) -> bool:
        with suppress(OSError, subprocess.SubprocessError):
            after = self._entries(new)
            changed = _private(_differences(self._entries(old), after), after)
            return all(map(_HARMLESS.fullmatch, changed))
        return False

    def _changes(self, old: bytes, new: bytes) -> GitEntries:
        return _differences(self._entries(old), self._entries(new))

    def _show(self, content: bytes) -> None:
        """git keeps the mode when it saves, and other programs cannot write to the file."""
        self._scratch.unlink(missing_ok=True)
        self._scratch.write_bytes(content)
        self._scratch.chmod(0o444)
        self._scratch.replace(self._copy)

    def _entries(self, content: bytes) -> GitEntries:
        found: GitEntries = {}
        listed = self._run("-", "--no-includes", "--null", "--list", content=content)
        for entry in os.fsdecode(listed).split("\0")[:-1]:
            key, has_value, value = entry.partition("\n")
            found.setdefault(key, []).append(value if has_value else "true")
        return found

    def _edited(self, content: bytes, changes: GitEntries) -> bytes:
        if not changes:
            return content
        file, present = str(self._scratch), self._entries(content)
        self._scratch.unlink(missing_ok=True)
        self._scratch.write_bytes(content)
        for key, values in changes.items():
            if present.get(key, []) == values:
                continue
            if key in present:
                self._run(file, "--unset-all", "--", key)
            for value in values:
                self._run(file, "--add", "--", key, value)
        return self._scratch.read_bytes()

    def _run(self, file: str, *words: str, content: bytes = b"") -> bytes:
        argv = (self._git, "config", "--file", file, *words)
        env = {"GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(
            argv, input=content, env=env, cwd="/", capture_output=True, check=True, timeout=30
        ).stdout


def _differences(old: GitEntries, new: GitEntries) -> GitEntries:
    return {key: new.get(key, []) for key in {**old, **new} if old.get(key) != new.get(key)}


def _private(changes: GitEntries, real: GitEntries) -> GitEntries:
    """Those of `changes` that are not the tracking of a branch from a remote in `real`."""

    def is_tracking(key: str, values: list[str]) -> bool:
        if not (found := _TRACKING.fullmatch(key)):
            return False
        if found[1] == "merge":
            remotes = changes.get(key.removesuffix("merge") + "remote", [])
            return all(map(_REF.fullmatch, values)) and all(map(is_remote, remotes))
        return all(map(is_remote, values))

    def is_remote(name: str) -> bool:
        return name == "." or f"remote.{name}.url" in real

    return {key: values for key, values in changes.items() if not is_tracking(key, values)}


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """As git locks a file. Raises FileExistsError."""
    os.close(os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL))
    try:
        yield
    finally:
        os.unlink(f"{path}.lock")
