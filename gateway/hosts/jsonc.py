"""Editing JSON with comments, keeping every byte outside the edit.

Adding an item and removing it again gives back the original bytes.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.text.json_values import nests_deeper
from guard_gateway.text.patterns import lazy_pattern

Place = Sequence[str | int]

_DEEPEST = 100
# From this depth on, plain JSON is left to the `json` module, which is many times as fast.
_SKIMMED = 2
_TOKEN = lazy_pattern(
    r"""(?P<space>[ \t\r\n]+|\A\ufeff)
      | (?P<comment>//[^\r\n]*|/\*.*?\*/)
      | (?P<mark>[{}\[\]:,])
      | (?P<value>"(?:[^"\\\r\n]++|\\.)*+"|-?[0-9][0-9.eE+-]*|true|false|null)""",
    re.VERBOSE | re.DOTALL,
)
_INDENT = lazy_pattern(r"[ \t]*")


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Node:
    def __init__(
        self, value: Any, start: int, end: int, items: Callable[[], Sequence["_Item"]] = tuple
    ) -> None:
        self.value, self.start, self.end, self._items = value, start, end, items

    @cached_property
    def items(self) -> Sequence["_Item"]:
        return self._items()


class _Item(NamedTuple):
    key: str | int
    start: int
    node: _Node
    comma: int | None


def read_bytes(path: Path) -> bytes | None:
    """The file's content, or None if there is no such file. Raises ConfigError."""
    # Dotfile managers leave links to settings that are yet to be written.
    is_unwritten = os.path.islink(path) and not os.path.exists(path)
    return None if is_unwritten else document.read_bytes(path, any_size=True)


class Document:
    """A JSON file. Each edit returns a new document.

    A place is the keys and list indexes that lead to a value. Of two equal keys the later one
    counts, as it does in JavaScript. Text that cannot be read, and an edit that meets a value of
    the wrong type, raise ConfigError naming the file.

    Attributes:
        content: The bytes of the file.
        value: What they mean. A file with no value in it counts as `{}`.
        comments: Its comments, in order.
        is_plain: It has no comment and no trailing comma.
    """

    def __init__(self, content: bytes, name: str = "the file") -> None:
        if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in content[:2]:
            raise ConfigError(f"{name} is saved as UTF-16. Save it as UTF-8.")
        self.content = content
        self.name = name
        self._text = content.decode("utf-8", "surrogateescape")
        parser = _Parser(self._text, name)
        self._root = parser.document()
        self._comments = parser.comments
        self.value: Any = self._root.value if self._root else {}
        self.comments = tuple(comment.text for comment in parser.comments)
        self.is_plain = not (parser.comments or parser.saw_trailing_comma)

    @classmethod
    def read(cls, path: Path) -> "Document":
        """The document at `path`, which is empty if there is no such file."""
        return cls(read_bytes(path) or b"", str(path))

    def get(self, place: Place, default: Any = None) -> Any:
        """The value at `place`, or `default`."""
        if self._root is None:
            return default
        value = self.value
        for key in place:
            keys = range(len(value)) if isinstance(value, list) else value
            if not isinstance(value, dict | list) or key not in keys:
                return default
            value = value[key]  # type: ignore[index]
        return value

    def source(self, place: Place) -> str:
        """The text of the value at `place`, as it is written."""
        node = self._need(place)
        return self._text[node.start : node.end]

    def span(self, place: Place) -> tuple[int, int, int]:
        """Where the item at `place` starts, with its key, and where its value starts and ends."""
        item = _item(self._need(place[:-1]), place[-1])
        if item is None:
            raise self._wrong_type(place, "present")
        return item.start, item.node.start, item.node.end

    def set_source(self, place: Place, text: str) -> "Document":
        """Put `text` where the value at `place` is written."""
        node = self._need(place)
        return self._splice((node.start, node.end, text))

    def content_with(self, sources: Mapping[tuple[str | int, ...], str]) -> bytes:
        """The bytes after `set_source` for each of these places, none within another."""
        nodes = ((self._need(place), text) for place, text in sources.items())
        return self._spliced(sorted((node.start, node.end, text) for node, text in nodes))

    def set(self, place: Place, value: Any) -> "Document":
        """Replace or add the value at `place`, creating the objects on the way to it."""
        if self._root is None:
            return self._with_root().set(place, value)
        if node := self._find(place):
            return self.set_source(place, self._render(value, self._indent_at(node.start)))
        *above, key = place
        parent = self._find(above)
        if parent is None and isinstance(key, str):
            return self.set(above, {key: value})
        if parent is None or not isinstance(parent.value, dict) or not isinstance(key, str):
            raise self._wrong_type(above, "an object")
        return self._add(parent, f"{json.dumps(key, ensure_ascii=False)}: ", value)

    def append(self, place: Place, value: Any) -> "Document":
        """Add `value` to the list at `place`, creating the list if need be."""
        node = self._find(place)
        if node is None:
            return self.set(place, [value])
        if not isinstance(node.value, list):
            raise self._wrong_type(place, "a list")
        return self._add(node, "", value)

    def remove(self, place: Place) -> "Document":
        """Take out the item at `place`, if it is there."""
        parent = self._find(place[:-1])
        item = _item(parent, place[-1]) if parent else None
        if parent is None or item is None:
            return self
        text, end = self._text, item.node.end
        start = self._space_before(item.start)
        following = text[end if item.comma != end else end + 1 :].lstrip(" \t")
        if self._ends_line_comment(start) and not following.startswith(("\r", "\n")):
            start = item.start
        if item.comma is not None:
            return self._splice((start, end, ""), (item.comma, item.comma + 1, ""))
        if len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
            return self._splice((comma, comma + 1, ""), (start, end, ""))
        closing = self._newline + self._indent_at(parent.start)
        is_bare = start == parent.start + 1 and not text[end : parent.end - 1].strip()
        if is_bare and text.startswith(closing, end):
            end += len(closing)
        return self._splice((start, end, ""))

    def _add(self, parent: _Node, label: str, value: Any) -> "Document":
        at = self._space_before(parent.end - 1)
        outer = self._indent_at(parent.start)
        last = parent.items[-1] if parent.items else None
        if last and "\n" not in self._text[parent.start : parent.end]:
            lead = self._newline if self._ends_line_comment(at) else " "
            added = lead + label + json.dumps(value, ensure_ascii=False)
        else:
            own_line = last and "\n" in self._text[parent.start : last.start]
            indent = self._indent_at(last.start) if last and own_line else outer + self._step
            added = self._newline + indent + label + self._render(value, indent)
        if last is None:
            return self._splice(
                (at, at, added + (self._newline + outer if at == parent.start + 1 else ""))
            )
        if last.comma is not None:
            return self._splice((at, at, added + ","))
        return self._splice((last.node.end, last.node.end, ","), (at, at, added))

    def _with_root(self) -> "Document":
        end = len(self._text)
        lead = self._newline if self._ends_line_comment(end) else ""
        return self._splice((end, end, lead + "{}" + self._newline))

    def _splice(self, *cuts: tuple[int, int, str]) -> "Document":
        return Document(self._spliced(cuts), self.name)

    def _spliced(self, cuts: Sequence[tuple[int, int, str]]) -> bytes:
        pieces, at = [], 0
        for start, end, new in cuts:
            pieces += [self._text[at:start], new]
            at = end
        return "".join((*pieces, self._text[at:])).encode("utf-8", "surrogateescape")

    def _find(self, place: Place) -> _Node | None:
        node = self._root
        for key in place:
            item = _item(node, key) if node else None
            node = item.node if item else None
        return node

    def _need(self, place: Place) -> _Node:
        if node := self._find(place):
            return node
        raise self._wrong_type(place, "present")

    def _wrong_type(self, place: Place, wanted: str) -> ConfigError:
        what = f"`{'.'.join(map(str, place))}`" if place else "the whole file"
        return ConfigError(f"{self.name}: {what} should be {wanted}. Correct it and try again.")

    def _space_before(self, at: int) -> int:
        """Where the blank run before `at` starts. Blanks that end a comment belong to it."""
        ends = (each.start + len(each.text) for each in self._comments if each.start < at)
        return max(len(self._text[:at].rstrip(" \t\r\n")), max(ends, default=0))

    def _ends_line_comment(self, at: int) -> bool:
        return any(
            each.text.startswith("//") and each.start + len(each.text) == at
            for each in self._comments
        )

    def _indent_at(self, at: int) -> str:
        found = _INDENT.match(self._text, self._text.rfind("\n", 0, at) + 1)
        return found[0] if found else ""

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self._text else "\n"

    @property
    def _step(self) -> str:
        items = self._root.items if self._root else ()
        return (self._indent_at(items[0].start) if items else "") or "  "

    def _render(self, value: Any, indent: str) -> str:
        text = json.dumps(value, indent=self._step, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)


def _item(node: _Node, key: str | int) -> _Item | None:
    return next((item for item in reversed(node.items) if item.key == key), None)


# `NaN` and `Infinity` are no JSON, and `int` refuses them.
_PLAIN = json.JSONDecoder(parse_constant=int)


class _Parser:
    def __init__(self, text: str, name: str, start: int = 0) -> None:
        self.comments: list[_Token] = []
        self.saw_trailing_comma = False
        self._text = text
        self._name = name
        self._skims = True
        self._tokens = self._scan(start)
        self._next = next(self._tokens)

    def document(self) -> _Node | None:
        root = None if self._next.kind == "end" else self._value(0)
        if self._next.kind != "end":
            raise self._error(self._next.start, "expected the end of the file")
        return root

    def _scan(self, at: int) -> Iterator[_Token]:
        while at < len(self._text):
            found = _TOKEN.match(self._text, at)
            if found is None:
                raise self._error(at, f"unexpected {self._text[at]!a}")
            token = _Token(found.lastgroup or "", found[0], at)
            at = found.end()
            if token.kind == "comment":
                self.comments.append(token)
            elif token.kind != "space":
                yield token
        while True:
            yield _Token("end", "", at)

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._tokens)
        return token

    def _skim(self, depth: int) -> _Node | None:
        """The object or list that comes next, if it is plain JSON. Its items are found on use."""
        text, name, start = self._text, self._name, self._next.start
        try:
            value, end = _PLAIN.raw_decode(text, start)
            self._skims = not nests_deeper(value, _DEEPEST - depth)
        except (ValueError, RecursionError):
            # Each failure costs a count of the lines before it, so there is only one.
            self._skims = False
        if not self._skims:
            return None
        self._tokens = self._scan(end)
        self._next = next(self._tokens)
        return _Node(value, start, end, lambda: _Parser(text, name, start).items())

    def items(self) -> Sequence[_Item]:
        """Those of the object or list that comes next."""
        return self._container(self._take(), _SKIMMED).items

    def _value(self, depth: int) -> _Node:
        may_skim = self._skims and depth >= _SKIMMED and self._next.text in ("{", "[")
        if may_skim and (node := self._skim(depth)):
            return node
        token = self._take()
        if depth > _DEEPEST:
            raise self._error(token.start, "nested too deeply")
        if token.text in ("{", "["):
            return self._container(token, depth)
        try:
            value = json.loads(token.text, strict=False)
        except ValueError:
            what = "a wrong escape or number" if token.kind == "value" else "expected a value"
            raise self._error(token.start, what) from None
        return _Node(value, token.start, token.start + len(token.text))

    def _container(self, opening: _Token, depth: int) -> _Node:
        closing = "}" if opening.text == "{" else "]"
        items: list[_Item] = []
        while self._next.text != closing:
            start = self._next.start
            if self._next.kind == "end" or (items and items[-1].comma is None):
                raise self._error(start, f"expected `,` or `{closing}`")
            key = self._key() if closing == "}" else len(items)
            node = self._value(depth + 1)
            comma = self._take().start if self._next.text == "," else None
            items.append(_Item(key, start, node, comma))
        if items and items[-1].comma is not None:
            self.saw_trailing_comma = True
        values = {item.key: item.node.value for item in items}
        value = values if closing == "}" else list(values.values())
        return _Node(value, opening.start, self._take().start + 1, lambda: items)

    def _key(self) -> str:
        if not self._next.text.startswith('"'):
            raise self._error(self._next.start, "expected a key in double quotes")
        key: str = self._value(0).value
        if (colon := self._take()).text != ":":
            raise self._error(colon.start, "expected `:`")
        return key

    def _error(self, at: int, what: str) -> ConfigError:
        line = self._text.count("\n", 0, at) + 1
        column = at - self._text.rfind("\n", 0, at)
        return ConfigError(
            f"{self._name}, line {line}, column {column}: {what}. Correct the JSON and try again."
        )
