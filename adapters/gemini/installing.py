"""guard's hooks in Gemini CLI's settings, and what keeps them from running."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guard_gateway.adapters.gemini import places
from guard_gateway.adapters.gemini.protocol import deny
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    Caller,
    Installer,
    Launcher,
    Problem,
    Setup,
    SharedFile,
    jsonc,
)


def installs(setup: Setup) -> list[Installer]:
    path = places.settings_files(setup.caller)[0]

    def groups(launcher: Launcher) -> dict[str, Any]:
        # The host runs the call when a hook crashes. Without guard, a prompt only gets a warning.
        stops = launcher.failsafe_hook(places.HOST, path, deny)
        warns = launcher.failsafe_hook(places.HOST, path, lambda why: {"systemMessage": why})
        lines = {
            "BeforeTool": stops,
            "AfterTool": stops,
            "BeforeAgent": warns,
            "SessionStart": warns,
        }
        hook = {"type": "command", "name": "guard", "timeout": HOST_TIMEOUT * 1000}
        return {event: {"hooks": [{**hook, "command": line}]} for event, line in lines.items()}

    return [SharedFile(path, groups)]


def checks(setup: Setup) -> Iterator[Problem]:
    caller = setup.caller
    system = caller.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    files = (
        *places.settings_files(caller),
        Path(system or f"{places.SYSTEM_FOLDER}/settings.json"),
    )
    documents = {file: jsonc.Document.read(file) for file in files}
    uses_trust = True
    for file, settings in documents.items():
        disabled = settings.get(("hooksConfig", "disabled"))
        is_listed = isinstance(disabled, list) and "guard" in disabled
        if is_listed or settings.get(("hooksConfig", "enabled")) is False:
            yield Problem(f"{file} switches guard off.", "Remove its `hooksConfig`.")
        if file in (files[0], files[2]):  # A project has no say in its own trust.
            uses_trust = settings.get(("security", "folderTrust", "enabled"), uses_trust)
    yield from _distrust(caller, uses_trust)


def _distrust(caller: Caller, uses_trust: bool) -> Iterator[Problem]:
    """In a folder that is not trusted, the host runs no hook and still offers to run commands."""
    for name, value in (
        ("GEMINI_RESTRICTED_MODE", "true"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "false"),
    ):
        if caller.env.get(name) == value:
            yield Problem(f"With {name}={value}, Gemini CLI runs no hooks.", "Unset it.")
    if not uses_trust or caller.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return
    moved = caller.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    listed = jsonc.Document.read(
        Path(moved or f"{places.folder(caller)}/trustedFolders.json")
    ).value
    here, level = Path(os.path.realpath(caller.cwd)), None
    for name in sorted(listed if isinstance(listed, dict) else (), key=len):
        root = os.path.dirname(name) if listed[name] == "TRUST_PARENT" else name
        level = listed[name] if here.is_relative_to(os.path.realpath(root)) else level
    if level == "DO_NOT_TRUST":
        what = "Gemini CLI does not trust this folder, so it runs no hooks here."
        yield Problem(what, "Trust it with `/permissions` in Gemini CLI, or work elsewhere.")
    elif level is None:
        what = "Gemini CLI runs hooks only in folders that it trusts, and will ask about this one."
        yield Problem(what, "If you answer no, guard does not see its calls here.", warning=True)
