"""Every regular expression in guard, on repetitive text that is generated from it."""

import ast
import importlib
import random
import re
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from re import _parser

from benchmarks.figures import Figure
from guard_gateway.config.shipped import shipped_table
from guard_gateway.programs.languages import tokens, windows
from guard_gateway.redaction import secrets
from guard_gateway.text.patterns import LazyPattern

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = {"gateway": "", "adapters": ".adapters", "config": ".config"}
ANCHORED, SCANNING = {"match", "fullmatch"}, {"search", "sub", "split", "findall", "finditer"}
SIZE, ATTACKS = 3000, 120
# Quadratic work gives 100. An attack that takes less than the floor, in seconds, is no attack.
LINEAR, FLOOR, PATIENCE = 30, 0.002, 1
CATEGORIES = {"DIGIT": "1", "SPACE": " \n", "WORD": "aA1_"}


def written_in_source():
    """(place, pattern, method) for each use of a pattern that a module's globals determine."""
    for folder, package in PACKAGES.items():
        for file in sorted((CHECKOUT / folder).rglob("[!_]*.py")):
            parts = file.relative_to(CHECKOUT / folder).with_suffix("").parts
            try:
                names = vars(importlib.import_module(".".join((f"guard_gateway{package}", *parts))))
            except ImportError:
                # Each of these needs its framework, which is an optional extra.
                if parts[0] != "frameworks":
                    raise
                continue
            for node in ast.walk(ast.parse(file.read_text())):
                with suppress(Exception):
                    yield f"{file.relative_to(CHECKOUT)}:{node.lineno}", *_use(node, names)


def _use(node, names):
    """Raises unless `node` is `re.METHOD(pattern, ...)` or `PATTERN.METHOD`."""

    def value(expression):
        calls = (each for each in ast.walk(expression) if isinstance(each, ast.Call))
        assert all(re.search(r"compiled?$|^_\w*pattern$", ast.unparse(c.func)) for c in calls)
        return eval(ast.unparse(expression), names)

    if isinstance(node, ast.Attribute):
        assert node.attr in ANCHORED | SCANNING
        pattern = value(node.value)
        assert isinstance(pattern, re.Pattern | LazyPattern)
        return re.compile(pattern.pattern, pattern.flags), node.attr
    assert node.func.value.id == "re"
    assert node.func.attr in ANCHORED | SCANNING
    flags = {getattr(re, name) for name in re.findall(r"\bre\.([A-Z]+)\b", ast.unparse(node))}
    return re.compile(value(node.args[0]), sum(flags)), node.func.attr


def built_from_tables():
    """The same for the patterns that are put together when they are first needed."""
    for kind, literal in {kind: literal for literal, kind in secrets._literals()}.items():
        yield f"secrets.toml {kind}", secrets._token_pattern(kind, literal), "finditer"
    for effect, pattern in windows._harms():
        yield f"windows.toml {effect}", pattern, "match"
    for language in (*tokens._COMMENTS, *tokens._NAMES):
        yield f"tokens of {language}", tokens._pattern(language), "match"
    for number, pattern in enumerate(_under(shipped_table("planted"), "pattern")):
        yield f"planted.toml pattern {number}", re.compile(pattern), "finditer"


def _under(data, key):
    for name, value in data.items() if isinstance(data, dict) else enumerate(data):
        if name == key:
            yield value
        elif isinstance(value, dict | list):
            yield from _under(value, key)


def example(items, rng):
    """Text that the parsed pattern is likely to match."""
    return "".join(_piece(str(operator), argument, rng) for operator, argument in items)


def _piece(operator, argument, rng):
    match operator:
        case "LITERAL":
            return chr(argument)
        case "RANGE":
            return chr(rng.choice(argument))
        case "CATEGORY" if "NOT" not in str(argument):
            return rng.choice(CATEGORIES[str(argument).rpartition("_")[2]])
        case "IN" if str(argument[0][0]) != "NEGATE":
            return example([rng.choice(argument)], rng)
        case "ANY" | "NOT_LITERAL" | "IN" | "CATEGORY":
            return rng.choice("aa /.-\\")
        case "BRANCH":
            return example(rng.choice(argument[1]), rng)
        case "SUBPATTERN":
            return example(argument[3], rng)
        case "ATOMIC_GROUP":
            return example(argument, rng)
        case "ASSERT":
            return example(argument[1], rng) * rng.randrange(2)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = argument
            count = min(most, least + rng.randrange(3))
            return "".join(example(inner, rng) for _ in range(count))
    return ""


def attacks(pattern):
    """(start, piece, end): a near match, with one stretch of it to be repeated."""
    rng, found = random.Random(0), set()
    parsed = _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(ATTACKS):
        if text := example(parsed, rng):
            first = rng.choice((0, rng.randrange(len(text)), rng.randrange(len(text))))
            last = first + rng.choice((1, 1, 2, rng.randint(1, len(text))))
            found.add((text[:first], text[first:last], rng.choice(("", "\0", "\n!"))))
    return sorted(found)


@contextmanager
def patience():
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    with suppress(TimeoutError):
        yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def seconds(pattern, method, attack, size):
    start, piece, end = attack
    text = start + piece * (size // len(piece)) + end
    subject = text if isinstance(pattern.pattern, str) else text.encode("latin-1", "replace")
    use = getattr(pattern, method if method in (*ANCHORED, "search") else "findall")
    began = time.thread_time()
    with patience():
        use(subject)
    return time.thread_time() - began


def growth(pattern, method):
    """How the time of the worst attack grows with ten times the text, and that attack."""
    times = {}
    for attack in attacks(pattern):
        times[attack] = seconds(pattern, method, attack, SIZE)
        if times[attack] > 10 * FLOOR:
            break
    worst = max(times, key=times.get, default=None)
    if worst is None or times[worst] < FLOOR:
        return 0, worst
    if times[worst] > PATIENCE / 2:
        return float("inf"), worst
    size = SIZE if times[worst] < PATIENCE / 100 else SIZE // 3
    small = min(seconds(pattern, method, worst, size) for _ in range(3))
    return seconds(pattern, method, worst, 10 * size) / small, worst


def measure(commands):
    found = (*written_in_source(), *built_from_tables())
    uses = {(pattern, method): place for place, pattern, method in found}
    results = [(place, *growth(*use)) for use, place in uses.items()]
    for place, ratio, attack in results:
        if ratio > LINEAR:
            yield Figure(f"{place} on {attack!r:.60}", ratio, "x", at_most=LINEAR)
    worst = max(ratio for _, ratio, _ in results)
    yield Figure(f"worst of {len(uses)} patterns, for ten times the text", worst, "x", LINEAR)
