"""Draining a backlog of 100,000 rows, and the hook while the collector is down."""

import random
import statistics
import subprocess
import sys
import time
from contextlib import closing

from benchmarks.figures import Figure
from benchmarks.processes import timed
from benchmarks.workload import fresh_world, payload
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.store import outbox
from guard_gateway.store.database import Store
from guard_gateway.store.records import COLUMNS
from support.receiver import Receiver, free_port

ROWS = 100_000
ROUNDS = 150
# A small parent, since a child's peak memory starts from that of whoever forked it.
MEASURED = """
import os, sys
pid = os.posix_spawn(sys.executable, [sys.executable, "-m", "guard_gateway", "export"], os.environ)
_, status, used = os.wait4(pid, 0)
print(status, used.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)), sum(used[:2]))
"""


def hook(world, command):
    return timed(world, Launcher.current(world.folders).hook("claude"), payload(world, command))[0]


def add_copies(world, count):
    """Of the record's first row, which a real call made."""
    columns = ", ".join(name for name in COLUMNS.split(", ") if name != "id")
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
    with closing(Store(world.folders.database)) as store, store.transaction() as db:
        copies = f"SELECT {columns} FROM n, decisions WHERE id = 1"
        db.execute(f"{numbers} INSERT INTO decisions ({columns}) {copies}", (count,))


def backlog(world):
    with closing(Store(world.folders.database)) as store:
        return outbox.backlog(store)


def drain(world, count):
    """The peak memory and the CPU time of `guard export`."""
    add_copies(world, count)
    argv = [sys.executable, "-I", "-S", "-c", MEASURED]
    status, megabytes, seconds = subprocess.check_output(argv, env=world.env).split()[-3:]
    assert (int(status), backlog(world).waiting) == (0, 0)
    return float(megabytes), float(seconds)


def measure(commands):
    with fresh_world() as world, Receiver(keep=False) as collector:
        hook(world, "git reset --hard")
        world.guard("stop")
        world.configure(f'[export]\nendpoint = "{collector.url}"\ncontent = true')
        drain(world, 1)  # The first reading of a config loads pydantic, and takes more memory.
        few, (many, seconds) = drain(world, ROWS // 10)[0], drain(world, ROWS)
    yield Figure("guard export of 100,000 rows, peak memory", many, "MB")
    yield Figure("the same / that of 10,000 rows", many / few, "x", at_most=1.2)
    yield Figure("its CPU time", seconds, "s")

    with fresh_world() as off, fresh_world() as down:
        off.configure("[export]\ncontent = false")
        down.configure(f'[export]\nendpoint = "http://127.0.0.1:{free_port()}"')
        for world in (off, down):
            hook(world, "ls")
            add_copies(world, ROWS)
        while not backlog(down).problem:
            time.sleep(0.2)
        times, shuffler = {off: [], down: []}, random.Random(1)
        for command in shuffler.choices(commands, k=ROUNDS):
            for world in shuffler.sample([off, down], 2):
                times[world].append(hook(world, command))
    ratio = statistics.median(times[down]) / statistics.median(times[off])
    yield Figure("hook, collector down and 100,000 waiting / no export", ratio, "x", at_most=1.1)
