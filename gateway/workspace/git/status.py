"""What git could bring back."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from guard_gateway.text.windows_paths import standard
from guard_gateway.workspace.build_output import holds_documents
from guard_gateway.workspace.git.index import Index
from guard_gateway.workspace.git.repository import Repository, find_repository
from guard_gateway.workspace.git.runner import TIMEOUT, run_git, without_filters
from guard_gateway.workspace.places import is_regenerable


class Unsaved(NamedTuple):
    """One line of `git status`: its two letters, and an absolute path."""

    code: str
    path: str

    @property
    def is_untracked(self) -> bool:
        return self.code == "??"

    @property
    def is_ignored(self) -> bool:
        return self.code == "!!"

    @property
    def is_edit(self) -> bool:
        """A change to a tracked file, other than deleting it."""
        return bool(self.code.strip(" D?!"))


def is_tracked(path: str) -> bool:
    """Whether git tracks the resolved `path`, or a file under it. Does not run git."""
    repository = find_repository(path)
    return repository is not None and Index(repository).holds(
        os.path.relpath(path, repository.root)
    )


def is_loss(entry: Unsaved, repository: Repository) -> bool:
    """Whether deleting or resetting `entry` loses anything that cannot be made again."""
    if entry.is_untracked or entry.is_ignored:
        is_output = is_regenerable(os.path.relpath(entry.path, repository.root))
        return not is_output or holds_documents(entry.path)
    return entry.is_edit


def unsaved_work(
    repository: Repository,
    paths: Sequence[str] = (),
    *,
    every_file: bool = False,
    seconds: float = TIMEOUT,
) -> list[Unsaved] | None:
    """What differs from HEAD under `paths`, or anywhere. None if git cannot tell.

    An untracked folder is one entry, unless `every_file` is asked for.
    """
    depth = "-uall" if every_file else "-unormal"
    return _status(repository, "--ignored=matching", depth, "--", *paths, seconds=seconds)


def edits_matching(repository: Repository, glob: str) -> list[Unsaved] | None:
    """The same for only the tracked files that match `glob`, in which `*` also matches `/`."""
    return _status(repository, "-uno", "--", f":(top){glob}", literal=False)


def _status(
    repository: Repository, *words: str, literal: bool = True, seconds: float = TIMEOUT
) -> list[Unsaved] | None:
    settings = without_filters(repository)
    if settings is None:
        return None
    # Looking inside a submodule would run git under that submodule's own configuration.
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
    before = () if literal else ("--no-literal-pathspecs",)
    listing = run_git(repository, settings, *before, "status", *options, *words, seconds=seconds)
    if listing is None:
        return None
    return [
        Unsaved(line[:2], standard(os.path.normpath(os.path.join(repository.root, line[3:]))))
        for line in listing.split("\0")
        if line
    ]


def saved_versions(repository: Repository, paths: Sequence[str]) -> list[tuple[str, str]] | None:
    """git's names for what HEAD and the index hold of each file. None if either lacks one."""
    relative = [standard(os.path.relpath(path, repository.root)) for path in paths]
    asked = [f"{place}:{name}" for name in relative for place in ("HEAD", ":0")]
    names = (run_git(repository, (), "rev-parse", *asked) or "").split()
    return list(zip(names[::2], names[1::2], strict=True)) if len(names) == len(asked) else None


def committed_text(repository: Repository, path: str) -> str:
    """What HEAD holds of the file, or "" if it lacks it."""
    relative = standard(os.path.relpath(path, repository.root))
    return run_git(repository, (), "cat-file", "blob", f"HEAD:{relative}") or ""


def keeps_commits(repository: Repository, branch: str, start: str) -> bool:
    """Whether `start` or another ref holds every commit of `branch`."""
    if start.startswith(("-", "^")) or ".." in start:
        return False
    others = (f"--exclude={branch}", "--branches", "--remotes", "--tags")
    words = ("rev-list", "-1", f"refs/heads/{branch}", "--not", start, *others, "--")
    return run_git(repository, (), *words) == ""


def ref_tips(repository: Repository, name: str) -> str:
    """The commits at which a branch or ref stands, here and on each remote as last seen."""
    refs = (name,) if name.startswith("refs/") else (f"refs/heads/{name}", f"refs/remotes/*/{name}")
    return run_git(repository, (), "for-each-ref", *refs) or ""
