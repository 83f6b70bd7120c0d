"""guard's entries in Cursor's hook file, and what its CLI needs in the sandbox."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guard_gateway.adapters.cursor.protocol import deny, note
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    Caller,
    Launcher,
    Problem,
    SandboxNeeds,
    Setup,
    SharedFile,
    jsonc,
)

# What each hook prints if guard fails. An event that a version does not know voids the whole file.
_REFUSALS = {
    "preToolUse": deny,
    "beforeReadFile": deny,
    "postToolUse": note,
    "postToolUseFailure": note,
    "beforeSubmitPrompt": lambda reason: {"continue": True},
}


def _hook_file(folder: str) -> Path:
    return Path(folder, ".cursor", "hooks.json")


def installs(setup: Setup) -> list[SharedFile]:
    path = _hook_file(setup.caller.home)

    def hooks(launcher: Launcher) -> dict[str, Any]:
        return {
            event: {
                "command": launcher.failsafe_hook("cursor", path, refusal),
                "timeout": HOST_TIMEOUT,
                "failClosed": refusal is deny,
            }
            for event, refusal in _REFUSALS.items()
        }

    return [SharedFile(path, hooks, {"version": 1})]


def checks(setup: Setup) -> Iterator[Problem]:
    path = _hook_file(setup.caller.home)
    if jsonc.Document.read(path).get(["version"]) is None:
        yield Problem(f"{path} has no version, so Cursor may skip it.", 'Add `"version": 1`.')
    yield Problem(
        "guard is untested in Cursor: its hook follows Cursor's documentation.",
        "Have Cursor run `ls`, and check that `guard log` lists it.",
        warning=True,
    )


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    home, own = Path(caller.home), Path(caller.home, ".cursor")
    return SandboxNeeds(
        writable=tuple(map(str, (own, home / ".config/cursor"))),
        readable=(str(home / ".local/share/cursor-agent"), "/etc/cursor"),
        variables=("CURSOR_*",),
        blanks=tuple(
            (str(_hook_file(folder)), '{"version": 1, "hooks": {}}')
            for folder in (caller.home, caller.cwd)
        ),
        models=("*.cursor.sh",),
    )
