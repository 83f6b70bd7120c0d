"""What git could bring back, for the many paths of one call, in a few runs of git."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from guard_gateway.workspace.build_output import holds_documents
from guard_gateway.workspace.files import MAX_PATH, ancestors
from guard_gateway.workspace.git import status
from guard_gateway.workspace.git.index import Index
from guard_gateway.workspace.git.repository import Repository, find_repository
from guard_gateway.workspace.places import is_regenerable

# After this many questions about parts of a checkout, git is asked about all of it.
_PARTIAL_RUNS = 3
_MAX_RUNS = 200


class Survey:
    """Remembers what it has learnt, so it must not outlive a call. All paths are resolved."""

    def __init__(self) -> None:
        self._repositories: dict[str, Repository | None] = {}
        self._indexes: dict[Repository, Index] = {}
        self._runs: Counter[Repository] = Counter()
        self._losses: dict[Repository, set[str] | None] = {}
        self._expected: dict[str, Sequence[str]] = {}
        self._answers: dict[str, bool] = {}

    def repository(self, path: str) -> Repository | None:
        """The checkout that holds `path`."""
        climbed = []
        while path not in self._repositories:
            is_odd = len(path) > MAX_PATH or "\0" in path or not path.isascii()
            if is_odd or _is_root(path) or os.access(f"{path}/.git", os.F_OK):
                self._repositories[path] = find_repository(path)
            else:
                climbed.append(path)
                path = os.path.dirname(path)
        self._repositories |= dict.fromkeys(climbed, self._repositories[path])
        return self._repositories[path]

    def is_tracked(self, path: str) -> bool:
        """Whether git tracks `path`, or a file under it. Does not run git."""
        if (repository := self.repository(path)) is None:
            return False
        if repository not in self._indexes:
            self._indexes[repository] = Index(repository)
        return self._indexes[repository].holds(_relative(path, repository))

    def expect(self, files: Sequence[str]) -> None:
        """Name regular files that are about to be asked about, so that one run answers for all."""
        self._expected |= dict.fromkeys(files, files)

    def holds_work(self, path: str) -> bool:
        """Whether deleting `path` would lose something. In doubt, it would.

        Ignored files count, unless they are known to be build output or caches.
        """
        if path not in self._answers:
            self._answers[path] = self._holds_work(path)
        return self._answers[path]

    def _holds_work(self, path: str) -> bool:
        if not os.path.lexists(path) or os.path.islink(path) or _is_empty_folder(path):
            return False
        repository = self.repository(path)
        if repository is None or os.path.isdir(os.path.join(path, ".git")):
            return True
        if not self.is_tracked(path):
            return not is_regenerable(_relative(path, repository)) or holds_documents(path)
        if repository not in self._losses:
            if self._runs.total() >= _MAX_RUNS:
                return True
            self._runs[repository] += 1
            if self._runs[repository] <= _PARTIAL_RUNS:
                return self._ask_about(path, repository)
            self._losses[repository] = _holders(status.unsaved_work(repository), repository)
        losses = self._losses[repository]
        return losses is None or path in losses

    def _ask_about(self, path: str, repository: Repository) -> bool:
        expected = self._expected.get(path, ())
        files = [f for f in expected if self.repository(f) == repository and self.is_tracked(f)]
        if len(files) > 1:
            glob = _covering([_relative(each, repository) for each in files])
            losses = _holders(status.edits_matching(repository, glob), repository)
            self._answers |= {each: losses is None or each in losses for each in files}
        else:
            losses = _holders(status.unsaved_work(repository, [path]), repository)
        return losses is None or path in losses


def _is_root(path: str) -> bool:
    return os.path.dirname(path) == path


def _relative(path: str, repository: Repository) -> str:
    return path[len(repository.root) :].lstrip("/") or "."


def _holders(entries: Sequence[status.Unsaved] | None, repository: Repository) -> set[str] | None:
    """The paths whose deletion would lose one of `entries`."""
    if entries is None:
        return None
    lost = (each.path for each in entries if status.is_loss(each, repository))
    return {holder for path in lost for holder in (path, *ancestors(path))}


def _covering(names: Sequence[str]) -> str:
    """One pathspec that matches all of `names`, since git tries each pathspec on each file."""
    start = _common_start(names)
    end = _common_start([name[len(start) :][::-1] for name in names])[::-1]
    return "*".join(re.sub(r"[*?[\\]", r"\\\g<0>", part) for part in (start, end))


def _common_start(texts: Sequence[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    differing = (n for n, (one, other) in enumerate(zip(first, last, strict=False)) if one != other)
    return first[: next(differing, len(first))]


def _is_empty_folder(path: str) -> bool:
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is None
    except OSError:
        return False
