"""guard's hooks in Qwen Code's settings, and what keeps them from running."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard_gateway.adapters.qwen import places, protocol
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    Installer,
    Launcher,
    Problem,
    Setup,
    SharedFile,
    jsonc,
)

# The host goes on when a hook crashes, so each line prints one of these if guard does.
_REFUSALS: dict[str, Callable[[str], Any]] = {
    "PreToolUse": protocol.permission("deny"),
    "PostToolUse": protocol.withhold,
    **dict.fromkeys(("PostToolUseFailure", "UserPromptSubmit"), lambda why: {}),
    "SessionStart": lambda why: {"systemMessage": why},
}


def installs(setup: Setup) -> list[Installer]:
    path = places.settings_files(setup.caller)[0]

    def group(line: str) -> dict[str, Any]:
        hook = {"type": "command", "name": "guard", "timeout": HOST_TIMEOUT, "command": line}
        return {"hooks": [hook if line.startswith("if [") else {**hook, "shell": "powershell"}]}

    def groups(launcher: Launcher) -> dict[str, Any]:
        return {
            event: group(launcher.failsafe_hook(places.HOST, path, refusal))
            for event, refusal in _REFUSALS.items()
        }

    return [SharedFile(path, groups)]


def checks(setup: Setup) -> Iterator[Problem]:
    caller = setup.caller
    system = caller.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH")
    files = (
        *places.settings_files(caller),
        Path(system or f"{places.SYSTEM_FOLDER}/settings.json"),
    )
    for file in dict.fromkeys(files):
        settings = jsonc.Document.read(file)
        for key in ("disableAllHooks", "tools.executionSandbox"):
            if settings.get(key.split(".")):
                yield Problem(f"{file} switches guard off.", f"Remove its `{key}`.")
    texts = {
        "The environment": "\n".join(f"{x}={caller.env.get(x)}" for x in places.MODE_VARIABLES)
    }
    folders = (Path(caller.cwd), *Path(caller.cwd).parents, Path(caller.home))
    for file in (*files, *(each / name for each in folders for name in (".qwen/.env", ".env"))):
        with suppress(OSError):
            texts[str(file)] = file.read_text("utf-8", "replace") if file.is_file() else ""
    for where, text in texts.items():
        if found := re.search(rf"(?m)^[^#\n]*?({places.MODE_IS_SET})", text):
            name = re.split(r"\W", found[1])[0]
            yield Problem(f"{where} sets {name}, so Qwen Code runs no hooks.", "Unset it.")
