"""The real server's resident memory over 100,000 calls."""

import itertools
import os
import subprocess

from benchmarks.figures import Figure
from benchmarks.workload import fresh_world, payload
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.server.control import ask_server
from guard_gateway.server.guard_client import relay

CALLS = 100_000


def megabytes(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def measure(commands):
    with fresh_world() as world:
        launcher = Launcher.current(world.folders)
        subprocess.run(
            launcher.hook("claude"), input=payload(world, "ls"), env=world.env, check=True
        )
        pid = ask_server(world.folders, "status")["pid"]
        fields = ("hook", launcher.python, launcher.client, "claude", world.folders.config)
        variables = (f"{name}={value}" for name, value in world.env.items())
        header = b"\0".join(map(os.fsencode, (*fields, world.project, *variables)))
        sizes = []
        for number, command in zip(range(1, CALLS + 1), itertools.cycle(commands)):
            # No two calls are alike, so that a cache without a bound would show.
            sent = payload(world, f"cat notes/{number}.txt; {command}")
            assert relay(header, sent, str(world.folders.socket))[:1] == b"+"
            if number % (CALLS // 4) == 0:
                sizes.append(megabytes(pid))
        assert ask_server(world.folders, "status") == {"pid": pid, "calls": CALLS + 1}
    yield Figure("server after 100,000 calls", sizes[-1], "MB", at_most=150)
    yield Figure("the same / after 25,000 calls", sizes[-1] / sizes[0], "x", at_most=1.1)
