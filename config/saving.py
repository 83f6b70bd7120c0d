"""Replaces a file whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

_PRIVATE = 0o600


def save(path: Path, content: bytes, mode: int = _PRIVATE) -> None:
    """Write through any link, keeping the file's mode and owner. `mode` is for a new file."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, _PRIVATE)) as file:
            if target.exists():
                _take_after(draft, target.stat())
            elif mode != _PRIVATE:
                draft.chmod(mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists() and target.stat().st_nlink > 1:
            _overwrite(target, content, draft)
        else:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(target: Path, content: bytes, draft: Path) -> None:
    """Renaming would part a file from its hard links. The draft has shown that there is room."""
    draft.unlink()
    with open(target, "r+b", buffering=0) as file:
        before = file.readall()

        def put(data: bytes) -> None:
            file.seek(0)
            while file.tell() < len(data):
                file.write(data[file.tell() :])
            file.truncate()
            os.fsync(file.fileno())

        try:
            put(content)
        except BaseException:
            put(before)
            raise


def _take_after(draft: Path, old: os.stat_result) -> None:
    draft.chmod(old.st_mode & 0o7777)
    if hasattr(os, "chown"):
        # Only root may give a file away.
        with suppress(OSError):
            os.chown(draft, old.st_uid, old.st_gid)
