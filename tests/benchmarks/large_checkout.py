"""A deletion by a glob in a checkout of 100,000 files, against `git status` there."""

import statistics
import time
from contextlib import closing

from benchmarks.figures import Figure
from benchmarks.growth import seconds
from benchmarks.workload import fresh_world, payload
from guard_gateway.pipeline.router import Pipeline

COMMAND = "rm src/*/*/f1.py"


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
    return seconds(pipeline, world, payload(world, COMMAND)) / status


def measure(commands):
    with fresh_world() as world, closing(Pipeline(world.folders)) as pipeline:
        seconds(pipeline, world, payload(world, "rm lib/*.py"))
        fill(world)
        first, *later = (against_status(pipeline, world) for _ in range(8))
    yield Figure(f"`{COMMAND}` / `git status`", statistics.median(later), "x", at_most=1.5)
    yield Figure("the same, when the index has just changed", first, "x")
