"""A folder is not read again while its stamp is the same, and yet no change in it is missed."""

import os
from pathlib import Path

from guard_gateway.checkpoints import walk
from support.undoing import files_of, undo


def test_changes_are_seen_in_folders_whose_names_are_kept(world, agent, monkeypatch):
    monkeypatch.setattr(walk, "is_local", lambda _: True)
    Path("lib", os.fsdecode(b"caf\xe9")).write_text("not UTF-8")
    Path("empty").mkdir()
    with monkeypatch.context() as settled:
        settled.setattr(walk, "is_recent", lambda _: False)
        agent.run("true")
        read, list_folder = [], walk.list_folder
        settled.setattr(walk, "list_folder", lambda d: read.append(os.fstat(d)) or list_folder(d))
        agent.run("true")
        assert not any(os.path.samestat(each, os.stat("empty")) for each in read)
    before = files_of(world.project)
    agent.run("echo more | tee -a lib/caf*; : > empty/new; mv drafts/idea.md drafts/plan.md")
    assert len(undo()["steps"]) == 4
    assert files_of(world.project) == before
