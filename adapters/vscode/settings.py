"""Reading a VS Code settings file."""

from pathlib import Path
from typing import Any

from guard_gateway.plugin import jsonc


def read_settings(file: Path) -> dict[str, Any]:
    """The settings by their dotted names, however they are nested. Raises ConfigError."""
    document = jsonc.Document.read(file)
    top = document.get(["settings"]) if file.suffix == ".code-workspace" else document.value
    settings: dict[str, Any] = {}
    pending = [("", top)]
    while pending:
        prefix, group = pending.pop()
        for key, value in group.items() if isinstance(group, dict) else ():
            settings[prefix + key] = value
            pending.append((f"{prefix}{key}.", value))
    return settings
