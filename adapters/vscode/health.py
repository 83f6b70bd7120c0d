"""guard's hook file, and whether VS Code runs it. Neither harness says when it skips one."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters.vscode import places
from guard_gateway.adapters.vscode.protocol import AFTER, BEFORE, FAILED, permission, withholding
from guard_gateway.adapters.vscode.settings import read_settings
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    Caller,
    Launcher,
    OwnFile,
    Problem,
    Setup,
    find_wrapping,
    tools,
)

_POLICY_FILE = Path("/etc/vscode/policy.json")
_PROMPT = "UserPromptSubmit"


class CopilotHookFile(OwnFile):
    """The one file of VS Code and Copilot CLI. Only the CLI has a use for prompts."""

    def lacks_prompts(self) -> bool:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return _PROMPT not in json.loads(self.path.read_bytes())["hooks"]
        return False

    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        """The first release wrote it without that event, and such a file guards as well."""
        entries = dict(self.hooks(launcher))
        if self.lacks_prompts():
            del entries[_PROMPT]
        return OwnFile(self.path, lambda _: entries, self.base).fault(launcher, fix)


def installs(setup: Setup) -> list[CopilotHookFile]:
    paths = places.hook_files(setup.caller)
    return [CopilotHookFile(path, partial(hooks, path=path), {"version": 1}) for path in paths]


def hooks(launcher: Launcher, path: Path, *, windows: bool = os.name == "nt") -> dict[str, Any]:
    """PascalCase events and no matcher, the one form that both harnesses read alike.

    Local runs a call when its hook fails, and Copilot drops what a hook writes to stderr, so the
    command turns every failure into a refusal on stdout.
    """
    entries, keys = {}, ("command", "powershell") if windows else ("command",)
    refusals: dict[str, Callable[[str], Any]] = {
        BEFORE: partial(permission, "deny"),
        AFTER: withholding,
        FAILED: withholding,
        _PROMPT: lambda reason: {},
    }
    for event, refusal in refusals.items():
        line = launcher.failsafe_hook("vscode", path, refusal, windows=windows)
        entries[event] = {"type": "command", **dict.fromkeys(keys, line), "timeout": HOST_TIMEOUT}
    return entries


def checks(setup: Setup) -> Iterator[Problem]:
    for check in (_local_switches, copilot_switches, _displaced_servers):
        yield from check(setup.caller)


def _settings_in(files: list[Path]) -> Iterator[tuple[Path, dict[str, Any]] | Problem]:
    for file in files:
        try:
            yield file, read_settings(file)
        except GuardError as error:
            yield Problem(f"Settings could not be checked. {error}", "Mend it.", warning=True)


def _local_switches(caller: Caller) -> Iterator[Problem]:
    files = [_POLICY_FILE, *places.user_settings(caller), *places.workspace_settings(caller)]
    ours = places.hook_files(caller)[0]
    for found in _settings_in(files):
        if isinstance(found, Problem):
            yield found
            continue
        file, settings = found
        if settings.get("ChatHooks") is False and file == _POLICY_FILE:
            yield Problem(f"{file} switches hooks off by policy.", "Ask your administrator.")
        if settings.get("chat.useHooks") is False:
            yield Problem(f"{file} switches guard off.", 'Remove `"chat.useHooks": false`.')
        locations = settings.get("chat.hookFilesLocations")
        for place, used in locations.items() if isinstance(locations, dict) else ():
            if used is False and Path(place.replace("~", caller.home, 1)) in (ours, ours.parent):
                fix = f'Remove "{place}" from `chat.hookFilesLocations`.'
                yield Problem(f"{file} switches guard off.", fix)


def copilot_switches(caller: Caller) -> Iterator[Problem]:
    own = [
        x / name
        for x in places.copilot_folders(caller)
        for name in ("settings.json", "config.json")
    ]
    folders = places.workspace_folders(caller)
    projects = [folder / name for folder in folders for name in places.COPILOT_PROJECT_SETTINGS]
    # The user's own Claude settings are the one such file that Copilot does not read.
    files = [file for file in own + projects if file.parent != Path(caller.home, ".claude")]
    for found in _settings_in(files):
        if isinstance(found, Problem):
            yield found
        elif found[1].get("disableAllHooks") is True:
            what = f"{found[0]} switches guard off in the Copilot harness."
            yield Problem(what, 'Remove `"disableAllHooks": true`.')


def _displaced_servers(caller: Caller) -> Iterator[Problem]:
    """A workspace's server replaces the user's server of the same name, wrapped or not."""
    unwrapped: dict[str, Path] = {}
    for file in places.server_files(caller):
        in_workspace = file.parent in (Path(caller.cwd), Path(caller.cwd, ".vscode"))
        for name, entry in tools.servers_in([file]).items():
            is_wrapped = isinstance(entry, dict) and find_wrapping(entry) is not None
            if in_workspace and not is_wrapped:
                unwrapped[name] = file
            elif is_wrapped and not in_workspace and name in unwrapped:
                what = f"{unwrapped[name]} replaces the wrapped server `{name}` with a bare one."
                yield Problem(what, f"Run `guard wrap {unwrapped[name]} --write`.", warning=True)
