"""Where each file descriptor leads."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from guard_gateway.shell.commands import Redirect, Value
from guard_gateway.shell.values import EMPTY, concatenate, unknown
from guard_gateway.text.patterns import lazy_pattern

_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_NUMBERED = lazy_pattern(r"(?:/dev/fd/)?([0-9]{1,9})-?")
# Bash gives `{name}>file` the first free descriptor from here on.
FIRST_NAMED = 10


class File(NamedTuple):
    modes: tuple[Literal["read", "write", "append"], ...]
    path: Value


class Pipe:
    """Collects what is printed into a pipe, a substitution or the script's own output.

    `guards` is the number of conditions around it: output from under more may never come.
    `stage` is the command that stands before the `|`.
    """

    def __init__(self, guards: int, captured: bool = True) -> None:
        self.guards = guards
        self.captured = captured
        self.stage: object = None
        self._parts: list[Value] = []

    def write(self, output: Value, certain: bool) -> None:
        if output.text or output.sources or not output.known:
            self._parts.append(output if certain else unknown(output.text, [output]))

    def content(self) -> Value:
        parts = self._parts
        if any(part.text for part in parts):
            parts = [part if part.text or part.known else unknown("$?\n", [part]) for part in parts]
        return concatenate(parts) if parts else EMPTY


# A Value is input that is already there. None is the terminal, or closed.
Target: TypeAlias = File | Pipe | Value | None
Table: TypeAlias = Mapping[int, Target]


def initial_table(stdin: Value | None, redirects: Iterable[Redirect], output: Pipe) -> Table:
    table: dict[int, Target] = {0: stdin, 1: output}
    for redirect in redirects:
        for descriptor in redirect.descriptors:
            if descriptor or stdin is None:
                table[descriptor] = File((redirect.mode,), redirect.path)
    return table


def redirect(
    table: dict[int, Target], descriptor: int | None, operator: str, word: Value
) -> File | None:
    """Apply one redirect to the table, and return the file that it opens, if any."""
    numbers = [(0 if operator[0] == "<" else 1) if descriptor is None else descriptor]
    copied = _copied(operator, word, table)
    opened = None
    if operator[0] == "&" or (operator == ">&" and descriptor is None and copied is None):
        numbers = [1, 2]
    target: Target
    if operator.startswith("<<"):
        target = concatenate([word, Value("\n")]) if operator == "<<<" else word
    elif copied is not None:
        target = table.get(copied)
    elif operator == "<&":
        target = word  # a coprocess's output, or a descriptor that is not known
    elif operator == "<>":
        target = opened = File(("read", "append"), word)
    elif operator[0] == "<":
        target = opened = File(("read",), word)
    else:
        target = opened = File(("append" if operator.endswith(">>") else "write",), word)
    for number in numbers:
        table[number] = target
    return opened


def _copied(operator: str, word: Value, table: Table) -> int | None:
    """The descriptor that a redirect copies. Closing one copies -1, which leads nowhere."""
    if operator[-1] == "&" and word.text == "-":
        return -1
    if operator[-1] == "&" or word.text.startswith("/dev/fd/"):
        match = _NUMBERED.fullmatch(word.text)
        if match and (operator[-1] == "&" or int(match[1]) in table):
            return int(match[1])
    return _STANDARD.get(word.text)


def open_files(table: Table, opened: Iterable[File]) -> tuple[Redirect, ...]:
    """A command's files: those that it opens itself, and those on its standard descriptors."""
    files: dict[File, set[int]] = {file: set() for file in opened}
    for descriptor, target in table.items():
        if isinstance(target, File) and (descriptor <= 2 or target in files):
            files.setdefault(target, set()).add(descriptor)
    return tuple(
        Redirect(mode, file.path, frozenset(descriptors))
        for file, descriptors in files.items()
        for mode in file.modes
    )


def kept_open(table: Table) -> Table:
    """The table for commands that share its files, and so add to what the others wrote."""
    return {
        number: File(("append",), target.path)
        if isinstance(target, File) and target.modes == ("write",)
        else target
        for number, target in table.items()
    }
