"""Where each key and value stands in a TOML text, so that one can change and the rest stay.

tomlkit keeps the layout too, but cannot rename a key in its place.
"""

import re
import tomllib
from typing import NamedTuple

Span = tuple[int, int]
KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r'''(?P<blank>[\s\ufeff]+|\#[^\n]*)|"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\]|\\.)*+"'''
    r"""|'''.*?'{3,5}|'[^']*'|[][{}=,.]|[^][{}=,.\s#]+""",
    re.DOTALL,
)
_BARE_VALUE = re.compile(r"[^]},#\r\n]*[^]},#\s]")


class TomlSpans(NamedTuple):
    """`keys` has every mention of a key, `pairs` the whole dotted key before each `=`."""

    keys: dict[KeyPath, list[Span]]
    pairs: dict[KeyPath, Span]
    values: dict[KeyPath, Span]


def spans_in(text: str) -> TomlSpans:
    """`text` must be valid TOML."""
    scanner = _TomlScanner(text)
    table: KeyPath = ()
    while scanner.peek():
        if scanner.peek() == "[":
            while scanner.peek() == "[":
                scanner.take()
            table = scanner.key(())
            while scanner.peek() == "]":
                scanner.take()
        else:
            scanner.pair(table)
    return scanner.found


class _TomlScanner:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self.found = TomlSpans({}, {}, {})

    def peek(self) -> str:
        while (token := _TOKEN.match(self._text, self._at)) and token["blank"]:
            self._at = token.end()
        return token[0] if token else ""

    def take(self) -> Span:
        size = len(self.peek())
        self._at += size
        return self._at - size, self._at

    def key(self, path: KeyPath) -> KeyPath:
        while True:
            path += tuple(tomllib.loads(f"{self.peek()} = 0"))
            self.found.keys.setdefault(path, []).append(self.take())
            if self.peek() != ".":
                return path
            self.take()

    def pair(self, table: KeyPath) -> None:
        start, path = self._at, self.key(table)
        self.found.pairs[path] = (start, self.found.keys[path][-1][1])
        self.take()
        self._value(path)

    def _value(self, path: KeyPath) -> None:
        first, start, index = self.peek(), self._at, 0
        if first in ("[", "{"):
            self.take()
            while self.peek() not in ("]", "}", ""):
                if self.peek() == ",":
                    self.take()
                    index += 1
                elif first == "[":
                    self._value((*path, index))
                else:
                    self.pair(path)
        bare = None if first[:1] in "\"'[{" else _BARE_VALUE.match(self._text, start)
        self._at = bare.end() if bare else self.take()[1]
        self.found.values[path] = (start, self._at)
