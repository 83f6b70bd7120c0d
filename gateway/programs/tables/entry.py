"""A table's description of one program or subcommand, and how a command's words select one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from guard_gateway.programs.arguments import Arguments, Option, Style, Syntax
from guard_gateway.programs.tables.meaning import Meaning, read_meaning
from guard_gateway.shell.commands import Value

# No command line puts its verb deeper than this, and later words are names that a user chose.
_VERB_DEPTH = 6
LISTS = ("flags", "values", "variables")
_NOT_NAMES = ("$", "-NUM")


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

    Attributes:
        is_open: Words that it does not list are ignored, as in a user's table without `flags`.
    """

    def __init__(
        self, table: Mapping[str, Any] | str, parent: "Entry | None" = None, is_open: bool = False
    ) -> None:
        self._table: Mapping[str, Any] = {"does": table} if isinstance(table, str) else table
        self._parent = parent
        self.code: str | None = self._table.get("code")
        self.prints: str | None = self._table.get("prints")
        self.is_open = is_open
        self._style: Style = self._table.get("style", parent._style if parent else "exact")

    def extended(self, lists: "Entry") -> "Entry":
        """This entry with the lists of another, for the words of which it says nothing itself."""
        added = {key: lists._table.get(key, "") for key in LISTS}
        return Entry(self._table, Entry(added, self._parent))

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

    def only_lists(self, option: Option) -> bool:
        """Whether the option is among `values`, where nothing is said of what its value is."""
        return option.name in self._table.get("values", "").split()

    def explains(self, option: Option) -> bool:
        """Whether the option is spelt as the table lists it, with a value that it provides for."""
        by_value = any(choice for choice, _ in self._options.get(option.name, ()))
        if option.written or (by_value and not all(each.known for each in option.values)):
            return "*" in self._flags
        if self.meaning_of(option) is not None or option.name == "--help" or "*" in self._flags:
            return True
        return self._fits_pattern(option.name + "".join(each.text for each in option.values))

    @property
    def takes_any_word(self) -> bool:
        """Whether a word that is not known yet is harmless, even if it is an option."""
        return "*" in self._flags or "$" in self._flags

    def lists_variable(self, name: str) -> bool:
        if self.is_open or self._variables.matches(name):
            return True
        return self._parent is not None and self._parent.lists_variable(name)

    @cached_property
    def _variables(self) -> Choice:
        return Choice("|".join(self._table.get("variables", "").split()))

    @cached_property
    def _flags(self) -> frozenset[str]:
        own = frozenset(self._table.get("flags", "").split())
        return own | self._parent._flags if self._parent else own

    @cached_property
    def _patterns(self) -> Choice:
        return Choice("|".join(each for each in self._flags if "*" in each[1:]))

    def _fits_pattern(self, word: str) -> bool:
        return (word[1:].isdecimal() and "-NUM" in self._flags) or self._patterns.matches(word)

    @cached_property
    def syntax(self) -> Syntax:
        if self._parent and not self._table.keys() & {"options", "flags", "values", "style"}:
            return self._parent.syntax
        values: list[str] = []
        pairs: list[str] = []
        flags, attached = [], []
        for name, cases in self._options.items():
            roles = cases[0][1].roles
            if len(cases) > 1:
                roles = max((meaning.roles for _, meaning in cases), key=len)
            if not roles:
                flags.append(name)
            elif roles[0].optional:
                attached.append(name)
            else:
                (pairs if len(roles) > 1 else values).append(name)
        style, whole = self._style, self._fits_pattern
        return Syntax(values, flags, attached=attached, pairs=pairs, style=style, is_whole=whole)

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
        for cases in own.values():
            cases.sort(key=lambda case: case[0] is None)
        for key, plain in (("values", read_meaning("<text>")), ("flags", Meaning())):
            for name in self._table.get(key, "").split():
                if name not in _NOT_NAMES and "*" not in name:
                    own.setdefault(name, []).append((None, plain))
        return {**self._parent._options, **own} if self._parent else own

    @cached_property
    def _commands(self) -> "list[tuple[list[Choice], Entry]]":
        commands = [
            ([Choice(word) for word in key.split()], Entry(table, self, self.is_open))
            for key, table in self._table.get("commands", {}).items()
        ]
        return sorted(commands, key=lambda command: -len(command[0]))

    @cached_property
    def _verbs(self) -> "list[tuple[Choice, Entry]]":
        verbs = self._table.get("verbs", {})
        return [(Choice(key), Entry(each, self, self.is_open)) for key, each in verbs.items()]


class Selection(NamedTuple):
    """The entry that describes a command.

    Attributes:
        path: The words that named the subcommand.
        before: The other words up to the last of those, which are all options.
        after: The words that follow it.
        unread: The words of `path` that only a wildcard took, and that may be commands themselves.
    """

    entry: Entry
    path: list[str]
    before: list[Value]
    after: Sequence[Value]
    unread: Sequence[Value] = ()


def select(entry: Entry, words: Sequence[Value]) -> Selection:
    """Follow subcommands as far down as `words` go."""
    path: list[str] = []
    before: list[Value] = []
    unread: list[Value] = []
    while found := entry.subcommand(words):
        named = [words[position] for position in found[1]]
        is_verb = any(each is found[0] for _, each in entry._verbs)
        # In `cloud vm d list`, the letter may be short for `delete`, and `list` a name.
        unread += [each for each in named[1:-1] if is_verb and len(each.text) == 1]
        unread += [each for each in named if not each.known]
        entry, positions = found
        end = positions[-1] + 1
        path.extend(words[position].text for position in positions)
        before.extend(word for index, word in enumerate(words[:end]) if index not in positions)
        words = words[end:]
    return Selection(entry, path, before, words, unread)
