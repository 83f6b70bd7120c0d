"""The parts of a git repository that the sandbox opens, and those that it keeps shut."""

import glob
import os
from collections.abc import Iterator

from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import Repository, find_repository


def checkout_at(project: str | None) -> Repository | None:
    """The project's repository, if its git folder is in the project or points back at it.

    An earlier sandboxed command may have written `.git`, to get another folder opened.
    """
    found = find_repository(project) if project else None
    if found is None or found.root != project or not os.path.isdir(found.git_dir):
        return None
    if is_within(os.path.realpath(found.common_dir), found.root):
        return found
    if found.git_dir == found.common_dir:
        back = found.settings().get("core.worktree", "")
        is_ours = os.path.realpath(os.path.join(found.git_dir, back)) == found.root
    else:
        listed = os.path.dirname(found.git_dir) == os.path.join(found.common_dir, "worktrees")
        is_ours = listed and found.root in found._replace(root="").worktrees()
    return found if is_ours else None


def git_controls(repository: Repository, home: str) -> Iterator[str]:
    """What makes git run a program, or take its settings from elsewhere. Some may not exist."""
    for root in repository.worktrees():
        if os.path.isfile(link := os.path.join(root, ".git")):
            yield link
        if hooks := repository.settings(home).get("core.hookspath"):
            yield os.path.join(root, home + hooks[1:] if hooks.startswith("~/") else hooks)
    for folder in (repository.common_dir, *_submodules(repository.common_dir)):
        yield from (os.path.join(folder, name) for name in ("config", "config.worktree", "hooks"))
        for name in ("commondir", "config.worktree"):
            yield from glob.glob(f"{glob.escape(folder)}/worktrees/*/{name}")


def _submodules(git_dir: str) -> Iterator[str]:
    for folder, inner, files in os.walk(os.path.join(git_dir, "modules")):
        if "HEAD" in files:
            inner.clear()
            yield folder
            yield from _submodules(folder)
