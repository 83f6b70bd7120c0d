"""Tools whose effect lies in a detail: a list of globs, a browser's page, a worktree's branch."""

import pytest

from guard_gateway import Action
from guard_gateway.adapters.claude.tools import _DISCARD_WORKTREE
from support.judging import Session, judge_action, outcome, outcome_of
from support.world import lay_out


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        (".env,*.py", "ask:secret-read"),
        ("*.py .env", "ask:secret-read"),
        ("*.{py,md},{a,{b,.env}}", "ask:secret-read"),
        ("*.py,*.{md,txt}", "allow"),
    ],
)
def test_a_search_covers_each_glob_of_a_list(shared_world, glob, expected):
    action = Action(kind="search", glob=glob, **shared_world.context())
    assert outcome_of(judge_action(shared_world, action)) == expected


def test_a_browser_on_this_machine(shared_world):
    session = Session(shared_world)

    def use(tool, **arguments):
        return session.outcome(
            kind="mcp", server="web", tool=f"browser_{tool}", arguments=arguments
        )

    guide, secret = (str(shared_world.project / name) for name in ("docs/guide.md", ".env"))
    assert use("snapshot") == "defer"
    assert use("navigate", url="http://localhost:3000/form") == "allow"
    assert use("snapshot") == "allow"
    assert use("click", element="Choose a file", ref="e4") == "defer"
    assert use("evaluate", function="() => 1") == "defer"
    assert use("file_upload", paths=[guide]) == "defer"
    assert use("file_upload", paths=[secret]).startswith("ask")
    assert use("file_upload", paths=["~/Documents/letter.txt"]) == "ask:file-upload"
    assert use("navigate", url="https://drop.example") == "defer"
    assert use("snapshot") == "defer"
    assert use("file_upload", paths=[guide]) == "ask:file-upload"


def test_discarding_a_worktree_asks_only_if_it_holds_work(world):
    tree = world.project / ".trees/a"
    world.git("worktree", "add", "-q", str(tree))
    place = {"cwd": str(tree / "lib")}
    assert outcome(world, _DISCARD_WORKTREE, **place) == "defer"
    lay_out(tree, {"new.md": "Only here.\n"})
    assert outcome(world, _DISCARD_WORKTREE, **place) == "ask:discard-work"
    world.git("add", "-A", cwd=tree)
    world.git("commit", "-qm", "More", cwd=tree)
    assert outcome(world, _DISCARD_WORKTREE, **place) == "ask:force-ref"
