"""Replaces a file whole or not at all."""

import os
from pathlib import Path


def save(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write through any link, keeping the file's mode and owner. `mode` is for a new file."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if target.exists():
                _take_after(draft, target.stat())
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _take_after(draft: Path, old: os.stat_result) -> None:
    draft.chmod(old.st_mode & 0o7777)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(draft, old.st_uid, old.st_gid)
