"""Writing other programs' files: atomically, with a backup, and so that it can be undone.

A ledger beside the backups remembers what guard created and what it last wrote. An edit that takes
guard's part out of a file therefore gives back the very bytes that were there, or no file at all.
"""

import contextlib
import hashlib
import json
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from guard_gateway.config.errors import ConfigError, GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save
from guard_gateway.hosts.contract import FileEdit
from guard_gateway.hosts.jsonc import Document, read_bytes


def backups(folders: Folders) -> Path:
    """The folder that holds a copy of each file as it was before guard changed it."""
    return folders.state / "backups"


def pending(edits: Iterable[FileEdit], folders: Folders) -> list[FileEdit]:
    """The edits that would change something, each with the content that `apply` would write."""
    ledger = _Ledger(backups(folders))
    changes = []
    for edit in edits:
        current = read_bytes(edit.path)
        if edit.content != current:
            changes.append(FileEdit(edit.path, ledger.content_to_write(edit, current), edit.note))
    return changes


def apply(edits: Iterable[FileEdit], folders: Folders) -> list[FileEdit]:
    """Make all of the edits or none, and return those that changed something. Raises GuardError."""
    changes = pending(edits, folders)
    ledger = _Ledger(backups(folders))
    done: list[FileEdit] = []
    for edit in changes:
        before = read_bytes(edit.path)
        try:
            _change(edit, before, ledger)
        except OSError as error:
            for undo in reversed(done):
                with contextlib.suppress(OSError):
                    _change(undo, read_bytes(undo.path), ledger)
            raise GuardError(
                f"{edit.path} cannot be changed ({error.strerror}: {error.filename or edit.path}), "
                "so nothing was. Check the access and the free space there, and try again."
            ) from error
        done.append(FileEdit(edit.path, before))
    return changes


def changed_files(folders: Folders) -> list[Path]:
    """The files that guard has changed and not given back as they were, by their real paths."""
    return [path for path in _Ledger(backups(folders)).paths() if not path.is_symlink()]


def is_own_link(path: Path, folders: Folders) -> bool:
    """Whether `link` made `path`, and it still points where it did."""
    return path.is_symlink() and _Ledger(backups(folders)).is_as_written(path, _pointer(path))


def link(path: Path, target: Path | None, folders: Folders) -> None:
    """Make `path` a symbolic link to `target`, or with None remove that link. Raises OSError."""
    ledger = _Ledger(backups(folders))
    if path.is_symlink():
        path.unlink()
    if target is not None:
        ledger.make_folder(path.parent)
        path.symlink_to(target)
    ledger.wrote(path, _pointer(path) if target else None)
    ledger.remove_empty_folders()
    ledger.save()


def _pointer(path: Path) -> bytes:
    return os.fsencode(path.readlink())


def _change(edit: FileEdit, before: bytes | None, ledger: "_Ledger") -> None:
    target = Path(os.path.realpath(edit.path))
    created = ledger.created(target)
    if edit.content is None and edit.path.is_symlink() and not created:
        edit.path.unlink()
        return
    ledger.back_up(target, before)
    if edit.content is None:
        target.unlink()
    else:
        ledger.make_folder(target.parent)
        _replace(target, edit.content)
    ledger.wrote(target, edit.content)
    ledger.remove_empty_folders()
    ledger.save()


def _replace(target: Path, content: bytes, new_mode: int = 0o644) -> None:
    """Like `save`, but a file that is marked read-only is respected."""
    if target.exists() and not target.stat().st_mode & stat.S_IWUSR:
        raise PermissionError(0, "it is read-only", str(target))
    save(target, content, new_mode)


def _digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def _substance(value: Any) -> Any:
    """JSON data without the members that hold only empty objects and lists."""
    if not isinstance(value, dict):
        return value
    members = {key: _substance(each) for key, each in value.items()}
    return {key: each for key, each in members.items() if each not in ({}, [])}


def _say_the_same(one: bytes, other: bytes) -> bool:
    try:
        first, second = Document(one), Document(other)
    except ConfigError:
        return False
    return (_substance(first.value), first.comments) == (_substance(second.value), second.comments)


class _Ledger:
    """What guard created and last wrote. Losing it loses only the tidying up."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "ledger.json"
        try:
            saved = json.loads(self._file.read_bytes())
            self._written: dict[str, str] = dict(saved["written"])
            self._created: set[str] = set(saved["created"])
        except (OSError, ValueError, KeyError, TypeError):
            self._written, self._created = {}, set()

    def paths(self) -> list[Path]:
        return list(map(Path, self._written))

    def created(self, target: Path) -> bool:
        return str(target) in self._created

    def is_as_written(self, target: Path, current: bytes) -> bool:
        return self._written.get(str(target)) == _digest(current)

    def content_to_write(self, edit: FileEdit, current: bytes | None) -> bytes | None:
        """The original content, if the edit amounts to it; otherwise the edit's own."""
        target = Path(os.path.realpath(edit.path))
        if edit.content is None or current is None:
            return edit.content
        if self.created(target) and _say_the_same(edit.content, b""):
            return None
        original = read_bytes(self._backup(target)) if self.is_as_written(target, current) else None
        if original is not None and _say_the_same(edit.content, original):
            return original
        return edit.content

    def back_up(self, target: Path, current: bytes | None) -> None:
        """Keep `current`, unless it is what guard wrote: then the earlier backup stays."""
        self._make_own_folder()
        if current is None:
            self._created.add(str(target))
        elif not self.is_as_written(target, current):
            _replace(self._backup(target), current, new_mode=0o600)

    def wrote(self, target: Path, content: bytes | None) -> None:
        self._written[str(target)] = _digest(content)
        if content is None:
            self._created.discard(str(target))
        if content == read_bytes(self._backup(target)):
            del self._written[str(target)]
            self._backup(target).unlink(missing_ok=True)

    def make_folder(self, folder: Path) -> None:
        missing = [str(each) for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        self._created.update(missing)

    def remove_empty_folders(self) -> None:
        for name in sorted(self._created, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(name)
                self._created.discard(name)

    def save(self) -> None:
        self._make_own_folder()
        saved = {"written": self._written, "created": sorted(self._created)}
        _replace(self._file, json.dumps(saved, indent=1).encode(), new_mode=0o600)

    def _make_own_folder(self) -> None:
        # Host files can hold tokens, and so can their backups.
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def _backup(self, target: Path) -> Path:
        return self._folder / f"{_digest(os.fsencode(target))[:8]}-{target.name}"
