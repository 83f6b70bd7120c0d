import os

import pytest

from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.workspace.authorship.branches import OPENS_REQUEST, opened_requests
from guard_gateway.workspace.git.repository import find_repository
from guard_gateway.workspace.git.status import is_tracked
from guard_gateway.workspace.git.survey import Survey
from support.world import lay_out


@pytest.mark.parametrize(
    "setup",
    [
        ("status",),
        ("update-index", "--index-version", "4"),
        ("update-index", "--skip-worktree", "lib/core.py"),
        ("update-index", "--split-index"),
    ],
)
def test_tracked_paths_in_every_form_of_index(world, setup):
    world.git(*setup)
    names = ("lib/core.py", "lib", ".", "core.py", "lib/core", "li", "ib", "drafts", ".env")
    assert [name for name in names if is_tracked(str(world.project / name))] == list(names[:3])


def test_what_git_cannot_restore(world):
    lay_out(world.project, {"docs/__pycache__/a.pyc": ""})
    names = ("lib", "drafts", ".env", ".git", ".", "../Documents", "docs", "dist", "absent")
    paths = {name: os.path.normpath(world.project / name) for name in names}
    assert [name for name in names if Survey().holds_work(paths[name])] == list(names[:6])


def test_weighing_runs_nothing_that_the_repository_configures(world):
    trace = world.home / "ran"
    world.git("config", "core.fsmonitor", f"touch {trace}")
    world.git("config", "filter.a=b.clean", f"touch {trace}")
    lay_out(world.project, {".gitattributes": "* filter=a=b\n"})
    os.utime(world.project / "docs/guide.md", (1, 1))
    assert not Survey().holds_work(str(world.project / "docs"))
    assert not trace.exists()
    world.git("-c", "core.fsmonitor=false", "status")
    assert trace.exists()


def test_facts_about_a_linked_worktree(world):
    tree = world.home / "second"
    world.git("worktree", "add", "-b", "other", str(tree))
    world.git("pack-refs", "--all")
    repository = find_repository(str(tree / "lib/absent.py"))
    assert (repository.root, repository.branch()) == (str(tree), "other")
    assert set(repository.worktrees()) == {str(tree), str(world.project)}
    assert repository.remotes() == {"origin": "https://forge.example/team/sample.git"}
    assert repository.has_ref("refs/heads/topic")
    assert not repository.has_ref("refs/heads/top")


def test_a_planted_link_adds_no_worktree(world):
    lay_out(world.project, {".git/worktrees/x/gitdir": f"{world.home}/Documents/.git\n"})
    assert find_repository(str(world.project)).worktrees() == (str(world.project),)


def test_a_pull_request_is_claimed_only_from_the_call_that_opened_it():
    opening = [Effect(Kind.REMOTE, detail=OPENS_REQUEST)]
    address = "https://forge.example/team/sample/pull/12"
    claimed = [fact.key for fact in opened_requests(opening, f"{address}\n")]
    assert claimed == [address, "12", "team/sample/12"]
    assert not opened_requests(opening, f"a pull request already exists:\n{address}\n")
    assert not opened_requests([Effect(Kind.QUERY)], address)
