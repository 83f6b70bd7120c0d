"""A table's description of one program or subcommand, and how a command's words select one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from guard_gateway.programs.arguments import Arguments, Option, Style, Syntax
from guard_gateway.programs.tables.meaning import Meaning, read_meaning
from guard_gateway.shell.commands import Value

# No command line puts its verb deeper than this, and later words are names that a user chose.
_VERB_DEPTH = 6


class Choice:
    """Alternatives for one word, as in `rm|delete-*`. Only `*` is a wildcard."""

    def __init__(self, text: str) -> None:
        words = text.split("|")
        self._plain = frozenset(words)
        self._wild = [word.split("*") for word in words if "*" in word]

    def matches(self, text: str) -> bool:
        return text in self._plain or any(_fits(pieces, text) for pieces in self._wild)


def _fits(pieces: list[str], text: str) -> bool:
    """Match the pieces between wildcards. fnmatch would compile a regex for each of hundreds."""
    if not text.startswith(pieces[0]):
        return False
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        at = text.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return text.endswith(pieces[-1], at)


class Entry:
    """A program or subcommand. It has its parent's options and style as well as its own.

    `table` must be valid. Its parts are compiled when they are first needed.
    """

    def __init__(self, table: Mapping[str, Any] | str, parent: "Entry | None" = None) -> None:
        self._table: Mapping[str, Any] = {"does": table} if isinstance(table, str) else table
        self._parent = parent
        self.code: str | None = self._table.get("code")
        self._style: Style = self._table.get("style", parent._style if parent else "exact")

    def meaning(self, *, bare: bool) -> Meaning | None:
        """What the command does, with no operands if `bare`; None if the table does not say."""
        phrase = (bare and self._table.get("bare")) or self._table.get("does")
        return read_meaning(phrase) if phrase else None

    def meaning_of(self, option: Option) -> Meaning | None:
        """What an option does. A key that names its value outranks one that does not."""
        for choice, meaning in self._options.get(option.name, ()):
            if choice is None or (option.value and choice.matches(option.value.text)):
                return meaning
        return None

    @cached_property
    def syntax(self) -> Syntax:
        if self._parent and not self._table.keys() & {"options", "values", "style"}:
            return self._parent.syntax
        values: list[str] = []
        pairs: list[str] = []
        flags, attached = [], []
        for name, cases in self._options.items():
            roles = max((meaning.roles for _, meaning in cases), key=len)
            if not roles:
                flags.append(name)
            elif roles[0].optional:
                attached.append(name)
            else:
                (pairs if len(roles) > 1 else values).append(name)
        return Syntax(values, flags, attached=attached, pairs=pairs, style=self._style)

    def subcommand(self, words: Sequence[Value]) -> "tuple[Entry, list[int]] | None":
        """The subcommand that `words` name, and the positions of the words that name it."""
        if not self._commands and not self._verbs:
            return None
        parsed = self.syntax.parse(words)
        texts = [operand.text for operand in parsed.operands[:_VERB_DEPTH]]
        for start in self._starts(words, parsed):
            for pattern, entry in self._commands:
                named = texts[start : start + len(pattern)]
                if len(named) == len(pattern) and all(map(Choice.matches, pattern, named)):
                    return entry, parsed.positions[: start + len(pattern)]
        for choice, entry in self._verbs:
            for index, text in enumerate(texts):
                if choice.matches(text):
                    return entry, parsed.positions[: index + 1]
        return None

    def _starts(self, words: Sequence[Value], parsed: Arguments) -> Iterator[int]:
        """Where the subcommand may start: an operand after an unlisted option may be its value."""
        yield 0
        if "does" in self._table:
            return
        for index, position in enumerate(parsed.positions[:2]):
            before = words[position - 1].text if position else ""
            if not before.startswith("-") or "=" in before or self.syntax.declares(before):
                return
            yield index + 1

    @cached_property
    def _options(self) -> dict[str, list[tuple[Choice | None, Meaning]]]:
        own: dict[str, list[tuple[Choice | None, Meaning]]] = {}
        for key, phrase in self._table.get("options", {}).items():
            names, equals, value = key.partition("=")
            for name in names.split("|"):
                case = (Choice(value) if equals else None, read_meaning(phrase))
                own.setdefault(name, []).append(case)
        for name in self._table.get("values", "").split():
            own.setdefault(name, []).append((None, read_meaning("<text>")))
        for cases in own.values():
            cases.sort(key=lambda case: case[0] is None)
        return {**self._parent._options, **own} if self._parent else own

    @cached_property
    def _commands(self) -> "list[tuple[list[Choice], Entry]]":
        commands = [
            ([Choice(word) for word in key.split()], Entry(table, self))
            for key, table in self._table.get("commands", {}).items()
        ]
        return sorted(commands, key=lambda command: -len(command[0]))

    @cached_property
    def _verbs(self) -> "list[tuple[Choice, Entry]]":
        verbs = self._table.get("verbs", {})
        return [(Choice(key), Entry(table, self)) for key, table in verbs.items()]


class Selection(NamedTuple):
    """The entry that describes a command.

    Attributes:
        path: The words that named the subcommand.
        before: The other words up to the last of those, which are all options.
        after: The words that follow it.
    """

    entry: Entry
    path: list[str]
    before: list[Value]
    after: Sequence[Value]


def select(entry: Entry, words: Sequence[Value]) -> Selection:
    """Follow subcommands as far down as `words` go."""
    path: list[str] = []
    before: list[Value] = []
    while found := entry.subcommand(words):
        entry, positions = found
        end = positions[-1] + 1
        path.extend(words[position].text for position in positions)
        before.extend(word for index, word in enumerate(words[:end]) if index not in positions)
        words = words[end:]
    return Selection(entry, path, before, words)
