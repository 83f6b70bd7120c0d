"""Which branches and worktrees belong to the agent session.

A call only sets out to create one. It counts once git's files show that it came into being after
that moment, so that `git switch -c theirs || git switch theirs` claims nothing.
"""

import os
import re
import time
from collections.abc import Iterable

from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.facts import Fact, Memory, Topic
from guard_gateway.workspace.git.repository import Repository, find_repository

# A reflog has whole seconds, and a file system's clock may lag a little.
_CLOCK_SLACK = 2

OPENS_REQUEST = "opens it"


def claim(topic: Topic, key: str) -> Fact:
    """The fact that the session sets out, now, to create a branch, worktree or pull request."""
    return Fact(topic, key, str(time.time()))


def branch_key(repository: Repository, name: str) -> str:
    return f"{repository.common_dir}\0{name}"


def first_branch(repository: Repository, memory: Memory) -> str | None:
    """The branch that the checkout was on before the session switched it."""
    remembered = memory.recall("branch", repository.root)
    return repository.branch() if remembered is None else remembered or None


def keep_first_branch(repository: Repository, memory: Memory) -> Fact:
    """The fact to remember before a switch, for `first_branch`."""
    return Fact("branch", repository.root, first_branch(repository, memory) or "")


def owns_branch(repository: Repository, name: str, memory: Memory) -> bool:
    """Whether the session made the branch, or is about to."""
    claimed = memory.recall("branch", branch_key(repository, name))
    if claimed is None:
        return False
    if not repository.has_ref(f"refs/heads/{name}"):
        return not repository.has_ref(f"refs/remotes/origin/{name}")
    created = repository.branch_created(name)
    return created is not None and created >= float(claimed) - _CLOCK_SLACK


def owns_worktree(root: str, memory: Memory) -> bool:
    """Whether the session made the worktree at `root`."""
    claimed = memory.recall("worktree", root)
    repository = find_repository(root) if claimed else None
    if not claimed or repository is None:
        return False
    try:
        linked = os.stat(os.path.join(repository.git_dir, "commondir")).st_mtime
    except OSError:
        return False
    return linked >= float(claimed) - _CLOCK_SLACK


def opened_requests(effects: Iterable[Effect], output: str) -> list[Fact]:
    """What to remember from the output of a call with these effects: the request that it opened."""
    if not any(effect.detail == OPENS_REQUEST for effect in effects) or "already exists" in output:
        return []
    addresses = re.findall(r"(?m)^ ?(https://\S{1,200}/(?:pull|merge_requests)/(\d+))\s*$", output)
    if not addresses:
        return []
    url, number = addresses[-1]
    repository = url.rsplit("/", 2)[0].removesuffix("/-")
    keys = (url, number, _request_key(number, repository))
    return [claim("pull-request", key) for key in keys]


def owns_request(name: str, repository: str, memory: Memory) -> bool:
    """Whether the session opened the pull request with this URL, or this number in `repository`."""
    key = name.lstrip("#!")
    key = _request_key(key, repository) if repository and key.isdigit() else key
    return memory.recall("pull-request", key) is not None


def _request_key(number: str, repository: str) -> str:
    return "/".join([*repository.lower().split("/")[-2:], number])
