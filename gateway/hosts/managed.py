"""Hooks that an administrator installs once for every user of a machine."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from guard_gateway.config.account import account_home
from guard_gateway.config.folders import Folders
from guard_gateway.config.policy_files import ownership_fault
from guard_gateway.hosts.launcher import Launcher

# The usual folders of `Folders.locate`. The client puts the account's home in place of `~`.
_FOLDERS = {
    "darwin": ("~/Library/Application Support/guard",) * 2,
    "win32": ("~/AppData/Local/guard",) * 2,
}


def managed_launcher() -> Launcher:
    """This installation, with the folders of whoever runs the hook."""
    config, state = _FOLDERS.get(sys.platform, ("~/.config/guard", "~/.local/state/guard"))
    return Launcher.current(Folders(Path(config), Path(state)))


def for_this_account(folders: Folders) -> Folders:
    """The folders that a managed hook uses when this user runs it."""
    config, state = (
        Path(account_home(), *each.parts[1:]) if each.parts[:1] == ("~",) else each
        for each in (folders.config, folders.state)
    )
    return Folders(config, state, folders.policy)


def installation_faults(launcher: Launcher) -> Iterator[str]:
    """What lets a user change this installation, or keeps one from running it."""
    for path in map(Path, (launcher.python, launcher.client)):
        if fault := ownership_fault(path):
            yield fault
        elif sys.platform != "win32":
            real = Path(os.path.realpath(path))
            modes = dict.fromkeys((*path.parents, *real.parents), 1) | {real: 0o004}
            closed = (each for each, needed in modes.items() if not each.stat().st_mode & needed)
            yield from (f"{each} is closed to other users." for each in closed)
