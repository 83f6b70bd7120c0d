"""Facts about a git checkout, read from its files without running git."""

import os
from typing import NamedTuple

from guard_gateway.text.windows_paths import standard
from guard_gateway.workspace.git.config import read_settings
from guard_gateway.workspace.git.reftable import read_refs
from guard_gateway.workspace.spelling import real_path

USUAL_DEFAULTS = frozenset({"main", "master", "trunk", "develop"})


class Repository(NamedTuple):
    """One checkout.

    Attributes:
        git_dir: Holds this checkout's HEAD and index.
        common_dir: Holds the refs and config that all its worktrees share.
    """

    root: str
    git_dir: str
    common_dir: str

    def worktrees(self) -> tuple[str, ...]:
        """The roots of all checkouts of this repository."""
        roots = [self.root]
        if os.path.basename(self.common_dir) == ".git":
            roots.append(os.path.dirname(self.common_dir))
        listed = os.path.join(self.common_dir, "worktrees")
        for name in _names_in(listed):
            link = _text(os.path.join(listed, name, "gitdir"))
            root = os.path.dirname(real_path(os.path.join(listed, name, link)))
            # Both links must agree, or one planted file would bring any folder into scope.
            if link and _linked_dir(root) == real_path(os.path.join(listed, name)):
                roots.append(root)
        return tuple(dict.fromkeys(roots))

    def branch(self) -> str | None:
        """The branch that is checked out; None if HEAD is detached."""
        head = _text(os.path.join(self.git_dir, "HEAD"))
        if head == "ref: refs/heads/.invalid":
            head = "ref: " + (read_refs(self.git_dir) or {}).get("HEAD", "")
        name = head.removeprefix("ref: refs/heads/")
        return name if name != head else None

    def default_branches(self) -> frozenset[str]:
        """What the remotes' HEADs name, and `main` and `master`; failing that, the usual names."""
        remotes = os.path.join(self.common_dir, "refs", "remotes")
        heads = {
            _text(os.path.join(remotes, name, "HEAD")).partition(f"refs/remotes/{name}/")[2]
            for name in _names_in(remotes)
        }
        for name, target in (read_refs(self.common_dir) or {}).items():
            if name.startswith("refs/remotes/") and name.endswith("/HEAD"):
                heads.add(target.removeprefix(name.removesuffix("HEAD")))
        heads.discard("")
        return frozenset({*heads, "main", "master"}) if heads else USUAL_DEFAULTS

    def has_ref(self, ref: str) -> bool:
        """Whether the full name `ref`, such as `refs/tags/v1`, exists."""
        if os.path.isfile(os.path.join(self.common_dir, ref)):
            return True
        if (refs := read_refs(self.common_dir)) is not None:
            return ref in refs
        return f" {ref}\n" in _text(os.path.join(self.common_dir, "packed-refs"), 1 << 24) + "\n"

    def branch_created(self, name: str) -> float | None:
        """When the branch's reflog began, if it has one."""
        first = _text(os.path.join(self.common_dir, "logs", "refs", "heads", name))
        fields = first.partition("\n")[0].partition("\t")[0].split()
        is_creation = len(fields) > 3 and not fields[0].strip("0") and fields[-2].isdigit()
        return float(fields[-2]) if is_creation else None

    def settings(self, home: str = "") -> dict[str, str]:
        """The repository's own configuration."""
        shared = read_settings(os.path.join(self.common_dir, "config"), home)
        own = read_settings(os.path.join(self.git_dir, "config.worktree"), home)
        return dict((*shared, *own))

    def remotes(self) -> dict[str, str]:
        """The name and URL of each remote. A URL may hold credentials."""
        return {
            key[len("remote.") : -len(".url")]: url
            for key, url in self.settings().items()
            if key.startswith("remote.") and key.endswith(".url")
        }


def find_repository(path: str) -> Repository | None:
    """The checkout that holds the resolved `path`, which need not exist."""
    # No real path is longer, and climbing a hostile one would take quadratic time.
    path = standard(path[:4096])
    while not os.path.lexists(os.path.join(path, ".git")):
        parent = os.path.dirname(path)
        if parent == path:
            return None
        path = parent
    return open_repository(path, _linked_dir(path) or os.path.join(path, ".git"))


def open_repository(root: str, git_dir: str) -> Repository:
    """The checkout at `root` whose files git keeps in `git_dir`."""
    common = _text(os.path.join(git_dir, "commondir"))
    common_dir = real_path(os.path.join(git_dir, common)) if common else git_dir
    return Repository(standard(root), standard(git_dir), standard(common_dir))


def _linked_dir(root: str) -> str | None:
    link = _text(os.path.join(root, ".git"))
    if not link.startswith("gitdir:"):
        return None
    return real_path(os.path.join(root, link.removeprefix("gitdir:").strip()))


def _text(path: str, limit: int = 4096) -> str:
    # Opening a named pipe would hang.
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(limit)).replace("\0", "").strip()
    except OSError:
        return ""


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
