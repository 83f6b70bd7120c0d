"""A deletion by a glob in a checkout of 100,000 files, against `git status` there."""

import itertools
import statistics
import time
from contextlib import closing

from benchmarks.checkpoints import finished
from benchmarks.figures import Figure
from benchmarks.growth import seconds
from benchmarks.workload import fresh_world, payload
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.pipeline.router import Pipeline
from support.waiting import eventually

COMMAND = "rm src/*/*/f1.py"
_NUMBERS = itertools.count()


def fill(world):
    """1,000 folders of 100 committed files, so that the glob matches 1,000."""
    for number in range(1000):
        folder = world.project / f"src/a{number // 25}/b{number % 25}"
        folder.mkdir(parents=True)
        for each in range(100):
            (folder / f"f{each}.py").write_text("x = 1\n")
    # git reads again every file that is as new as the index.
    time.sleep(1.1)
    world.git("add", "src")
    world.git("commit", "-qm", "Fill")


def against_status(pipeline, world):
    start = time.perf_counter()
    world.git("status")
    status = time.perf_counter() - start
    # Other files each time, so that no cache of paths answers.
    sent = payload(world, COMMAND.replace("f1", f"f{next(_NUMBERS) % 100}"))
    return seconds(pipeline, world, sent) / status


def after_staging(pipeline, world):
    (world.project / "staged.py").write_text(f"x = {next(_NUMBERS)}\n")
    world.git("add", "staged.py")
    return against_status(pipeline, world)


def usual(ratio, pipeline, world):
    return statistics.median(ratio(pipeline, world) for _ in range(7))


def finish_first_checkpoint(pipeline, world):
    def is_finished():
        seconds(pipeline, world, payload(world, "./task"))
        time.sleep(2)
        return all(map(finished, every_store(world.folders)))

    eventually(is_finished, "the first checkpoint", seconds=600)


def measure(commands):
    with fresh_world() as world:
        fill(world)
        world.configure("[checkpoints]\nenabled = false\n")
        with closing(Pipeline(world.folders)) as pipeline:
            ratio = usual(against_status, pipeline, world)
            yield Figure(f"judging `{COMMAND}` / `git status`", ratio, "x", at_most=1.5)
            ratio = usual(after_staging, pipeline, world)
            yield Figure("  when the index has just changed", ratio, "x", at_most=1.5)
        world.configure("")
        for watch, how in ((False, "with no watcher"), (True, "in the server")):
            with closing(Pipeline(world.folders, watch=watch)) as pipeline:
                finish_first_checkpoint(pipeline, world)
                ratio = usual(against_status, pipeline, world)
            yield Figure(f"  with its checkpoint, {how}", ratio, "x")
