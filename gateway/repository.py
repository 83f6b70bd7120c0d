"""Facts about a git checkout, read from its files without running git."""

import os
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Repository:
    """One checkout."""

    root: str

    def worktrees(self) -> tuple[str, ...]:
        """The roots of all checkouts of this repository."""
        return (self.root,)


def find_repository(path: str) -> Repository | None:
    """The checkout that holds the resolved `path`, which need not exist."""
    while not os.path.lexists(os.path.join(path, ".git")):
        parent = os.path.dirname(path)
        if parent == path:
            return None
        path = parent
    return Repository(path)
