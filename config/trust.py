"""Pins of project files that the user has read and accepted."""

import hashlib
import json
from pathlib import Path

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save
from guard_gateway.config.worktrees import main_checkout


def is_trusted(folders: Folders, path: Path, content: bytes) -> bool:
    """Whether exactly this content was trusted at this path, or in another worktree of its own."""
    pins, pin = _pins(folders), hashlib.sha256(content).hexdigest()
    return pins.get(str(path)) == pin or any(
        _is_twin(path, Path(other)) for other in pins if pins[other] == pin
    )


def _is_twin(path: Path, other: Path) -> bool:
    return main_checkout(str(path.parent)) == main_checkout(str(other.parent))


def set_trust(folders: Folders, path: Path, content: bytes | None) -> None:
    """Pin `content` for `path`; None forgets the pin, in all of the project's worktrees."""
    pins = _pins(folders)
    if content is None:
        pins = {other: pin for other, pin in pins.items() if not _is_twin(path, Path(other))}
    else:
        pins[str(path)] = hashlib.sha256(content).hexdigest()
    save(folders.trust_file, json.dumps({"version": 1, "projects": pins}, indent=2).encode())


def _pins(folders: Folders) -> dict[str, str]:
    content = read_bytes(folders.trust_file)
    try:
        return dict(json.loads(content)["projects"]) if content else {}
    except (ValueError, KeyError, TypeError) as error:
        raise ConfigError(
            f"{folders.trust_file} is damaged. Delete it, then run `guard trust` in each project."
        ) from error
