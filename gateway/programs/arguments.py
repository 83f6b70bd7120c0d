"""Splits a command's words into options and operands, the way the program itself would."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text

# exact        `-abc` is three options, and long options are spelt in full
# gnu          the same, but a long option may be abbreviated
# single-dash  `-abc` is one option, and the same as `--abc`
Style = Literal["exact", "gnu", "single-dash"]

_TAKES_BACK = {
    "--no-dry-run": ("--dry-run", "-n"),
    "--no-n": ("--dry-run", "-n"),
    "--no-cached": ("--cached",),
}


class Option(NamedTuple):
    """An option under its declared name, with the values that it took.

    Attributes:
        written: The abbreviation, if it was given by one.
    """

    name: str
    values: tuple[Value, ...] = ()
    written: str = ""

    @property
    def value(self) -> Value | None:
        return self.values[0] if self.values else None


class Arguments(NamedTuple):
    """Parsed words.

    Attributes:
        positions: For each operand, its index among the words.
        dashes: How many operands stood before `--`; None if there was none.
        exposed: How many operands stood where an option could have.
        words: All that was parsed.
    """

    options: list[Option]
    operands: list[Value]
    positions: list[int]
    dashes: int | None
    exposed: int = 0
    words: Sequence[Value] = ()

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def values(self, *names: str) -> list[Value]:
        """Every value given to these options, in order."""
        return [value for each in self.options if each.name in names for value in each.values]

    def value(self, *names: str) -> Value | None:
        """The last value given to these options."""
        found = self.values(*names)
        return found[-1] if found else None


class Syntax:
    """A program's options. Names keep their dashes, and are given as a list or a spaced string.

    Args:
        values: Options that take a value, attached or in the next word.
        flags: Options that take none. An undeclared option is parsed as a flag too.
        attached: Options whose value is optional, and so must be attached: `-i.bak`.
        pairs: Options that take two values: `--arg NAME VALUE`.
        is_whole: Says whether a word such as `-Wall` or `-20` is one option, and not a cluster.
    """

    def __init__(
        self,
        values: str | Iterable[str] = (),
        flags: str | Iterable[str] = (),
        *,
        attached: str | Iterable[str] = (),
        pairs: str | Iterable[str] = (),
        style: Style = "exact",
        is_whole: Callable[[str], bool] | None = None,
    ) -> None:
        self._style = style
        self._is_whole = is_whole
        self._attached = frozenset(_names(attached))
        self._counts = {
            name: count
            for names, count in ((flags, 0), (self._attached, 0), (values, 1), (pairs, 2))
            for name in _names(names)
        }

    def declares(self, name: str) -> bool:
        return name in self._counts

    def count(self, name: str) -> int:
        """How many of the following words an option takes."""
        return self._counts.get(name, 0)

    def parse(self, words: Sequence[Value], *, stop_at: int | None = None) -> Arguments:
        """Parse `words`, in which options and operands may be mixed.

        Args:
            stop_at: From the operand with this index on, every word is an operand: 0 for
                `nohup COMMAND…`, 1 for `timeout DURATION COMMAND…`.
        """
        options: list[Option] = []
        positions: list[int] = []
        dashes = None
        rest = iter(enumerate(words))
        for position, word in rest:
            if word.text == "--":
                dashes = len(positions)
                break
            if len(word.text) > 1 and word.text[0] == "-":
                options.extend(self._options(word, rest))
                continue
            positions.append(position)
            if stop_at is not None and len(positions) > stop_at:
                break
        exposed = len(positions)
        positions.extend(position for position, _ in rest)
        if len(options) > 1:
            options = _without_withdrawn(options)
        operands = [words[each] for each in positions]
        return Arguments(options, operands, positions, dashes, exposed, words)

    def _options(self, word: Value, rest: Iterator[tuple[int, Value]]) -> Iterator[Option]:
        written, equals, attached = word.text.partition("=")
        whole = len(written) > 2 and written in self._counts
        if whole or written.startswith("--") or self._style == "single-dash":
            option = self._take(self._declared(written), word, attached if equals else None, rest)
            is_short = self._style == "gnu" and option.name != written
            yield option._replace(written=written) if is_short else option
            return
        takes_rest = self.count(word.text[:2]) or word.text[:2] in self._attached
        if not takes_rest and self._is_whole and self._is_whole(word.text):
            yield Option(word.text)
            return
        for index in range(1, len(word.text)):
            name = "-" + word.text[index]
            if self._counts.get(name) or name in self._attached:
                tail = word.text[index + 1 :]
                if self._style == "exact":  # getopt keeps the sign; most other parsers drop it
                    tail = tail.removeprefix("=")
                yield self._take(name, word, tail or None, rest)
                return
            yield Option(name)

    def _take(
        self, name: str, word: Value, attached: str | None, rest: Iterator[tuple[int, Value]]
    ) -> Option:
        values = [] if attached is None else [with_text(word, attached)]
        while len(values) < self._counts.get(name, 0) and (following := next(rest, None)):
            values.append(following[1])
        return Option(name, tuple(values))

    def _declared(self, written: str) -> str:
        if written in self._counts:
            return written
        if self._style == "single-dash":
            other = written[1:] if written.startswith("--") else "-" + written
            return other if other in self._counts else written
        if self._style == "gnu" and not (self._is_whole and self._is_whole(written)):
            # An ambiguous abbreviation makes the program fail, so any match will do.
            return next((name for name in self._counts if name.startswith(written)), written)
        return written


def _without_withdrawn(options: list[Option]) -> list[Option]:
    """`options` less any that would make the command harmless, but that another takes back."""
    withdrawn: set[str] = set()
    for option in options:
        withdrawn.update(_TAKES_BACK.get(option.name, ()))
        if option.name == "--dry-run" and option.value and option.value.text in ("none", "false"):
            withdrawn.add(option.name)
    return [each for each in options if each.name not in withdrawn] if withdrawn else options


def _names(names: str | Iterable[str]) -> Iterable[str]:
    return names.split() if isinstance(names, str) else names
