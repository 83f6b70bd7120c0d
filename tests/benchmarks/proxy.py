"""The time that the MCP proxy adds to calls of the real filesystem server.

Run it alone with `PYTHONPATH=tests python -m benchmarks.proxy`. Calls with and without the proxy
take turns, so that both meet the same load.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from support.mcp_live import node_server
from support.mcp_wire import call, request
from support.world import World

SMALL_CALLS = 600
LARGE_CALLS = 5
LINE = "    totals[key] = totals.get(key, 0) + row.amount  # one entry for each customer\n"


class Connection:
    def __init__(self, process):
        self._process = process
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.time(request(0, "initialize", **hello))
        self.time(request(0, "tools/list"))

    def time(self, message):
        """The round trip in milliseconds."""
        data = json.dumps(message).encode() + b"\n"
        started = time.perf_counter()
        self._process.stdin.write(data)
        self._process.stdin.flush()
        line = self._process.stdout.readline()
        spent = time.perf_counter() - started
        assert not json.loads(line)["result"].get("isError"), line[:500]
        return spent * 1000


@contextlib.contextmanager
def connected(world, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=world.project, env=world.env, **pipes) as process:
        yield Connection(process)


def round_trips(connections, world, size, count):
    """The median for each connection. Each call reads another file, as an agent's would."""
    times = []
    for number in range(count):
        file = world.project / f"{size}-{number}.txt"
        file.write_text(f"# {number}\n" + LINE * (size // len(LINE)))
        read = call(number, "read_text_file", path=str(file))
        times.append([connection.time(read) for connection in connections])
        file.unlink()
    return [median(column) for column in zip(*times, strict=True)]


def measure(commands=()):
    with tempfile.TemporaryDirectory() as folder:
        world = World.at(Path(folder).resolve() / "home").build()
        server = node_server("filesystem", world.project)
        proxy = [sys.executable, "-m", "guard_gateway", "mcp", "--", *server]
        with connected(world, server) as plain, connected(world, proxy) as guarded:
            both = (plain, guarded)
            direct, proxied = round_trips(both, world, 100, SMALL_CALLS)
            yield Figure("small call, direct", direct, "ms")
            yield Figure("small call, added", proxied - direct, "ms", round(max(2, 2 * direct), 2))
            added = {}
            for megabytes in (1, 10):
                direct, proxied = round_trips(both, world, megabytes * 10**6, LARGE_CALLS)
                added[megabytes] = proxied - direct
                yield Figure(f"{megabytes} MB file, direct", direct, "ms")
                yield Figure(f"{megabytes} MB file, added", added[megabytes], "ms")
            yield Figure(
                "added time per MB, at 10 MB against 1 MB", added[10] / 10 / added[1], "x", 1.5
            )


if __name__ == "__main__":
    for figure in measure():
        print(figure, flush=True)
