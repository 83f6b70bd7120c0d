"""What the server does for one call, payload in to reply out, with recording on."""

import sys
import time
from contextlib import closing

from benchmarks.figures import Figure, percentile
from benchmarks.workload import caller, fresh_world, payload
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline


def measure(commands):
    spawned = []
    sys.addaudithook(lambda event, _: event == "subprocess.Popen" and spawned.append(event))
    with fresh_world() as world, closing(Pipeline(world.folders)) as pipeline:
        plain, with_git = [], []
        # Tables and patterns load on first use. Half of the commands warm up for the other half,
        # so no command that is timed has been seen before.
        for number, command in enumerate(commands[::2] + commands[1::2]):
            sent, before = payload(world, command), len(spawned)
            start = time.perf_counter()
            respond(pipeline, "claude", sent, caller(world))
            spent = (time.perf_counter() - start) * 1000
            if number >= len(commands) // 2:
                (with_git if len(spawned) > before else plain).append(spent)
        before = len(spawned)
        respond(pipeline, "claude", payload(world, "git reset --hard"), caller(world))
        assert len(spawned) > before, "runs of git are not being noticed"
    yield Figure("decision with no git call, median", percentile(plain, 0.5), "ms", at_most=1)
    yield Figure("the same, 99th percentile", percentile(plain, 0.99), "ms", at_most=10)
    yield Figure("decisions that ran git", 100 * len(with_git) / (len(plain) + len(with_git)), "%")
    if with_git:
        yield Figure("their median", percentile(with_git, 0.5), "ms")
