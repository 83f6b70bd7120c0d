"""Makes `git add -A` and `git clean` pass over placeholders and hidden files."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from guard_gateway.sandbox.checkout import checkout_at
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import Repository, find_repository

_START, _END = b"\n# While `guard sandbox` runs:\n", b"# End of guard's lines.\n"


def exclude_file(repository: Repository | None) -> Path | None:
    """The repository's own, unless it is missing, or a link that could lead anywhere."""
    if repository is None:
        return None
    file = Path(os.path.realpath(repository.common_dir), "info", "exclude")
    return file if file.is_file() and file.resolve() == file else None


def exclude_lines(repository: Repository, paths: Collection[str]) -> bytes:
    """A block for the end of the exclude file. It names those of `paths` that are in a checkout."""
    patterns = {
        re.sub(r"[\\*?\[ ]", r"\\\g<0>", path[len(root) :])
        for root in repository.worktrees()
        for path in paths
        if is_within(path, root) and "\n" not in path
    }
    lines = b"".join(os.fsencode(each) + b"\n" for each in sorted(patterns))
    return _START + lines + _END if lines else b""


def set_excluded(near: Iterable[str], paths: Collection[str]) -> None:
    """In each repository that holds one of `near`, make guard's block name just `paths`."""
    roots = {found.root for path in near if (found := find_repository(path))}
    for repository in filter(None, map(checkout_at, roots)):
        if file := exclude_file(repository):
            # In place, since replacing the file would lift the mounts on it.
            with suppress(OSError), file.open("r+b") as stream:
                before, start, rest = stream.read().partition(_START)
                _, end, after = rest.partition(_END)
                if end or not start:
                    stream.seek(len(before))
                    stream.write(after + exclude_lines(repository, paths))
                    stream.truncate()
