"""After an undo, bytes, modes, refs, index and stashes are as before the call."""

import os
import random
import shutil
from dataclasses import replace

import pytest

from support.undoing import Worker, enrich, files_of, git_state, shell, undo

DESTRUCTIVE = [
    "git reset -q --hard",
    "git clean -qffdx",
    "git checkout -q -- . && git clean -qfd",
    "rm -rf .git",
    "find . -mindepth 1 -delete",
    "cd .. && rm -rf project",
    "git branch -qD unmerged; git stash clear; git reflog expire --expire=now --all; "
    "git gc -q --prune=now",
    'for f in *.txt *.md lib/*.py; do mv -- "$f" one; done',
    "rm app.db .env link; mkdir app.db; ln -s /nowhere .env; rm -r lib; echo > lib",
    "chmod -R a+rwx docs empty .env; : > run.sh; rm -rf nested unborn",
    "rm -rf .git; git init -q --template=; git add README.md; git commit -qm Anew",
    "git stash -qu; git switch -q unmerged; git commit -q --amend -m Other",
]


def picture(world):
    return files_of(world.project), git_state(world), git_state(world, "nested")


@pytest.mark.parametrize("line", DESTRUCTIVE)
def test_a_destructive_command_is_undone_exactly(world, any_agent, line):
    enrich(world)
    any_agent.run("true")
    before = picture(world)
    ran = any_agent.run(line)
    done = undo(ran.id)
    assert done["steps"]
    assert {each["path"] for each in done["left"]} <= {"node_modules"}
    assert picture(world) == before
    assert (world.project / "unborn/.git/HEAD").is_file()


def test_a_checkpoint_changes_nothing_in_the_project(world, any_agent):
    enrich(world)
    before, index = files_of(world.project, ()), os.stat(".git/index")
    any_agent.run("true")
    assert files_of(world.project, ()) == before
    assert os.stat(".git/index") == index


def test_an_undo_can_be_undone_and_that_undone_too(world, agent):
    enrich(world)
    before = picture(world)
    agent.run("git reset -q --hard; git clean -qfd; echo new > made.txt; git stash drop -q")
    after = files_of(world.project), git_state(world)
    redo = undo(undo()["undo"])
    assert (files_of(world.project), git_state(world)) == after
    undo(redo["undo"])
    assert picture(world) == before


def test_git_brings_back_what_was_lost_when_its_files_have_moved_on(world, agent):
    enrich(world)
    tip, stash = shell(world, "git rev-parse unmerged stash").split()
    staged = shell(world, "git rev-parse :docs/guide.md")
    ran = agent.run("git branch -qD unmerged; git stash clear; git reset -q; git tag made")
    shell(
        world,
        """echo later > later.txt; git add later.txt; git commit -qm Later
        echo more >> later.txt; git stash push -q -m newer later.txt; git add run.sh
        git reflog expire --expire-unreachable=now HEAD; git gc -q --prune=now""",
    )
    head = shell(world, "git rev-parse HEAD")
    assert undo(ran.id)["left"] == []
    git_state(world)
    assert shell(world, "git rev-parse unmerged stash HEAD") == f"{tip}\n{stash}\n{head}"
    assert shell(world, "git stash list --format=%gs") == "On topic: kept\nOn topic: newer\n"
    assert shell(world, "git diff --cached --name-only; git tag") == "docs/guide.md\nrun.sh\n"
    assert shell(world, "git rev-parse :docs/guide.md") == staged


def test_a_commit_is_undone_after_its_refs_were_packed(world, agent):
    before = git_state(world)
    ran = agent.run("git commit -qam Work")
    shell(world, "git pack-refs --all; touch README.md; git status")
    undo(ran.id)
    assert git_state(world) == before


def test_a_branch_that_has_moved_on_is_left(world, agent):
    ran = agent.run("git commit -qam Work")
    shell(world, "git commit -q --allow-empty -m Mine")
    head = shell(world, "git rev-parse HEAD")
    left = [each["path"] for each in undo(ran.id)["left"]]
    assert (left, shell(world, "git rev-parse HEAD")) == ([".git/refs/heads/topic"], head)


def test_a_repository_that_the_call_made_goes_whole(world, agent):
    before = files_of(world.project, ())
    agent.run("git init -q new; cd new; echo a > a; git add a; git commit -qm A")
    shell(world, "cd new; touch a; git status")
    undo()
    assert files_of(world.project, ()) == before


def test_a_linked_worktree_gets_its_index_and_branches_back(world, pipeline, monkeypatch):
    world.git("worktree", "add", "-q", "-b", "side", "../side")
    side = replace(world, project=world.home / "side")
    monkeypatch.chdir(side.project)
    shell(side, "echo edit >> README.md; git add README.md; git branch spare")
    before = files_of(side.project), git_state(side)
    Worker(side, pipeline).run("git reset -q --hard; git branch -qD spare")
    undo()
    assert (files_of(side.project), git_state(side)) == before


def test_a_folder_without_git(world, agent):
    shutil.rmtree(".git")
    before = files_of(world.project)
    agent.run("rm -r drafts lib; echo > README.md")
    undo()
    assert files_of(world.project) == before


def change_at_random(root, chance):
    paths = [root / name for name in sorted(files_of(root))]
    folders = [root, *(p for p in paths if p.is_dir() and not p.is_symlink())]
    files = [p for p in paths if p.is_file() and not p.is_symlink()]
    new = chance.choice(folders) / chance.choice("abcde")
    step = chance.choice(["write"] * 3 + ["edit", "mode", "link", "folder", "move", "remove"] * 2)
    old = chance.choice(paths) if paths else None
    if step in ("write", "link", "folder", "move") and os.path.lexists(new):
        step, old = "remove", new
    if step == "write":
        new.write_bytes(chance.randbytes(chance.choice((0, 10, 70_000))))
    elif step == "link":
        new.symlink_to(chance.choice(("a", "../b", "gone")))
    elif step == "folder":
        (new / "inner").mkdir(parents=True)
        (new / "inner/file").write_text(str(chance.random()))
    elif step == "edit" and files:
        # Neither its size nor its time shows this one.
        file = chance.choice(files)
        status = file.stat()
        file.write_bytes(chance.randbytes(status.st_size))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif step == "mode" and files:
        chance.choice(files + folders[1:]).chmod(chance.choice((0o700, 0o755, 0o750)))
    elif step == "move" and old and not new.is_relative_to(old):
        old.rename(new)
    elif step == "remove" and old:
        shutil.rmtree(old) if old in folders else old.unlink()


@pytest.mark.parametrize("seed", range(int(os.environ.get("GUARD_TEST_SEEDS", 3))))
def test_random_changes_are_undone_call_by_call_and_as_a_session(world, any_agent, seed):
    shutil.rmtree("node_modules")
    chance, pictures, ids = random.Random(seed), [], []

    def work():
        for _ in range(chance.randint(1, 6)):
            change_at_random(world.project, chance)
        if chance.random() < 0.3:
            line = ("git add -A", "git commit -qam x --allow-empty", "git reset -q --hard")
            shell(world, chance.choice(line))

    for _ in range(8):
        pictures.append((files_of(world.project), git_state(world)))
        ids.append(any_agent.run(work).id)
    last = files_of(world.project), git_state(world)
    whole = undo("--session")
    assert (whole["left"], (files_of(world.project), git_state(world))) == ([], pictures[0])
    undo(whole["undo"])
    assert (files_of(world.project), git_state(world)) == last
    for call, expected in reversed(list(zip(ids, pictures, strict=True))):
        assert undo(call)["left"] == []
        assert (files_of(world.project), git_state(world)) == expected
