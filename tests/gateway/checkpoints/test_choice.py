"""`guard undo` with no id takes the call that a person means."""

import sqlite3
from contextlib import closing
from pathlib import Path

from support.undoing import guard, undo


def test_a_call_that_ran_an_undo_is_passed_over(agent):
    first, _ = agent.run("rm lib/clean.py"), agent.run("rm drafts/idea.md")
    agent.run(undo)
    assert undo()["calls"] == [first.id]
    assert Path("drafts/idea.md").exists()


def test_a_call_whose_database_was_open_is_taken_again(agent):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE t AS SELECT 1")
        agent.run("echo wanted > earlier.txt")
        ran = agent.run(lambda: (db.execute("DELETE FROM t"), Path("README.md").unlink()))
        assert [each["path"] for each in undo()["left"]] == ["app.db"]
    assert undo()["calls"] == [ran.id]
    assert Path("earlier.txt").exists()
    with closing(sqlite3.connect("app.db")) as db:
        assert db.execute("SELECT * FROM t").fetchall() == [(1,)]


def test_a_call_with_nothing_left_to_undo_points_to_earlier_ones(agent):
    agent.run("echo agent > README.md")
    Path("README.md").write_text("mine")
    assert "guard undo --list" in guard("undo", "--yes").out
