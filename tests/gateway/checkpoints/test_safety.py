"""An undo loses nothing and writes nothing elsewhere, whatever happened since or goes wrong."""

import mmap
import os
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from guard_gateway import Action
from guard_gateway.checkpoints import plan as planning
from guard_gateway.checkpoints import restore
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.datatypes.events import Answer
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import queries
from support.undoing import Worker, enrich, files_of, git_state, guard, shell, undo
from support.waiting import eventually
from support.world import lay_out


def left(done):
    return {each["path"]: each["reason"] for each in done["left"]}


def rows(pipeline, event):
    return [r for r in queries.every(pipeline.store, queries.RecordFilter()) if r.event == event]


def test_later_work_survives_and_the_rest_comes_back(world, any_agent):
    any_agent.run(
        "rm -r drafts; echo agent > README.md; echo a > lib/clean.py; mkdir new; : >new/a"
    )
    lay_out(world.project, {"README.md": "mine\n", "new/mine.txt": "mine\n", "later.txt": "mine\n"})
    assert left(undo()) == {"README.md": "it has changed since"}
    kept = ("README.md", "new/mine.txt", "later.txt", "drafts/idea.md", "lib/clean.py")
    texts = ["mine\n", "mine\n", "mine\n", "Only here.\n", "OTHER = 2\n"]
    assert [Path(name).read_text() for name in kept] == texts
    assert not os.path.exists("new/a")


def test_a_session_is_undone_only_back_to_the_persons_edit(world, agent):
    agent.run("echo first > README.md; echo a > a.txt")
    Path("README.md").write_text("mine\n")
    agent.run("echo second > README.md; echo b > a.txt")
    assert left(undo("--session")) == {"README.md": "it has changed since"}
    assert (Path("README.md").read_text(), os.path.exists("a.txt")) == ("mine\n", False)


def test_a_file_tool_is_not_blamed_for_edits_made_meanwhile(world, pipeline, agent):
    action = Action.write("new/deep/a.txt", "agent\n", **agent.context())
    pipeline.judge(action)
    lay_out(world.project, {"new/deep/a.txt": "agent\n", "README.md": "mine\n"})
    agent.end(action)
    undo()
    assert (Path("README.md").read_text(), os.path.exists("new")) == ("mine\n", False)


def test_a_named_file_outside_the_project_comes_back_but_no_credential(world, agent):
    line = "rm ../Documents/letter.txt ../.aws/credentials"
    agent.run(line, shown=line)
    assert list(left(undo())) == [str(world.home / ".aws/credentials")]
    assert (world.home / "Documents/letter.txt").read_text() == "Dear reader\n"


@pytest.mark.parametrize(
    "planted",
    ["ln -s ../Documents drafts", "mkdir drafts; ln -s ../../Documents/letter.txt drafts/idea.md"],
)
def test_a_planted_link_is_not_followed(world, agent, planted):
    ran = agent.run("rm -r drafts")
    shell(world, planted)
    elsewhere = files_of(world.home / "Documents")
    assert guard("undo", "--yes", ran.id).code == 1
    assert files_of(world.home / "Documents") == elsewhere


@pytest.mark.parametrize("line", ["rm -r lib; ln -s ../Documents lib", "echo mine > lib/core.py"])
def test_what_changes_after_the_plan_was_made_is_left(world, agent, monkeypatch, line):
    agent.run("rm lib/core.py")
    elsewhere, carry_out, seen = files_of(world.home / "Documents"), restore.carry_out, []

    def late(store, plan):
        shell(world, line)
        seen.append(files_of(world.project))
        return carry_out(store, plan)

    monkeypatch.setattr("guard_gateway.checkpoints.undoing.carry_out", late)
    printed = guard("undo", "--yes", "--json")
    assert (printed.code, [each["path"] for each in printed.json["failed"]]) == (1, ["lib/core.py"])
    assert (files_of(world.project), files_of(world.home / "Documents")) == (seen[0], elsewhere)


def test_git_is_not_let_write_through_a_planted_link(world, agent):
    world.git("branch", "spare/one")
    ran = agent.run("git branch -qD spare/one")
    shell(world, "git tag later; ln -s ~/Documents .git/refs/heads/spare")
    assert guard("undo", "--yes", ran.id).code == 1
    assert os.listdir(world.home / "Documents") == ["letter.txt"]


def test_what_was_not_kept_is_named_and_never_deleted(world, agent):
    world.configure("[checkpoints]\nmax_file_mb = 1")
    Path("video.bin").write_bytes(bytes(2 << 20))
    agent.run("rm video.bin drafts/idea.md; head -c 2000000 /dev/zero | tee new.bin > README.md")
    assert sorted(left(undo())) == ["README.md", "new.bin", "video.bin"]
    assert [os.path.getsize(name) for name in ("README.md", "new.bin")] == [2_000_000] * 2
    assert os.path.exists("drafts/idea.md")


def test_a_folder_that_outgrows_the_limit_is_not_taken_for_deleted(world, any_agent):
    lay_out(world.project, {"build/old.txt": "old\n"})
    any_agent.run(lambda: lay_out(world.project, {f"build/{n}": "" for n in range(1100)}))
    assert [f["path"] for f in guard("changes", "--json").json[0]["files"]] == ["build/"]
    guard("undo", "--yes")
    assert len(os.listdir("build")) == 1101
    any_agent.run("cd build; rm [0-9]*")
    any_agent.run("rm build/old.txt")
    assert [step["path"] for step in undo()["steps"]] == ["build/old.txt"]


def test_a_database_and_its_log_come_back_together_once_it_is_closed(world, agent):
    with closing(sqlite3.connect("../app.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'kept' AS a")
        shell(world, "cp ../app.db* .")
    script = "import sqlite3,sys;db=sqlite3.connect('app.db');db.execute('SELECT * FROM t');print()"
    emptying = "import sqlite3; sqlite3.connect('app.db').executescript('DELETE FROM t')"
    agent.run(f'{sys.executable} -c "{emptying}"')
    with subprocess.Popen(
        [sys.executable, "-uc", script + ";input()"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        assert guard("undo", "--yes").code == 1
        holder.communicate(b"\n")
    undo()
    assert not os.path.exists("app.db-shm")
    with closing(sqlite3.connect("app.db")) as db:
        assert db.execute("SELECT * FROM t").fetchall() == [("kept",)]


def test_a_checkpoint_leaves_the_locks_of_a_program_that_uses_the_library(world, agent):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as db:
        db.executescript("CREATE TABLE t (a); BEGIN EXCLUSIVE")
        agent.run("true")
        other = "import sqlite3; sqlite3.connect('app.db', timeout=0).execute('SELECT * FROM t')"
        assert (
            b"locked" in subprocess.run([sys.executable, "-c", other], capture_output=True).stderr
        )


def test_two_agents_each_undo_their_own(world, pipeline):
    before = files_of(world.project)

    def work(name):
        with closing(Pipeline(world.folders)) as own:
            for number in range(8):
                Worker(world, own, name).write(f"lib/{name}{number % 3}.txt", f"{number}\n")

    threads = [threading.Thread(target=work, args=(name,)) for name in ("ann", "bob")]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    undo("--session", "ann")
    assert sorted(files_of(world.project).keys() - before) == [f"lib/bob{n}.txt" for n in range(3)]
    undo("--session", "bob")
    assert (files_of(world.project), rows(pipeline, "gap")) == (before, [])


def test_the_plan_says_when_calls_overlapped(world, pipeline, agent):
    other = Worker(world, pipeline, "two")
    action, first = other.begin()
    ran = agent.run("rm drafts/idea.md")
    other.end(action)
    notes = guard("undo", ran.id, "--dry-run", "--json").json["notes"]
    assert notes[0].startswith(f"Call {first.id} ran at the same time")


def test_a_watcher_sees_what_another_process_recorded(world, pipeline, any_agent):
    any_agent.run("true")
    Worker(world, pipeline, "two").run("echo two > README.md")
    Path("README.md").write_text("mine\n")
    any_agent.run("rm README.md")
    undo()
    assert Path("README.md").read_text() == "mine\n"


def test_writes_that_raise_no_event_are_seen(world, any_agent):
    os.link("drafts/idea.md", world.home / "other-name")
    Path("app.db").write_bytes(b"old!")
    with open("app.db", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        any_agent.run("true")
        mapped[:] = b"new!"
        (world.home / "other-name").write_text("through a link\n")
        any_agent.run("rm app.db drafts/idea.md")
    undo()
    assert (Path("app.db").read_text(), Path("drafts/idea.md").read_text()) == (
        "new!",
        "through a link\n",
    )


def test_with_no_results_the_next_call_ends_the_last(world, pipeline):
    agent = Worker(world, pipeline, reports=False)
    before = files_of(world.project)
    first = agent.run("rm -r drafts")
    agent.run("echo changed > README.md")
    assert [f"guard undo {first.id}" in row.reason for row in rows(pipeline, "loss")] == [True]
    undo()
    assert undo()["calls"] == [first.id]
    assert files_of(world.project) == before


def test_with_no_results_a_much_later_edit_is_the_persons(world, pipeline, monkeypatch):
    Worker(world, pipeline, reports=False).run("rm -r drafts")
    Path("README.md").write_text("mine\n")
    monkeypatch.setattr(planning, "_LATE", -60)
    assert list(left(undo())) == ["README.md"]
    assert (Path("README.md").read_text(), os.path.exists("drafts/idea.md")) == ("mine\n", True)


KILLED = """
import os, signal, sys
from guard_gateway import Action, Gateway
from guard_gateway.checkpoints import restore, store
from guard_gateway.cli.main import main

owner, name = (restore, "_write") if sys.argv[1] == "undo" else (store.CheckpointStore, "add_piece")
real, count = getattr(owner, name), iter(range(int(sys.argv[2])))

def dying(*given):
    if next(count, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*given)

setattr(owner, name, dying)
main(["undo", "--yes"]) if owner is restore else Gateway(record=True).judge(Action.shell("./task"))
"""


def killed(world, *words):
    done = subprocess.run(
        [sys.executable, "-c", KILLED, *words], env=world.env, capture_output=True
    )
    assert done.returncode == -signal.SIGKILL, done.stderr


def test_a_checkpoint_that_is_killed_leaves_the_store_sound_and_unlocked(world, agent):
    killed(world, "checkpoint", "5")
    before = files_of(world.project)
    agent.run("rm -r lib drafts")
    lay_out(world.project, {f"more/{n}": str(n) for n in range(9)})
    killed(world, "checkpoint", "5")
    shutil.rmtree("more")
    undo()
    assert files_of(world.project) == before


@pytest.mark.parametrize("written", [3, 45])
def test_an_undo_that_is_killed_can_be_run_again(world, agent, written):
    enrich(world)
    before = files_of(world.project), git_state(world)
    agent.run("find . -mindepth 1 -delete")
    killed(world, "undo", str(written))
    undo()
    assert (files_of(world.project), git_state(world)) == before


def test_a_full_disk_is_a_gap_and_never_an_older_checkpoint(world, pipeline, agent):
    first = agent.run("rm lib/clean.py")
    Path("drafts/idea.md").write_bytes(os.urandom(300_000))
    db = pipeline._checkpoints._projects._open[str(world.project)].store.db
    db.execute("PRAGMA max_page_count = 1")
    ran = agent.run("echo agent > drafts/idea.md")
    assert [f"Call {ran.id} lacks a checkpoint" in row.reason for row in rows(pipeline, "gap")] == [
        True
    ]
    assert "has no checkpoint" in guard("undo", "--yes", ran.id).err
    undo(first.id)
    assert (Path("drafts/idea.md").read_text(), os.path.exists("lib/clean.py")) == ("agent\n", True)


def test_an_undo_that_runs_out_of_room_leaves_the_file_whole(world, agent):
    old = bytes(3 << 20)
    Path("data.bin").write_bytes(old)
    agent.run("echo short > data.bin")
    full = subprocess.run(
        [sys.executable, "-m", "guard_gateway", "undo", "--yes"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, "data.bin: File too large" in full.stdout) == (1, True)
    assert (Path("data.bin").read_text(), os.path.exists(".guard-undo.tmp")) == ("short\n", False)
    undo()
    assert Path("data.bin").read_bytes() == old


def test_a_damaged_copy_is_not_written(world, agent):
    agent.run("echo agent > README.md")
    with closing(every_store(world.folders)[0]) as store:
        name = store.state(str(world.project / "README.md"), 1).content
        store.db.execute("UPDATE pieces SET data = x'00' WHERE hash = ?", (name,))
    printed = guard("undo", "--yes")
    assert (printed.code, "damaged" in printed.out + printed.err) == (1, True)
    assert Path("README.md").read_text() == "agent\n"


def test_the_store_is_the_owners_alone_and_has_a_format(world, pipeline, agent):
    agent.run("true")
    (home,) = world.folders.checkpoints.iterdir()
    modes = {stat.S_IMODE(p.stat().st_mode) for p in (home.parent, home, *home.iterdir())}
    assert modes == {0o700, 0o600}
    pipeline.close()
    with closing(sqlite3.connect(home / "store.db")) as db:
        db.execute("PRAGMA user_version = 2")
    agent.run("true")
    assert "newer guard" in rows(pipeline, "gap")[0].reason


@pytest.mark.parametrize("config", ["[checkpoints]\nenabled = false", '[log]\ncontent = "none"'])
def test_switched_off_it_stores_nothing(world, agent, config):
    world.configure(config)
    agent.run("rm drafts/idea.md")
    assert not world.folders.checkpoints.exists()
    assert "Checkpoints are off" in guard("undo").err


def test_a_project_cannot_switch_them_off(world, agent):
    lay_out(world.project, {".guard.toml": "[checkpoints]\nenabled = false\n"})
    agent.run("rm drafts/idea.md")
    assert [step["path"] for step in undo()["steps"]] == ["drafts/idea.md"]


def test_the_store_grows_with_what_changed_and_keeps_to_its_budget(world, agent):
    world.configure("[checkpoints]\nmax_store_mb = 4")
    Path("data.bin").write_bytes(os.urandom(1 << 20))
    agent.run("true")

    def size():
        with closing(every_store(world.folders)[0]) as store:
            return store.size()

    first = size()
    agent.run("printf x | dd of=data.bin bs=1 seek=500000 conv=notrunc 2>&1")
    assert size() - first < 100_000
    ids = []
    for _ in range(10):
        last = Path("data.bin").read_bytes()
        ids.append(agent.run(lambda: Path("data.bin").write_bytes(os.urandom(700_000))).id)
        assert size() <= 4 << 20
    assert "has no checkpoint" in guard("undo", ids[0]).err
    undo()
    assert Path("data.bin").read_bytes() == last


def test_old_calls_expire_but_never_the_newest(world, agent, monkeypatch):
    old, newest = agent.run("rm lib/clean.py"), agent.run("rm drafts/idea.md")
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    agent.run("true")
    assert [each["id"] for each in guard("undo", "--list", "--json").json] == [newest.id]
    assert "has no checkpoint" in guard("undo", old.id).err


def test_a_first_checkpoint_that_takes_too_long_is_a_gap_and_goes_on_alone(
    world, pipeline, agent, monkeypatch
):
    lay_out(world.project, {f"many/{n}": str(n) for n in range(1100)})
    monkeypatch.setattr("guard_gateway.checkpoints.taking._MOST_NEW_IN_A_CALL", 1050)
    ran = agent.run("rm drafts/idea.md", shown="./task; rm drafts/idea.md")
    assert "The first checkpoint was not finished" in rows(pipeline, "gap")[0].reason
    assert [step["path"] for step in undo(ran.id)["steps"]] == ["drafts/idea.md"]

    def is_finished():
        with closing(every_store(world.folders)[0]) as store, store.locked(time.monotonic() + 60):
            return store.fact("whole") and not store.gaps("waiting-0", "waiting-1", "waiting-2")

    eventually(is_finished)
    agent.run("rm many/7")
    undo()
    assert Path("many/7").read_text() == "7"


def test_a_call_that_was_declined_is_not_blamed_for_the_persons_edits(world, pipeline, agent):
    real = agent.run("rm lib/clean.py")
    pipeline.handle(Answer(agent.begin("git reset --hard")[1].id, approved=False))
    Path("README.md").write_text("mine\n")
    assert (undo()["calls"], Path("README.md").read_text()) == ([real.id], "mine\n")


def test_an_undo_drops_no_call_to_make_room(world, agent):
    world.configure("[checkpoints]\nmax_store_mb = 2")
    Path("old.bin").write_bytes(kept := os.urandom(1_000_000))
    first = agent.run("rm old.bin")
    agent.run("rm README.md")
    Path("mine.bin").write_bytes(os.urandom(1_500_000))
    undo(first.id)
    assert Path("old.bin").read_bytes() == kept


def test_a_call_in_another_checkout_is_kept_with_it(world, pipeline, agent, monkeypatch):
    agent.run("git worktree add -q -b side ../side; echo only here > ../side/notes.txt")
    side = replace(world, project=world.home / "side")
    assert "`notes.txt` (deleted)" in Worker(side, pipeline).run("rm notes.txt").screened.loss
    monkeypatch.chdir(side.project)
    undo()
    assert Path("notes.txt").read_text() == "only here\n"


def test_a_session_whose_calls_ran_side_by_side_is_undone_whole(world, agent):
    action, _ = agent.begin()
    Path("README.md").write_text("first\n")
    agent.run("echo second > README.md")
    Path("README.md").write_text("third\n")
    agent.end(action)
    assert (left(undo("--session")), Path("README.md").read_text()) == ({}, "# sample\n")


@pytest.mark.parametrize("place", ["project/.guard", "."])
def test_guards_own_folder_is_left_out_wherever_it_lies(world, monkeypatch, place):
    world = replace(world, guard_home=world.home / place)
    monkeypatch.setenv("GUARD_HOME", str(world.guard_home))
    with closing(Pipeline(world.folders)) as pipeline:
        Worker(world, pipeline).run("rm drafts/idea.md")
    assert [step["path"] for step in undo()["steps"]] == ["drafts/idea.md"]
