"""Installing guard's hook file.

It is strict JSON with PascalCase events and no matcher, the one form that both harnesses read
alike. Local runs a call when its hook fails, and Copilot drops what a hook writes to stderr, so the
command turns every failure into a refusal on stdout.
"""

import json
import os
import shlex
from pathlib import Path

from guard_gateway.adapters.vscode.places import hook_files
from guard_gateway.adapters.vscode.protocol import AFTER, BEFORE, FAILED, permission, withholding
from guard_gateway.config.errors import ConfigError
from guard_gateway.contract import FileEdit, Setup
from guard_gateway.hostfiles.jsonc import read_bytes
from guard_gateway.launcher import Launcher, gone_message, is_ours
from guard_gateway.limits import HOST_TIMEOUT

_FAILED = (
    "guard could not answer, so this was blocked. Run `guard doctor`. If that does not start, "
    "install guard again and run `guard setup`, or delete guard's hook: {}"
)


def render(launcher: Launcher, path: Path, *, windows: bool = os.name == "nt") -> bytes:
    hooks = {}
    for event in (BEFORE, AFTER, FAILED):
        gone, failed = (
            _refusal(event, reason) for reason in (gone_message(path), _FAILED.format(path))
        )
        line = (_powershell if windows else _posix)(launcher, gone, failed)
        keys = ("command", "powershell") if windows else ("command",)
        hooks[event] = [{"type": "command", **dict.fromkeys(keys, line), "timeout": HOST_TIMEOUT}]
    return json.dumps({"version": 1, "hooks": hooks}, indent=2).encode() + b"\n"


def _refusal(event: str, reason: str) -> str:
    return json.dumps(permission("deny", reason) if event == BEFORE else withholding(reason))


def _posix(launcher: Launcher, gone: str, failed: str) -> str:
    python, client, gone, failed = map(
        shlex.quote, (launcher.python, launcher.client, gone, failed)
    )
    run = shlex.join(launcher.hook("vscode"))
    return (
        f"if [ -x {python} ] && [ -r {client} ]; then {run} || printf '%s\\n' {failed}; "
        f"else printf '%s\\n' {gone}; fi"
    )


def _powershell(launcher: Launcher, gone: str, failed: str) -> str:
    def quote(word: str) -> str:
        # PowerShell ends a string at a typographic single quote too.
        return "'{}'".format(
            "".join(c * 2 if c in "'\u2018\u2019\u201a\u201b" else c for c in word)
        )

    def say(reply: str) -> str:
        # Double quotes do not survive Windows PowerShell's command line, so bars stand for them.
        barred = reply.replace("|", "\\u007c").replace('"', "|")
        return quote(barred) + ".Replace([char]124, [char]34)"

    run = " ".join(map(quote, launcher.hook("vscode")))
    python, client = (
        f"(Test-Path -LiteralPath {quote(x)})" for x in (launcher.python, launcher.client)
    )
    return (
        f"if ({python} -and {client}) {{ try {{ & {run}; $ok = $LASTEXITCODE -eq 0 }} "
        f"catch {{ $ok = $false }}; if (-not $ok) {{ {say(failed)} }} }} "
        f"else {{ {say(gone)} }}; exit 0"
    )


def install(setup: Setup) -> list[FileEdit]:
    paths = hook_files(setup.caller)
    for path in paths:
        if (present := read_bytes(path)) and not is_ours(present):
            raise ConfigError(f"{path} holds other hooks. Rename it, then run setup again.")
    return [FileEdit(path, render(setup.launcher, path)) for path in paths]


def remove(setup: Setup) -> list[FileEdit]:
    paths = hook_files(setup.caller)
    return [FileEdit(path, None) for path in paths if is_ours(read_bytes(path) or b"")]
