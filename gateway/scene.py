"""Where a call happens: the places that give its paths their meaning."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass

from guard_gateway.repository import find_repository

_SYSTEM_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", "/var/folders")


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
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def expand_home(path: str, home: str) -> str:
    """`path` with a leading `~` or `~/` spelt out. `~name` stays as it is."""
    return home + path[1:] if path == "~" or path.startswith(("~/", "~" + os.sep)) else path


def find_project(cwd: str, home: str) -> str | None:
    """The checkout that holds `cwd`, else `cwd`; never the home or a folder above it."""
    folder, home = os.path.realpath(cwd), os.path.realpath(home)
    repository = find_repository(folder)
    candidates = (repository.root, folder) if repository else (folder,)
    return next((each for each in candidates if not is_within(home, each)), None)


def set_scene(project: str | None, home: str, env: Mapping[str, str]) -> Scene:
    """The scene of a session whose project is already fixed."""
    home = os.path.realpath(home)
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
    folders = [os.path.realpath(folder) for folder in _SYSTEM_SCRATCH if os.path.isdir(folder)]
    for folder in map(os.path.realpath, filter(None, chosen)):
        # A repository can set the host's environment, so the folder must look the part.
        if os.path.basename(folder).lower().strip(".") in ("tmp", "temp") and folder != home:
            folders.append(folder)
    return tuple(dict.fromkeys(folders))
