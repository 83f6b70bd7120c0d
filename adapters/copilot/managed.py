"""guard's hooks in Copilot CLI's `policy.d`, which no user's setting switches off."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from guard_gateway.adapters.vscode.health import hooks
from guard_gateway.plugin import Installer, Launcher, OwnFile

_FOLDER = r"C:\ProgramData\GitHub\Copilot" if os.name == "nt" else "/etc/github-copilot"


def files() -> list[Installer]:
    path = Path(_FOLDER, "policy.d", "guard.json")
    return [OwnFile(path, partial(_hooks, path=path), {"version": 1})]


def _hooks(launcher: Launcher, path: Path) -> dict[str, Any]:
    """A policy hook must name its shell. With only `command`, the CLI blocks every prompt."""
    shell = "powershell" if os.name == "nt" else "bash"
    return {event: {**x, shell: x["command"]} for event, x in hooks(launcher, path).items()}
