"""Where this installation of guard lives: whether it will last, and whether a shell finds it."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.hosts.contract import Caller, Problem
from guard_gateway.hosts.writing import is_own_link

# Package runners, such as uvx and `pipx run`, build their environments in caches.
_PASSING_FOLDERS = {".cache", "cache", "caches", "archive-v0", "environments-v2", ".tox", ".nox"}


def vanishing(prefix: Path, caller: Caller) -> Problem | None:
    """A warning, if the Python environment at `prefix` is of a kind that gets deleted."""
    home, prefix = Path(caller.home).resolve(), prefix.resolve()
    in_home = prefix.is_relative_to(home)
    below = prefix.relative_to(home) if in_home else prefix
    temporary = (tempfile.gettempdir(), "/tmp", "/var/tmp")
    if _PASSING_FOLDERS.intersection(part.lower() for part in below.parts):
        kind = "a cache"
    elif any(
        prefix.is_relative_to(folder) and not (in_home and home.is_relative_to(folder))
        for folder in (Path(each).resolve() for each in temporary)
    ):
        kind = "a temporary folder"
    elif prefix.parent != home and (prefix.parent / ".git").exists():
        kind = "a project's own environment"
    else:
        return None
    return Problem(
        f"guard runs from {prefix}, which is in {kind}. Without it, hosts block each call.",
        "Install guard for good, as its README shows or with pipx, and run `guard setup` again.",
        warning=True,
    )


def link_path(caller: Caller) -> Path:
    return Path(caller.home, ".local", "bin", "guard")


def program_to_link(caller: Caller, folders: Folders) -> Path | None:
    """This installation's `guard`, if no shell would find one and a link can mend that."""
    program, link = Path(sys.executable).with_name("guard"), link_path(caller)
    if sys.platform == "win32" or not program.exists():
        return None
    if is_own_link(link, folders):
        return None if link.exists() and link.samefile(program) else program
    found = os.path.lexists(link) or shutil.which("guard", path=caller.env.get("PATH", ""))
    return None if found else program


def not_on_path(caller: Caller) -> str | None:
    """What to tell a user whose shell will not find `guard`."""
    if shutil.which("guard", path=caller.env.get("PATH", "")):
        return None
    link = link_path(caller)
    folder = link.parent if link.exists() else Path(sys.executable).parent
    return f"{folder} is not on your PATH. Add it, or start guard as {folder / 'guard'}"
