"""guard's two ways into Claude Code: the mod, and classic hooks in `settings.json`."""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from guard_gateway import GuardError, __version__
from guard_gateway.adapters.claude import places
from guard_gateway.adapters.claude.replies import ENDS
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    FileEdit,
    Installer,
    Launcher,
    Setup,
    SharedFile,
    jsonc,
)

_MANIFEST = ".claude-plugin/plugin.json"
_LAUNCH = "hooks/launch.js"
_EXPORT = "export const launch = "
_DESCRIPTION = "Judges each tool call and result with guard."

# The mod sets this variable for the session that it serves.
_IF_MOD_LOADED = '[ "${GUARD_MOD_SESSION:-none}" = "$CLAUDE_CODE_SESSION_ID" ] && exit 0'
_ABSENT = (
    "guard's mod did not load, so a classic hook judges calls and no result is screened. "
    "Run `guard doctor`, or `guard setup claude --hooks` where mods are unavailable."
)
_OLDER = {
    "fb362d5ca2f18e6ec217a56b640c68ac57499a2ad1e48eb665287a4b675935c7": (
        "it blocks every call once the agent has deleted its current folder."
    )
}


def installs(setup: Setup) -> list[Installer]:
    settings = places.user_settings(setup.caller)
    lack = "the record does not show which calls never ran."
    hooks = SharedFile(
        settings, partial(classic_hooks, installed_in=settings), older=dict.fromkeys(ENDS, lack)
    )
    # Hooks that are there stay the way in: they were chosen because mods are unavailable.
    by_hooks = "--hooks" in setup.flags or hooks.is_installed()
    folder = places.mod_folder(places.config_folder(setup.caller))
    sample = {"entry": "mod", "approver": "person"}
    mod = Mod(folder, wanted=not by_hooks, sample=sample, older=_OLDER)
    return [replace(hooks, wanted=by_hooks), mod]


def classic_hooks(launcher: Launcher, installed_in: Path) -> dict[str, Any]:
    line = launcher.shell_hook(places.HOST, installed_in)
    later = ("PostToolUse", "PostToolUseFailure", "SessionStart")
    return {
        "PreToolUse": _group(line, blocks=True),
        **dict.fromkeys(later, _group(line)),
        # An exit with 2 here would keep the agent from ever stopping.
        **dict.fromkeys(ENDS, _group(f"({line}) >/dev/null 2>&1; exit 0")),
    }


def _group(command: str, *, blocks: bool = False) -> dict[str, Any]:
    """A hook for every tool. The host runs the call when a hook fails, unless that `blocks`."""
    hook = {"type": "command", "command": command, "timeout": HOST_TIMEOUT}
    return {"hooks": [{**hook, "onFailure": "block"} if blocks else hook]}


class Mod(Installer):
    """The mod's folder."""

    def files(self, launcher: Launcher) -> dict[Path, bytes]:
        manifest = {
            "name": "guard",
            "version": __version__,
            "description": _DESCRIPTION,
            "author": {"name": "guard"},
        }
        # A module that fails to load does so in silence, but classic hooks beside it still run.
        stand_in = f"{_IF_MOD_LOADED}; {launcher.shell_hook(places.HOST, self.path)}"
        warning = f"{_IF_MOD_LOADED}; echo {shlex.quote(json.dumps({'systemMessage': _ABSENT}))}"
        beside = {
            "PreToolUse": [_group(stand_in, blocks=True)],
            "UserPromptSubmit": [_group(warning)],
        }
        texts = {
            _LAUNCH: _EXPORT
            + json.dumps(launcher.relay_settings(places.HOST, self.path), indent=2),
            "hooks/register.js": Path(__file__)
            .with_name("register.js")
            .read_text("utf-8")
            .rstrip(),
            "hooks/hooks.json": json.dumps(
                {"modules": ["./register.js"], "hooks": beside}, indent=2
            ),
            _MANIFEST: json.dumps(manifest, indent=2),
        }
        return {self.path / name: f"{text}\n".encode() for name, text in texts.items()}

    def command(self) -> tuple[str, ...]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            text = (self.path / _LAUNCH).read_text("utf-8")
            return tuple(map(str, json.loads(text.removeprefix(_EXPORT))["hook"]))
        return ()

    def is_installed(self) -> bool:
        """Whether the folder holds guard's mod, or what is left of it."""
        manifest = jsonc.read_bytes(self.path / _MANIFEST) or b""
        return _DESCRIPTION.encode() in manifest or bool(self.command())

    def install(self, launcher: Launcher) -> list[FileEdit]:
        if not self.is_installed() and any(path.is_file() for path in self.path.rglob("*")):
            raise GuardError(
                f"{self.path} holds a skill that is not guard's. Rename it, or run "
                "`guard setup claude --hooks`."
            )
        return super().install(launcher)

    def essence(self, content: bytes) -> bytes:
        return re.sub(rb'\n  "version": "[^"]*",', b"", content)
