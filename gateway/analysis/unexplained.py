"""The one check behind `allow`: each option, variable and operand is listed, or has a role.

Handlers and tables can only add effects. A word that they overlook is reported here as unknown.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from guard_gateway.analysis import paths
from guard_gateway.analysis.ledger import Frame, Ledger
from guard_gateway.datatypes.effects import Kind
from guard_gateway.programs.tables.entry import Entry
from guard_gateway.programs.tables.reading import Reading
from guard_gateway.programs.tables.shipped import borrows_entry
from guard_gateway.shell.commands import SimpleCommand, Value
from guard_gateway.shell.values import changed_names
from guard_gateway.workspace.folders import is_within

if TYPE_CHECKING:
    from guard_gateway.analysis.invocation import Invocation

# These give a number, a hash, a branch or a full path: `$((n + 1))`, `$(git merge-base …)`.
_VARIABLE = r"\$[$?#]|\$\{#\w+\}|\$\{?(PWD|OLDPWD|HOME|USER|UID|PPID|RANDOM|SECONDS|TMPDIR)\b\}?"
_REVISIONS = r"( --(short|verify|abbrev-ref|show-toplevel|reverse|no-merges|count)| \w[\w./~^@-]*)+"
_COMMAND = (
    rf"git rev-(parse|list){_REVISIONS}( 2>/dev/null)?"
    r"|(git (merge-base|branch --show-current|describe)|go env GO(PATH|ROOT|MODCACHE)|npm root"
    r"|brew --prefix|pwd|nproc|whoami|which|pgrep|lsof -t|id -|realpath)[^;&|()`\n]{0,200}"
    # The number of a line, as in `grep -n main app.py | head -1 | cut -d: -f1`.
    r"""|grep -a?n ('[^']*'|"[^"$`]*"|\w+) [\w./"$][^\s;&|()`*]*( \| (head|tail) -n? ?1)?"""
    r" \| cut -d: -f1( \| (head|tail) -n? ?1)?"
)
# Any of them may be empty, so what follows counts too. It is compiled only when it is needed.
_NO_DASH = rf"\$\(\(|({_VARIABLE}|\$\(({_COMMAND})\)|`({_COMMAND})`)(?![-$`}}])"
# One word is enough to withhold `allow`, and a few are enough to say why.
_MAX_NAMED = 8


class Unexplained:
    """Gathers the words that no table explains, and reports them once the action has been read.

    A variable has to wait that long: `export RUST_LOG=1; cargo test | tail` hands it to programs
    that have no use for it too, so it is enough that one which gets it lists it.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._handed: tuple[str, ...] = ()
        self._ledger = ledger
        self._words: list[tuple[Frame, str, str]] = []
        self._variables: dict[tuple[str, str], Frame] = {}
        self._listed: set[tuple[str, str]] = set()
        self._last_given: dict[Entry, Mapping[str, Value]] = {}

    @contextmanager
    def handing_on(self, frame: Frame, args: Sequence[Value]) -> Iterator[None]:
        """Follow a task whose text gets these words at its end, as after `npm test --`."""
        outer = self._handed
        if args and not frame.trusted and not outer:
            self._handed = tuple(each.text if each.known else "$UNKNOWN" for each in args)
        try:
            yield
        finally:
            self._handed = outer

    def frame_for(self, frame: Frame, command: SimpleCommand) -> Frame:
        """Trust in a committed task does not reach to the words that its caller adds."""
        count = len(self._handed)
        if not (count and frame.trusted and frame.command[-count:] == self._handed):
            return frame
        own = {*frame.command[:-count], *(f"{n}={v.text}" for n, v in command.env.items())}
        # An option is named without its value.
        own |= {word.partition("=")[0] for word in own if word[:1] == "-"}
        return frame._replace(trusted=False, committed=frozenset(own))

    def note_variable(self, call: "Invocation", name: str, value: Value) -> None:
        """Note a variable that is harmless only if the table of a program lists it."""
        if self._is_agents(call.frame, f"{name}={value.text}"):
            self._variables.setdefault((name, value.text), call.frame)

    def check(self, call: "Invocation") -> None:
        """Note what the tables have left of a command, now that its handler has run."""
        env = call.command.env
        for reading in call.readings:
            for name in changed_names(env, self._last_given.get(reading.entry, {})):
                if reading.entry.lists_variable(name):
                    self._listed.add((name, env[name].text))
            self._last_given[reading.entry] = env
            if reading.entry.is_open or call.frame.trusted:
                continue
            for word, why in _left_over(call, reading):
                if len(self._words) < _MAX_NAMED and self._is_agents(call.frame, word):
                    self._words.append((call.frame, word, why))

    def _is_agents(self, frame: Frame, word: str) -> bool:
        """Whether the agent chose the word. What committed code spells out is trusted."""
        is_handed = any(each.partition("=")[0] == word for each in self._handed)
        return not frame.trusted and (is_handed or word not in frame.committed)

    def report(self) -> None:
        variables = [
            (frame, name, "this variable is not in the table of the program")
            for (name, text), frame in self._variables.items()
            if (name, text) not in self._listed
        ]
        for frame, word, why in (*self._words, *variables[:_MAX_NAMED]):
            self._ledger.report(frame, Kind.UNKNOWN, word[:200], detail=why)


def _left_over(call: "Invocation", reading: Reading) -> Iterator[tuple[str, str]]:
    for option in reading.unlisted_options():
        yield option, f"this option is not in the table of {call.program}"
    for operand in reading.spare:
        yield operand.text, f"the table of {call.program} has no place for this word"
    for word in _swallowed_paths(call, reading):
        yield word.text, f"{call.program} may take this for a file, not for an option's value"
    for word in reading.possible_options():
        if _may_be_option(call, word):
            yield word.text, "this word may turn out to be an option"


def _swallowed_paths(call: "Invocation", reading: Reading) -> Iterator[Value]:
    """Files behind a letter that takes a value in a shared entry, but may take none here."""
    if not borrows_entry(call.program):
        return
    for option in reading.parsed.options:
        word = option.value
        if len(option.name) != 2 or word not in call.args or not reading.entry.only_lists(option):
            continue
        path = call.resolve(word) if word and word.known and word.text else None
        if word is None or path is None or call.is_absent(word):
            continue
        if not any(is_within(each.target, path) for each in call.effects):
            yield word


def _may_be_option(call: "Invocation", word: Value) -> bool:
    if word.known:
        return word.glob and word.text[:1] in "*?[" and _has_dashed_file(call)
    if word.text[:1] not in ("", "$", "`") or re.match(_NO_DASH, word.text[:500]):
        return False
    is_listing = bool(word.sources) and all(each.origin == "listing" for each in word.sources)
    return not is_listing or _has_dashed_file(call)


def _has_dashed_file(call: "Invocation") -> bool:
    return len(paths.locate(call.ledger, call.frame, Value("-*", glob=True))) > 1
