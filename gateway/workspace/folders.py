"""Where a call happens: the places that give its paths their meaning."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from guard_gateway.text.windows_paths import WINDOWS, standard
from guard_gateway.workspace.git.repository import find_repository
from guard_gateway.workspace.spelling import real_path

_SYSTEM_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", "/var/folders")
# macOS's `$TMPDIR`, and `%TEMP%` in a remote session of Windows.
_PER_USER_SCRATCH = r"/var/folders/[^/]+/[^/]+/T$|/AppData/Local/Temp/\d+$"


@dataclass(frozen=True, slots=True)
class Scene:
    """Resolved folders. The home and the project outrank scratch space that holds them.

    Attributes:
        project: None when the session started in the home or above it.
        worktrees: The other checkouts of the project's repository.
    """

    home: str
    project: str | None
    worktrees: tuple[str, ...] = ()
    scratch: tuple[str, ...] = ()


def is_within(path: str, folder: str) -> bool:
    """Whether the normalised `path` is `folder` or lies under it."""
    if WINDOWS:
        path, folder = standard(path).lower(), standard(folder).lower()
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def expand_home(path: str, home: str) -> str:
    """`path` with a leading `~` or `~/` spelt out. `~name` stays as it is."""
    return home + path[1:] if path == "~" or path.startswith(("~/", "~" + os.sep)) else path


def find_project(cwd: str, home: str) -> str | None:
    """The checkout that holds `cwd`, else `cwd`; never the home or a folder above it."""
    folder, home = real_path(cwd), real_path(home)
    repository = find_repository(folder)
    candidates = (repository.root, folder) if repository else (folder,)
    return next((each for each in candidates if not is_within(home, each)), None)


def set_scene(project: str | None, home: str, env: Mapping[str, str]) -> Scene:
    """The scene of a session whose project is already fixed."""
    home = real_path(home)
    project = project and standard(project)
    others = tuple(tree for tree in _other_checkouts(project) if not is_within(home, tree))
    return Scene(home, project, others, _scratch(home, env.get("TMPDIR"), env.get("TEMP")))


def _other_checkouts(project: str | None) -> list[str]:
    # Most repositories have one checkout, which one look tells.
    if not project or (
        os.path.isdir(f"{project}/.git") and not os.access(f"{project}/.git/worktrees", os.F_OK)
    ):
        return []
    repository = find_repository(project)
    trees = repository.worktrees() if repository and repository.root == project else ()
    return [tree for tree in trees if tree != project]


@functools.lru_cache(32)
def _scratch(home: str, *chosen: str | None) -> tuple[str, ...]:
    folders = [real_path(folder) for folder in _SYSTEM_SCRATCH if os.path.isdir(folder)]
    for folder in map(real_path, filter(None, chosen)):
        # A repository can set the host's environment, so the folder must look the part.
        is_named = os.path.basename(folder).lower().strip(".") in ("tmp", "temp")
        if (is_named or re.search(_PER_USER_SCRATCH, folder)) and folder != home:
            folders.append(folder)
    return tuple(dict.fromkeys(folders))
