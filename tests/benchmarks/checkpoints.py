"""What checkpoints add to a call in checkouts of 20,000 and 100,000 files, and what they take."""

import json
import os
import random
import resource
import statistics
import sys
import time
from contextlib import closing
from dataclasses import replace

from benchmarks.figures import Figure
from benchmarks.memory import megabytes
from benchmarks.processes import by_shell, timed
from benchmarks.workload import caller, fresh_world, payload
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.checkpoints.store import try_lock
from guard_gateway.hosts.contract import Reply
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.server.control import ask_server
from support.waiting import eventually

SIZES = tuple(map(int, os.environ.get("GUARD_BENCH_FILES", "20000 100000").split()))
ROUNDS, PROJECTS = 60, 20


def fill(project, count):
    """Files of 2 kB, ten to a folder."""
    for number in range(count):
        folder = project / f"src/a{number // 500}/b{number // 10 % 50}"
        if number % 10 == 0:
            folder.mkdir(parents=True)
        (folder / f"f{number % 10}.py").write_text(f"value_{number} = {number * 7919}\n" * 80)


def cpu_seconds(work):
    def used():
        own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime

    start = used()
    work()
    return used() - start


def finished(store):
    """Whether the first checkpoint's own process has ended."""
    lock = try_lock(f"{store.home}/background")
    return lock is not None and os.close(lock) is None


def result_of(call):
    return json.dumps(json.loads(call) | {"hook_event_name": "PostToolUse", "tool_response": {}})


def size_of(store):
    with closing(store):
        return store.size()


def without_a_watcher(pipeline, world):
    reply = respond(pipeline, "claude", payload(world, f"./task {time.time()}"), caller(world))
    assert reply == Reply(), reply


def in_a_checkout(world, count):
    fill(world.project, count)
    time.sleep(1.1)  # git reads again every file that is as new as the index.
    world.git("add", "src")
    world.git("-c", "gc.auto=0", "commit", "-qm", "Fill")
    hook, edited = by_shell(Launcher.current(world.folders).hook("claude")), world.project / "a.py"
    bare = by_shell([sys.executable, "-I", "-S", "-c", "pass"])
    elsewhere = json.loads(payload(world, "ls")) | {"session_id": "", "cwd": str(world.home)}
    timed(world, hook, json.dumps(elsewhere).encode())
    waits, start = [timed(world, hook, payload(world, "./task"))[0]], time.monotonic()
    (store,) = every_store(world.folders)

    def calls_go_on():
        time.sleep(2)
        if finished(store):
            return True
        waits.append(timed(world, hook, payload(world, f"./task {len(waits)}"))[0])
        return False

    eventually(calls_go_on, "the first checkpoint", seconds=600)
    yield Figure(f"{count:,} files: first checkpoint", time.monotonic() - start, "s")
    yield Figure("  longest wait of a call meanwhile", max(waits) / 1000, "s", at_most=2)
    first = size_of(store)
    yield Figure("  store", first / 2**20, "MB")
    times = {"hook": [], "bare": []}
    for number in range(ROUNDS):
        edited.write_text(f"by_hand = {number}\n")
        call = payload(world, f"./task {number}")
        for name in random.Random(number).sample(sorted(times), 2):
            times[name].append(timed(world, hook if name == "hook" else bare, call)[0])
        edited.write_text(f"by_hand = {number}\nby_the_call = 1\n")
        timed(world, hook, result_of(call).encode())
    ratio = statistics.median(times["hook"]) / statistics.median(times["bare"])
    yield Figure("  hook before a changing call / bare Python", ratio, "x", at_most=1.3)
    assert len(json.loads(world.guard("undo", "--list", "--json").stdout)) >= ROUNDS
    yield Figure("  growth of the store for each call", (size_of(store) - first) / ROUNDS, "B")
    with closing(Pipeline(world.folders)) as unwatched:
        ratios = []
        for number in range(7):
            edited.write_text(f"unwatched = {number}\n")
            own = cpu_seconds(lambda: without_a_watcher(unwatched, world))
            ratios.append(own / cpu_seconds(lambda: world.git("status")))
    yield Figure("  no watcher / `git status`, CPU", statistics.median(ratios), "x", at_most=1.5)


def with_many_projects(world):
    hook, sizes = by_shell(Launcher.current(world.folders).hook("claude")), []
    for number in range(2 * PROJECTS):
        other = replace(world, project=world.home / f"p{number}")
        fill(other.project, 900)
        call = json.loads(payload(other, "./task")) | {"session_id": f"project-{number}"}
        timed(other, hook, json.dumps(call).encode())
        sizes.append(megabytes(ask_server(world.folders, "status")["pid"]))
    yield Figure(f"server with {PROJECTS} projects of 900 files", sizes[PROJECTS - 1], "MB", 150)
    yield Figure("  after twice as many / that", sizes[-1] / sizes[PROJECTS - 1], "x", at_most=1.1)


def measure_briefly(commands):
    with fresh_world() as world:
        yield from in_a_checkout(world, SIZES[0])


def measure(commands):
    for count in SIZES:
        with fresh_world() as world:
            yield from in_a_checkout(world, count)
    with fresh_world() as world:
        yield from with_many_projects(world)
