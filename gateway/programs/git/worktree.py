"""What git could bring back. The only place where guard runs git."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from guard_gateway.policy.places import is_regenerable
from guard_gateway.programs.git.index import is_indexed
from guard_gateway.repository import Repository, find_repository

_TIMEOUT = 5
_FOLDERS_OF_GIT = ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_NO_PROGRAMS = (
    ("core.fsmonitor", "false"),
    ("core.hooksPath", os.devnull),
    ("core.untrackedCache", "false"),
    ("status.submoduleSummary", "false"),
    ("protocol.allow", "never"),
)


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
    return repository is not None and is_indexed(repository, os.path.relpath(path, repository.root))


def holds_unrestorable_work(path: str) -> bool:
    """Whether deleting the resolved `path` would lose something. In doubt, it would.

    Ignored files count, unless they are known to be build output or caches.
    """
    if not os.path.lexists(path) or os.path.islink(path) or _is_empty_folder(path):
        return False
    repository = find_repository(path)
    if repository is None or os.path.isdir(os.path.join(path, ".git")):
        return True
    relative = os.path.relpath(path, repository.root)
    if not is_indexed(repository, relative):
        return not is_regenerable(relative)
    entries = unsaved_work(repository, [path])
    return entries is None or any(is_loss(entry, repository) for entry in entries)


def is_loss(entry: Unsaved, repository: Repository) -> bool:
    """Whether deleting or resetting `entry` loses anything that cannot be made again."""
    if entry.is_untracked or entry.is_ignored:
        return not is_regenerable(os.path.relpath(entry.path, repository.root))
    return entry.is_edit


def unsaved_work(repository: Repository, paths: Sequence[str] = ()) -> list[Unsaved] | None:
    """What differs from HEAD under `paths`, or anywhere. None if git cannot tell."""
    settings = _without_filters(repository)
    if settings is None:
        return None
    # Looking inside a submodule would run git under that submodule's own configuration.
    options = ("-z", "--no-renames", "--ignored=matching", "-unormal", "--ignore-submodules=dirty")
    listing = _git(repository, settings, "status", "--porcelain", *options, "--", *paths)
    if listing is None:
        return None
    return [
        Unsaved(line[:2], os.path.normpath(os.path.join(repository.root, line[3:])))
        for line in listing.split("\0")
        if line
    ]


def saved_versions(repository: Repository, paths: Sequence[str]) -> list[tuple[str, str]] | None:
    """git's names for what HEAD and the index hold of each file. None if either lacks one."""
    relative = [os.path.relpath(path, repository.root) for path in paths]
    asked = [f"{place}:{name}" for name in relative for place in ("HEAD", ":0")]
    names = (_git(repository, (), "rev-parse", *asked) or "").split()
    return list(zip(names[::2], names[1::2], strict=True)) if len(names) == len(asked) else None


def _without_filters(repository: Repository) -> list[tuple[str, str]] | None:
    """Settings that blank every filter. `git status` runs them on files that look changed."""
    # git lists the names itself, so that no trick of syntax can hide one.
    names = _git(repository, (), "config", "--list", "--name-only", "-z")
    if names is None:
        return None
    return [
        (name, "false" if name.endswith(".required") else "")
        for name in names.split("\0")
        if name.startswith("filter.")
    ]


def _git(repository: Repository, settings: Sequence[tuple[str, str]], *words: str) -> str | None:
    import shutil
    import subprocess

    searched = (*_FOLDERS_OF_GIT, *filter(os.path.isabs, os.get_exec_path()))
    program = shutil.which("git", path=os.pathsep.join(searched))
    if program is None or program.startswith(repository.root + os.sep):
        return None
    pairs = (*_NO_PROGRAMS, *settings)
    env = {name: os.environ[name] for name in ("HOME", "SYSTEMROOT") if name in os.environ}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
    # Unlike `-c`, these take a key with `=` in it.
    env["GIT_CONFIG_COUNT"] = str(len(pairs))
    for number, (key, value) in enumerate(pairs):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    # git before 2.31 ignores those variables.
    flags = [word for key, value in pairs if "=" not in key for word in ("-c", f"{key}={value}")]
    place = (f"--git-dir={repository.git_dir}", f"--work-tree={repository.root}")
    try:
        done = subprocess.run(
            [program, *place, *flags, *words],
            cwd=repository.root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def _is_empty_folder(path: str) -> bool:
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is None
    except OSError:
        return False
