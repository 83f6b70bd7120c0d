"""A call that destroyed someone's uncommitted work is told so. Ordinary work is not."""

import re

import pytest

from guard_gateway.store import queries
from support.undoing import Worker, guard, shell
from support.world import lay_out

NOTES = "Call the supplier about the late order, and ask for a new date.\n"
CODE = "def total(items):\n    prices = [item.price for item in items]\n    return sum(prices)\n"


@pytest.fixture(autouse=True)
def _work(world):
    world.commit({"lib/sums.py": CODE})
    edited = CODE + "\ndef count(items):\n    return len(items)\n"
    lay_out(world.project, {"notes.txt": NOTES, "lib/sums.py": edited, "out/plan.docx": "A plan"})


def lost(ran):
    return dict(re.findall(r"`([^`]+)` \((\w+)\)", ran.screened.notice))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rm notes.txt .env", {"notes.txt": "deleted", ".env": "deleted"}),
        ("git checkout -q -- lib", {"lib/sums.py": "reverted", "lib/core.py": "reverted"}),
        ("git add -A; git reset -q --hard -- 2>&1", {"notes.txt": "deleted"}),
        ("echo something else entirely > notes.txt", {"notes.txt": "replaced"}),
        (": > lib/sums.py", {"lib/sums.py": "replaced"}),
        ("for f in notes.txt drafts/idea.md; do mv $f one; done", {"notes.txt": "deleted"}),
        ("rm -r out", {"out/plan.docx": "deleted"}),
        ("rm -rf .git", {".git": "deleted"}),
    ],
)
def test_a_loss_is_named_with_its_undo(agent, pipeline, line, expected):
    ran = agent.run(line)
    assert lost(ran).items() >= expected.items()
    assert (ran.screened.verdict, ran.screened.texts) == ("annotate", ("done",))
    assert f"`guard undo {ran.id}`" in ran.screened.loss
    row = queries.last(pipeline.store, queries.RecordFilter(), 1)[0]
    assert (row.event, row.verdict, row.session) == ("loss", "lost", "one")


@pytest.mark.parametrize(
    "line",
    [
        "echo more >> notes.txt; sed -i.bak s/price/cost/ lib/sums.py; rm lib/*.bak",
        "tr '\\n' ' ' < lib/sums.py > t; mv t lib/sums.py",
        "rm -r dist node_modules lib/clean.py docs; echo new words only > README.md",
        "git stash -q",
        "git stash -qa",
        "git stash -qu; git switch -q main",
        "git add -A; git commit -qm Work; git switch -q main",
        "git add lib; git commit -qm Work; git rm -q lib/sums.py",
        "mv notes.txt drafts/; git mv lib src; echo '# moved' >> src/sums.py",
        "cp notes.txt copy.txt; rm notes.txt",
    ],
)
def test_ordinary_work_raises_nothing(agent, line):
    assert agent.run(line).screened.notice == ""


def test_the_sessions_own_work_is_no_loss_but_the_users_under_it_is(world, pipeline, agent):
    agent.write("scratch.py", CODE.upper())
    agent.run("echo a new line of text >> lib/clean.py; echo more >> notes.txt; mv notes.txt n.txt")
    assert agent.run("rm scratch.py; git checkout -q lib/clean.py").screened.notice == ""
    assert lost(agent.run("rm n.txt")) == {"n.txt": "deleted"}
    agent.write("theirs.txt", "Written by the first session.\n")
    assert lost(Worker(world, pipeline, "two").run("rm theirs.txt")) == {"theirs.txt": "deleted"}


def test_a_write_over_an_untracked_file_is_a_loss(agent):
    assert lost(agent.write("notes.txt", "TODO: nothing\n")) == {"notes.txt": "replaced"}


def test_line_endings_do_not_make_a_clean_file_look_edited(world, agent):
    shell(world, "git config core.autocrlf true; rm README.md; git checkout -q README.md")
    assert agent.run("rm README.md").screened.notice == ""


def test_a_dropped_stash_is_a_loss_unless_it_was_applied(world, agent):
    shell(world, "git stash -q")
    agent.run("git stash apply -q")
    assert agent.run("git stash drop -q").screened.notice == ""
    shell(world, "git stash -q")
    assert lost(agent.run("git stash drop -q")) == {".git/refs/stash": "deleted"}


def test_shadow_mode_only_records_it(world, agent):
    world.configure('mode = "shadow"')
    assert agent.run("rm notes.txt").screened.notice == ""
    assert "`notes.txt` (deleted)" in guard("log").out
