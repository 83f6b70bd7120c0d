"""The sandbox's start, and a large download through its proxy against a direct one.

Run it alone with `PYTHONPATH=tests python -m benchmarks.sandbox`. The server is in a network of
its own, and the two kinds of download take turns.
"""

import resource
import socketserver
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from support.private_network import PrivateNetwork
from support.world import World

MEGABYTES = 500
ROUNDS = 5
CURL = ("curl", "-fsS", "-o", "/dev/null", "-w", "%{time_total}", "http://registry.test/large")


def _send_large(link, *_):
    link.recv(1 << 16)
    link.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % (MEGABYTES << 20))
    block = bytes(1 << 20)
    for _ in range(MEGABYTES):
        link.sendall(block)


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(_commands=()):
    with tempfile.TemporaryDirectory() as folder, PrivateNetwork(Path(folder)) as network:
        world = World.at(Path(folder).resolve() / "home").build()
        world.configure('[sandbox]\nnetwork = "listed"\nallow = ["registry.test"]')
        network.serve(socketserver.ThreadingTCPServer(("", 0), _send_large, False), 80)
        confined = (sys.executable, "-m", "guard_gateway", "sandbox", "--")

        def run(*argv):
            """Its output, and the wall and CPU milliseconds."""
            argv = (*network.machine.enter, f"--wdns={world.project}", *argv)
            started, spent = time.perf_counter(), _cpu()
            out = subprocess.run(argv, env=world.env, stdout=subprocess.PIPE, check=True).stdout
            return out, (time.perf_counter() - started) * 1000, (_cpu() - spent) * 1000

        run(*confined, "true")
        _, wall, cpu = zip(*(run(*confined, "true") for _ in range(ROUNDS)), strict=True)
        yield Figure("start and end of `true`, listed", median(wall), "ms", at_most=300)
        yield Figure("the same in CPU time", median(cpu), "ms")
        pairs = [(float(run(*CURL)[0]), float(run(*confined, *CURL)[0])) for _ in range(ROUNDS)]
        direct, proxied = map(median, zip(*pairs, strict=True))
        yield Figure(f"{MEGABYTES} MB through the proxy", MEGABYTES / proxied, "MB/s")
        yield Figure("its time against a direct download", proxied / direct, "x", at_most=2)


if __name__ == "__main__":
    for figure in measure():
        print(figure)
