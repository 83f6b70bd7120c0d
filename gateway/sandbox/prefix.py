"""For the parts of guard that start a program of their own in the sandbox."""

from collections.abc import Iterable

from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Access
from guard_gateway.hosts.launcher import Launcher


def sandbox_prefix(folders: Folders, access: Access, named: Iterable[str]) -> tuple[str, ...]:
    """The words to put before a command. `named` are variables that it gets, secret or not."""
    stricter = ("--access", access) if access == "read-only" else ()
    variables = (f"--env={name}" for name in named)
    return Launcher.current(folders).command("sandbox", *stricter, *variables, "--")
