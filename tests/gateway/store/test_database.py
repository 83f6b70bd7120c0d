import sqlite3
from contextlib import closing

import pytest

from guard_gateway.config.errors import StoreError
from guard_gateway.store import database, migrations
from support.calls import HARD, ROUTINE, call, recorded


def test_the_store_is_the_owners_alone(world, pipeline):
    pipeline.judge(call(world, ROUTINE))
    paths = (world.folders.state, *world.folders.state.glob("guard.db*"))
    assert [path.stat().st_mode & 0o077 for path in paths] == [0] * 4


def test_a_locked_store_asks_and_hard_rules_still_deny(world, pipeline, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    pipeline.judge(call(world, ROUTINE))
    with closing(sqlite3.connect(world.folders.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        locked = pipeline.judge(call(world, ROUTINE))
        assert (locked.verdict, pipeline.judge(call(world, HARD)).verdict) == ("ask", "deny")
        assert pipeline.judge(call(world, ROUTINE, can_ask=False)).verdict == "deny"
    assert "is locked" in locked.reason
    assert pipeline.judge(call(world, ROUTINE)).verdict == "allow"


@pytest.mark.parametrize("spared", [0, 4096])
def test_a_corrupt_store_is_set_aside(world, pipeline, spared):
    pipeline.judge(call(world, ROUTINE))
    pipeline.close()
    sound = world.folders.database.read_bytes()
    damaged = sound[:spared] + b"\xa5" * (len(sound) - spared)
    world.folders.database.write_bytes(damaged)

    decision = pipeline.judge(call(world, ROUTINE))
    assert decision.verdict == "ask"
    assert "corrupt" in decision.reason
    assert damaged in [file.read_bytes() for file in world.folders.state.glob("*.corrupt-*")]
    assert pipeline.judge(call(world, ROUTINE)).verdict == "allow"


def test_a_full_store_asks(world, pipeline):
    with pipeline.store.reading() as db:
        db.execute("PRAGMA max_page_count = 1")
    decision = pipeline.judge(call(world, "echo " + "filler " * 5000))
    assert decision.verdict == "ask"
    assert "disk is full" in decision.reason


def test_a_deleted_store_begins_again(world, pipeline):
    pipeline.judge(call(world, ROUTINE))
    for file in world.folders.state.glob("guard.db*"):
        file.unlink()
    pipeline.judge(call(world, "pwd"))
    assert "pwd" in world.guard("log").stdout


def test_a_new_migration_keeps_what_was_stored(world, pipeline, monkeypatch):
    pipeline.judge(call(world, ROUTINE))
    pipeline.close()
    later = (*migrations.MIGRATIONS, "ALTER TABLE decisions ADD COLUMN later TEXT")
    with monkeypatch.context() as upgraded:
        upgraded.setattr(migrations, "MIGRATIONS", later)
        assert [each.subject for each in recorded(pipeline)] == [ROUTINE]
        pipeline.close()
    with pytest.raises(StoreError, match="newer guard"):
        recorded(pipeline)
