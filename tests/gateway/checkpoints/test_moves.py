"""What was only moved, sorted or set aside is not lost, and goes back whole."""

import os
from pathlib import Path

import pytest

from support.undoing import files_of, guard, undo
from support.world import lay_out


@pytest.fixture
def _media(world):
    world.configure("[checkpoints]\nmax_file_mb = 1\n")
    lay_out(world.project, {"web/a.txt": "a", "web/node_modules/x/index.js": "x"})
    Path("web/film.mp4").write_bytes(os.urandom(1_100_000))


@pytest.mark.usefixtures("_media")
def test_a_moved_folder_goes_back_with_what_no_checkpoint_holds(world, any_agent):
    before = files_of(world.project, skipped=[".git"])
    any_agent.run("mv web site")
    after, done = files_of(world.project, skipped=[".git"]), undo()
    assert (done["left"], files_of(world.project, skipped=[".git"])) == ([], before)
    undo(done["undo"])
    assert files_of(world.project, skipped=[".git"]) == after


@pytest.mark.usefixtures("_media")
@pytest.mark.parametrize("later", ["web/film.mp4", "film.mp4"])
def test_a_large_file_is_not_moved_back_over_or_with_later_work(world, agent, later):
    agent.run("mv web/film.mp4 .")
    with open(later, "a") as file:
        file.write("mine")
    now = files_of(world.project)
    assert guard("undo", "--yes").code == 1
    assert files_of(world.project) == now


@pytest.mark.parametrize(
    "line", ["sort -o names.txt names.txt", "git stash -qu; echo x >> README.md; git stash -q"]
)
def test_sorting_and_several_stashes_are_no_loss(agent, line):
    Path("names.txt").write_text("zed\nyan\nxi\nwu\nvic\n")
    assert not agent.run(line).screened.notice
