"""How the time of a decision grows with the command, the file and the record."""

import statistics
import time
from contextlib import closing
from itertools import count, islice

from benchmarks.figures import Figure
from benchmarks.workload import caller, fresh_world, payload
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store.records import Record

# Ten times the input may take ten times as long, give or take the noise of a measurement.
LINEAR = 12
ROWS = 1_000_000
LINE = "total = add(total, prices[index])  # keep the running sum\n"

# No name comes twice, or a short command would be answered from a cache that a long one overflows.
NAMES = (f" f{n:08}" for n in count())

SHAPES = {
    "a list of commands": lambda size: "".join(f"echo {n:08} | wc;" for n in range(size // 20)),
    "one command's arguments": lambda size: "ls" + "".join(islice(NAMES, size // 10)),
    "a heredoc": lambda size: f"cat > lib/sum.py <<'END'\n{LINE * (size // len(LINE))}END",
    "inline Python": lambda size: f"python3 - <<'END'\n{LINE * (size // len(LINE))}END",
}


def seconds(pipeline, world, sent, clock=time.perf_counter):
    start = clock()
    respond(pipeline, "claude", sent, caller(world))
    return clock() - start


def tenfold(pipeline, world, make, size):
    """Ten small calls take turns with one large one, so that both meet the same disturbances."""

    def spent(sizes):
        return sum(seconds(pipeline, world, make(n), time.thread_time) for n in sizes)

    spent([size])
    return statistics.median(10 * spent([10 * size]) / spent([size] * 10) for _ in range(5))


def fill(pipeline):
    columns = ", ".join(name for name in Record._fields if name != "id")
    copy = f"INSERT INTO decisions ({columns}) SELECT {columns} FROM decisions LIMIT ?"
    with pipeline.store.reading() as db:
        while (rows := db.execute("SELECT max(id) FROM decisions").fetchone()[0]) < ROWS:
            db.execute(copy, (min(ROWS - rows, 50_000),))


def measure(commands):
    with fresh_world() as world, closing(Pipeline(world.folders)) as pipeline:
        for name, shape in SHAPES.items():
            ratio = tenfold(pipeline, world, lambda n, s=shape: payload(world, s(n)), 10_000)
            yield Figure(f"{name}, 100 kB / 10 kB", ratio, "x", at_most=LINEAR)

        def write(size):
            text = LINE * (size // len(LINE))
            return payload(world, tool="Write", file_path=f"{world.project}/sum.py", content=text)

        ratio = tenfold(pipeline, world, write, 1_000_000)
        yield Figure("a file written, 10 MB / 1 MB", ratio, "x", at_most=LINEAR)

    with (
        fresh_world() as few,
        fresh_world() as many,
        closing(Pipeline(few.folders)) as small,
        closing(Pipeline(many.folders)) as large,
    ):
        seconds(large, many, payload(many, "git status --short"))
        fill(large)
        times = {small: [], large: []}
        for number, command in enumerate(commands[:1000]):
            for pipeline, world in [(small, few), (large, many)][:: 1 if number % 2 else -1]:
                times[pipeline].append(seconds(pipeline, world, payload(world, command)))
    ratio = statistics.median(times[large]) / statistics.median(times[small])
    yield Figure("a decision, a million rows / an empty record", ratio, "x", at_most=1.2)
