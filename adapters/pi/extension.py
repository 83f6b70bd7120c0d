"""Installing guard's extension: `guard.js`, with one line that says how to start guard."""

import json
import re
from pathlib import Path
from typing import Any

from guard_gateway.adapters.pi.places import agent_folder, extension_in
from guard_gateway.config.errors import ConfigError
from guard_gateway.contract import FileEdit, Setup
from guard_gateway.hostfiles.jsonc import read_bytes
from guard_gateway.launcher import gone_message, is_ours
from guard_gateway.limits import HOST_TIMEOUT

_SETTINGS_LINE = re.compile(r"^const GUARD = (\{.*\});(?=\r?$)", re.MULTILINE)


def settings_for(setup: Setup, path: Path) -> dict[str, Any]:
    launcher = setup.launcher
    return {
        "hook": [*launcher.hook("pi"), str(path)],
        "command": list(launcher.command()),
        "files": [launcher.python, launcher.client],
        "gone": gone_message(path),
        "timeoutMs": HOST_TIMEOUT * 1000,
    }


def render(settings: dict[str, Any]) -> bytes:
    source = Path(__file__).with_name("guard.js").read_text(encoding="utf-8")
    return _SETTINGS_LINE.sub(lambda _: f"const GUARD = {json.dumps(settings)};", source).encode()


def settings_in(content: bytes) -> dict[str, Any]:
    """What an installed extension was rendered with; empty if that is damaged."""
    found = _SETTINGS_LINE.search(content.decode(errors="replace"))
    try:
        return dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}


def install(setup: Setup) -> list[FileEdit]:
    path = extension_in(agent_folder(setup.caller))
    present = read_bytes(path)
    if present and not is_ours(present):
        raise ConfigError(f"{path} is another extension. Rename it, then run setup again.")
    return [FileEdit(path, render(settings_for(setup, path)))]


def remove(setup: Setup) -> list[FileEdit]:
    path = extension_in(agent_folder(setup.caller))
    return [FileEdit(path, None)] if is_ours(read_bytes(path) or b"") else []
