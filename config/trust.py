"""Pins of project files that the user has read and accepted."""

import hashlib
import json
from pathlib import Path

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save


def is_trusted(folders: Folders, path: Path, content: bytes) -> bool:
    """Whether exactly this content was trusted at this path."""
    return _pins(folders).get(str(path)) == hashlib.sha256(content).hexdigest()


def set_trust(folders: Folders, path: Path, content: bytes | None) -> None:
    """Pin `content` for `path`; None forgets the pin."""
    pins = _pins(folders)
    pins.pop(str(path), None)
    if content is not None:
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
