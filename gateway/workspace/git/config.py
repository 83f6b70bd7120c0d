"""Reads git's configuration files without running git."""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from guard_gateway.text.patterns import lazy_pattern

# The key that stands for settings past a limit, with the file as its value. Real keys have a dot.
UNREAD = "not read"

_MAX_SIZE = 8 << 20
_MAX_FILES = 200
_SECTION = lazy_pattern(r'\[\s*([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\]')
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}

Setting = tuple[str, str]


def normal_key(key: str) -> str:
    """`key` as git compares it: only the middle of `section.Middle.name` keeps its case."""
    section, _, rest = key.partition(".")
    middle, dot, name = rest.rpartition(".")
    return f"{section.lower()}.{middle}{dot}{name.lower()}"


def read_settings(path: str, home: str = "") -> Iterator[Setting]:
    """The keys and values in a file, in order. Includes are followed, whatever the condition."""
    return _read(path, home, (), count(1))


def _read(
    path: str, home: str, within: tuple[int, ...], opened: Iterator[int]
) -> Iterator[Setting]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return
    identity = hash((status.st_dev, status.st_ino))
    if not status.st_size or identity in within:
        return
    if status.st_size > _MAX_SIZE or next(opened) > _MAX_FILES:
        yield UNREAD, path
        return
    for key, value in _parse_file(path, status.st_mtime_ns, status.st_size):
        yield key, value
        if key.startswith("include") and key.endswith(".path"):
            included = home + value[1:] if value.startswith("~/") else value
            included = os.path.join(os.path.dirname(path), included)
            yield from _read(included, home, (*within, identity), opened)


@lru_cache(maxsize=64)
def _parse_file(path: str, _modified: int, _size: int) -> tuple[Setting, ...]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return tuple(_parse(file.read()))
    except OSError:
        return ()


def _parse(text: str) -> Iterator[Setting]:
    section = ""
    for raw in text.replace("\\\n", "").split("\n"):
        line = raw.strip()
        if header := _SECTION.match(line):
            section = header[1].lower() + (f".{header[2]}" if header[2] is not None else "")
            line = line[header.end() :].strip()
        if line and line[0] not in "#;":
            name, equals, value = line.partition("=")
            yield f"{section}.{name.strip().lower()}", _unquote(value) if equals else "true"


def _unquote(value: str) -> str:
    kept, quoted = [], False
    characters = iter(value)
    for character in characters:
        if character == "\\":
            escaped = next(characters, "")
            kept.append(_ESCAPES.get(escaped, escaped))
        elif character == '"':
            quoted = not quoted
        elif character in "#;" and not quoted:
            break
        else:
            kept.append(character)
    return "".join(kept).strip()
