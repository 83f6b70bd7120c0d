"""How an installed hook starts guard: by absolute paths, with guard's folders pinned.

A repository can set a host's environment, so nothing here depends on it.
"""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from guard_gateway.config.folders import Folders

# Every installed command holds this, so that guard can tell its own entries from the user's.
MARKER = "guard_client.py"


@dataclass(frozen=True, slots=True)
class Launcher:
    """An interpreter, the thin client, and the folders to use."""

    python: str
    client: str
    folders: Folders

    @classmethod
    def current(cls, folders: Folders) -> "Launcher":
        """The launcher of this installation."""
        return cls(sys.executable, str(Path(__file__).parent / "server" / MARKER), folders)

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
        return f"[ -x {python} ] && [ -r {client} ] && exec {run}; {say}; exit 2"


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
