"""The time that the MCP proxy adds to calls of the real filesystem server.

Run it alone with `PYTHONPATH=tests python -m benchmarks.proxy`. Calls with and without the proxy
take turns, so that both meet the same load.
"""

import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from benchmarks.secret_scan import MEGABYTE, library, listing
from support.mcp_live import node_server
from support.mcp_wire import call, request
from support.world import World

SMALL_CALLS = 600
LARGE_CALLS = 15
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


def round_trips(connections, world, text, count):
    """The median for each connection. Each call reads another file, as an agent's would."""
    times = []
    for number in range(count):
        file = world.project / f"{len(text)}-{number}.txt"
        file.write_text(f"{text}\n{number}\n", encoding="utf-8")
        read = call(number, "read_text_file", path=str(file))
        times.append([connection.time(read) for connection in connections])
        file.unlink()
    return [median(column) for column in zip(*times, strict=True)]


def measure_briefly(commands):
    return measure(commands, growth=False)


def measure(commands=(), growth=True):
    source = "".join(library())[:MEGABYTE]
    reads = (
        ("a small read", LINE, SMALL_CALLS, 2),
        ("1 MB of source", source, LARGE_CALLS, 4),
        ("1 MB of JSON", listing(random.Random(0)), LARGE_CALLS, 4),
    )
    with tempfile.TemporaryDirectory() as folder:
        world = World.at(Path(folder).resolve() / "home").build()
        server = node_server("filesystem", world.project)
        proxy = [sys.executable, "-m", "guard_gateway", "mcp", "--", *server]
        with connected(world, server) as plain, connected(world, proxy) as guarded:
            both, added = (plain, guarded), {}
            for name, text, count, target in reads:
                direct, proxied = round_trips(both, world, text, count)
                added[text] = proxied - direct
                yield Figure(f"{name}, direct", direct, "ms")
                yield Figure("  through the proxy / direct", proxied / direct, "x", target)
            if growth:
                direct, proxied = round_trips(both, world, source * 10, LARGE_CALLS)
                ratio = (proxied - direct) / 10 / added[source]
                yield Figure("added time per MB, at 10 MB against 1 MB", ratio, "x", 1.5)


if __name__ == "__main__":
    for figure in measure():
        print(figure, flush=True)
