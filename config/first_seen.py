"""Keeps a project's file as an agent session first saw it, since a checkout can take it away."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError, StoreError
from guard_gateway.config.folders import Folders

_KEPT_FOR = 365 * 24 * 3600


def name_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def keep_copy(folders: Folders, content: bytes) -> str:
    """The name under which `copy_named` finds `content`. Raises StoreError."""
    from guard_gateway.config.saving import save

    copy = _folder(folders) / name_of(content)
    try:
        folders.state.mkdir(0o700, parents=True, exist_ok=True)
        if copy.exists():
            copy.touch()
        else:
            save(copy, content)
    except OSError as error:
        raise StoreError(f"{copy} cannot be written: {error.strerror}.") from error
    with suppress(OSError):
        for old in copy.parent.iterdir():
            if old.stat().st_mtime < time.time() - _KEPT_FOR:
                old.unlink()
    return copy.name


def copy_named(folders: Folders, name: str) -> bytes:
    """Raises ConfigError."""
    content = read_bytes(_folder(folders) / name)
    if content is None or name_of(content) != name:
        raise ConfigError(
            "The project's .guard.toml has changed since this session began, and guard's copy of "
            "it is lost. Start a new session."
        )
    return content


def _folder(folders: Folders) -> Path:
    return folders.state / "project-files"
