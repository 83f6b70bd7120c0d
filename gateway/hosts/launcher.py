"""How an installed hook starts guard: by absolute paths, with guard's folders pinned.

A repository can set a host's environment, so nothing here depends on it.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.limits import HOST_TIMEOUT

# Every installed command holds this, so that guard can tell its own entries from the user's.
MARKER = "guard_client.py"

_FAILED = (
    "guard could not answer, so this was blocked. Run `guard doctor`. If that does not start, "
    "install guard again and run `guard setup`, or delete guard's hook: {}"
)


@dataclass(frozen=True, slots=True)
class Launcher:
    """An interpreter, the thin client, and the folders to use."""

    python: str
    client: str
    folders: Folders

    @classmethod
    def current(cls, folders: Folders) -> "Launcher":
        """The launcher of this installation."""
        return cls(sys.executable, str(Path(__file__).parents[1] / "server" / MARKER), folders)

    @classmethod
    def started_by(cls, command: Sequence[str]) -> "Launcher | None":
        """The launcher in an installed hook: its words, or a shell's with one of the lines here."""
        words = list(command)
        try:
            if words[0] == "powershell":
                words = [x.replace("''", "'") for x in re.findall(r"'((?:[^']|'')*)'", words[-1])]
            elif words[1] == "-c":
                lexer = shlex.shlex(words[-1], posix=True, punctuation_chars=";")
                lexer.whitespace_split, lexer.commenters = True, ""
                words = list(lexer)
            python, _, _, client, _, config, state = words[words.index("-I") - 1 :][:7]
        except (ValueError, IndexError):
            return None
        return cls(python, client, Folders(Path(config), Path(state)))

    def hook(self, host: str) -> tuple[str, ...]:
        """Reads a payload on stdin and prints the reply, like `guard hook HOST` but faster."""
        folders = self.folders
        return (self.python, "-I", "-S", self.client, host, str(folders.config), str(folders.state))

    def command(self, *words: str) -> tuple[str, ...]:
        """`guard WORDS…`, for the commands that a host offers to its user."""
        pinned = ("--folders", str(self.folders.config), str(self.folders.state))
        return (self.python, *isolation_flags(), "-m", "guard_gateway", *pinned, *words)

    def shell_hook(self, host: str, installed_in: Path) -> str:
        """`hook` as a POSIX shell line that exits 2, which blocks the call, if guard is gone."""
        say = f"printf '%s\\n' {shlex.quote(gone_message(installed_in))} >&2"
        python, client = shlex.quote(self.python), shlex.quote(self.client)
        run = shlex.join((*self.hook(host), str(installed_in)))
        return f"[ -x {python} ] && [ -s {client} ] && exec {run}; {say}; exit 2"

    def failsafe_hook(
        self,
        host: str,
        installed_in: Path,
        refusal: Callable[[str], Any],
        *,
        windows: bool = os.name == "nt",
    ) -> str:
        """`hook` as a shell line, for a host that runs the call when its hook fails.

        If guard is gone or crashes, the line prints `refusal(reason)` as JSON and exits 0.
        """
        reasons = (gone_message(installed_in), _FAILED.format(installed_in))
        gone, failed = (json.dumps(refusal(reason)) for reason in reasons)
        if windows:
            return _powershell(self, host, gone, failed)
        python, client, gone, failed = map(shlex.quote, (self.python, self.client, gone, failed))
        return (
            f"if [ -x {python} ] && [ -s {client} ]; then {shlex.join(self.hook(host))} "
            f"|| printf '%s\\n' {failed}; else printf '%s\\n' {gone}; fi"
        )

    def relay_settings(self, host: str, installed_in: Path) -> dict[str, Any]:
        """What code inside a host needs to start guard, and to say so if it is gone."""
        return {
            "hook": [*self.hook(host), str(installed_in)],
            "command": list(self.command()),
            "files": [self.python, self.client],
            "gone": gone_message(installed_in),
            "timeoutMs": HOST_TIMEOUT * 1000,
        }


def _powershell(launcher: Launcher, host: str, gone: str, failed: str) -> str:
    def quote(word: str) -> str:
        # PowerShell ends a string at a typographic single quote too.
        return "'{}'".format(
            "".join(c * 2 if c in "'\u2018\u2019\u201a\u201b" else c for c in word)
        )

    def say(reply: str) -> str:
        # Double quotes do not survive Windows PowerShell's command line, so bars stand for them.
        barred = reply.replace("|", "\\u007c").replace('"', "|")
        return quote(barred) + ".Replace([char]124, [char]34)"

    run = " ".join(map(quote, launcher.hook(host)))
    python, client = (
        f"(Test-Path -LiteralPath {quote(x)})" for x in (launcher.python, launcher.client)
    )
    return (
        f"if ({python} -and {client}) {{ try {{ & {run}; $ok = $LASTEXITCODE -eq 0 }} "
        f"catch {{ $ok = $false }}; if (-not $ok) {{ {say(failed)} }} }} "
        f"else {{ {say(gone)} }}; exit 0"
    )


def as_written_now(text: str) -> str:
    """`text` with the first release's shell lines, which guard as well, spelt as today's.

    Today's also test that the client is not empty, since Python would run that and exit with 0.
    """
    return text.replace(" ] && [ -r ", " ] && [ -s ")


def is_ours(content: bytes) -> bool:
    """Whether guard installed the file with this content."""
    return MARKER.encode() in content


def isolation_flags() -> tuple[str, ...]:
    """Keeps the cwd and the environment from choosing which code runs."""
    import site

    in_user_site = __file__.startswith(site.getusersitepackages())
    return ("-E", "-P") if in_user_site else ("-I",)


def gone_message(installed_in: Path) -> str:
    """What a host says when it finds guard's program missing."""
    return (
        "guard is set up here but its program is missing, so this call was blocked. To recover, "
        f"install guard again and run `guard setup`, or delete guard's hook: {installed_in}"
    )
