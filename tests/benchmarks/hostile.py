"""Whole decisions on input that is built to be slow, up to the limits."""

import gc
import itertools
import statistics
import time
from contextlib import closing

from benchmarks.figures import Figure
from benchmarks.workload import caller, fresh_world, payload
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline

SMALL, LARGE = 10_000, 100_000
# Quadratic work gives 100. Below the floor, in seconds, a ratio is only noise.
LINEAR, FLOOR = 12, 0.01
# Fresh for each call, or a short one would be answered from a cache that a long one overflows.
_NUMBERS = (number % 10**6 for number in itertools.count())

# Each is a start, a piece to repeat, and an end. A `#` in the piece is a new number each time.
COMMANDS = {
    "a path of many parts, read": ("cat ", "a/", "b"),
    "a path of many parts, deleted": ("rm -rf ", "a/", "b"),
    "a path of many parts, written": ("echo x > ", "a/", "b"),
    "a path of many parts, entered": ("cd ", "a/", "b; rm c"),
    "a path of many parts, run": ("./", "a/", "b"),
    "a path of many parts, made": ("mkdir -p ", "a/", "b; rm -r a"),
    "a path that climbs": ("rm -r ", "../", "b"),
    "a folder that deepens": ("", "cd a; ", "rm b"),
    "many files in a deep folder": (f"cd {'a/' * 1900}; touch", " f#", ""),
    "many deep paths": ("rm -r", f" #/{'a/' * 1900}", ""),
    "a long word": ("rm ", "a", ""),
    "a long program": ("", "a", ""),
    "a long cluster of flags": ("rm -", "f", " a"),
    "a word of many quotes": ("echo ", "'a'\"b\"", ""),
    "a word of many variables": ("a=1; echo ", "$a", ""),
    "a word of many backslashes": ("echo ", "\\\\", ""),
    "a long URL": ("curl https://", "a.", "example/"),
    "many URLs": ("curl", " https://a#.example/", ""),
    "many flags": ("git log", " --a#", ""),
    "many files deleted": ("rm", " f#", ""),
    "many files copied": ("cp", " f#", " lib"),
    "many files restored": ("git checkout --", " f#", ""),
    "many files archived": ("tar cf a.tar", " f#", ""),
    "many files to many files": (f"cat {' '.join(map(str, range(2000)))} | tee", " f#", ""),
    "many files written": ("", "echo a > f#; ", "rm -r lib"),
    "a file that grows": ("", "echo a# >> f; ", "sh f"),
    "many redirections": ("echo", " >f#", ""),
    "many assignments": ("", "a#=1 ", "ls"),
    "many exports": ("", "export a#=1; ls; ", ""),
    "many lines read": ("while read a; do b=$a; done <<E\n", "f#\n", "E"),
    "a long loop": ("for a in", " f#", "; do c && b=$a; done"),
    "a variable that grows": ("", "a=x$a; ", "echo $a"),
    "a variable that doubles": ("a=x; ", "a=$a$a; ", "echo $a"),
    "a long pipeline": ("cat .env", " | cat", ""),
    "a pipeline of many sources": ("ls", " | cat - f#", ""),
    "a long chain": ("ls", " && ls", ""),
    "many branches": ("", "if a; then b#=1; fi; ", ""),
    "many wrappers": ("", "env ", "ls"),
    "many tests of find": ("find .", " -name a# -o", " -delete"),
    "many heredocs": ("", "cat <<E\na\nE\n", ""),
    "many heredocs on a line": ("cat", " <<E", "\n"),
    "braces that multiply": ("echo ", "{a,b}", ""),
    "one wide brace": ("rm {", "a#,", "}"),
    "many ranges": ("echo", " {1..999}", ""),
    "open braces": ("echo ", "{", ""),
    "nested braces": ("echo ", "{a,", ""),
    "a glob of many stars": ("rm ", "*a", ""),
    "a glob of many parts": ("rm ", "*/", "a"),
    "a glob of many depths": ("cat ", "**/", "a"),
    "a glob that climbs": ("cat ", "*/../", "a"),
    "a glob of open brackets": ("rm ", "[", ""),
    "many globs": ("cat", " */*#", ""),
    "a pattern to strip": ("a=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa; echo ${a%%", "*a", "b}"),
    "a value to strip": ("a=", "a", "; echo ${a##*b} ${a%b*} ${a//a*b/c}"),
    "open substitutions": ("rm ", "$(", ""),
    "open parentheses": ("", "(", ""),
    "open parameters": ("rm ", "${a:-", ""),
    "open tests": ("", "[[ ", ""),
    "an open quote": ("rm '", "a ", ""),
    "a long sum": ("echo $((", "1+", "1))"),
    "blank space": ("ls", " ", "a"),
    "blank lines": ("ls", "\n", "a"),
    "a long sed script": ("sed -i '", "s/a/b/;", "' f"),
    "a long awk script": ("awk '", "{print $1}", "' f"),
    "long SQL": ("psql -c '", "select 1 from (", "'"),
    "long Python": ("python3 -c '", 'a=a+"b";', "'"),
    "long JavaScript": ("node -e '", "a(/", "'"),
    "long Perl": ("perl -e '", "q{", "'"),
    "long PowerShell": ("pwsh -c '", "ls a | ", "ls'"),
    "a long format": ("printf '", "%9s", "' a | sh"),
    "many secrets": ("echo", " PASSWORD=x9Kq#zP2v", ""),
}
CALLS = {
    "Read": lambda size: {"file_path": "/a" * (size // 2)},
    "Write": lambda size: {"file_path": "a/" * (size // 2) + "b", "content": ""},
    "Glob": lambda size: {"pattern": "**/{a,b}" * (size // 8)},
    "Grep": lambda size: {"pattern": "a", "glob": "*{a,b}" * (size // 6)},
    "WebFetch": lambda size: {"url": "https://" + "a." * (size // 2), "prompt": ""},
    "mcp__files__delete": lambda size: {"paths": [f"/a/{n:06}" for n in fresh(size // 12)]},
    "mcp__mail__send": lambda size: {"to": [f"https://{n:06}.example" for n in fresh(size // 26)]},
    "mcp__data__query": lambda size: {"sql": "/* '" * (size // 4)},
}


def fresh(count):
    return itertools.islice(_NUMBERS, count)


def command(shape, size):
    start, piece, end = shape
    numbers = fresh(size // len(piece.replace("#", "000000")))
    return start + "".join(piece.replace("#", f"{n:06}") for n in numbers) + end


def payloads(world):
    """For each shape, a function from a size to a payload."""
    made = {name: lambda n, s=s: payload(world, command(s, n)) for name, s in COMMANDS.items()}
    return made | {t: lambda n, t=t: payload(world, tool=t, **CALLS[t](n)) for t in CALLS}


def measure_briefly(commands):
    return measure(commands, SMALL // 5, LARGE // 5)


def measure(commands, short=SMALL, long=LARGE):
    with fresh_world() as world, closing(Pipeline(world.folders)) as pipeline:
        world.configure('[[rules]]\ncommand = "rm --verbose"\nverdict = "deny"\n')

        def seconds(sent):
            start = time.thread_time()
            respond(pipeline, "claude", sent, caller(world))
            return time.thread_time() - start

        # As the server does. Else only a long call pays for a collection of all loaded code.
        seconds(payload(world, "ls"))
        gc.freeze()
        growth, slowest = {}, 0
        for name, make in payloads(world).items():
            seconds(make(short // 10))
            # Short calls on both sides of the long one meet the same disturbances as it does.
            times = [seconds(make(size)) for size in (short, short, long, short, short)]
            large = times.pop(2)
            small = statistics.mean(times)
            growth[name], slowest = large / max(small, FLOOR), max(slowest, large)
        gc.unfreeze()
    for name in sorted(growth, key=growth.get, reverse=True)[:5]:
        yield Figure(
            f"{name}, {long // 1000} kB / {short // 1000} kB", growth[name], "x", at_most=LINEAR
        )
    yield Figure(f"the slowest of {len(growth)} shapes at {long // 1000} kB", slowest, "s")
