"""What a shell holds at one point of a script, over all the ways of getting there."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from guard_gateway.datatypes.effects import Source
from guard_gateway.shell.commands import Value
from guard_gateway.shell.descriptors import Table
from guard_gateway.shell.syntax import Function, TooComplex
from guard_gateway.shell.values import unknown
from guard_gateway.shell.variables import Content, Variables, union

MAX_POSSIBILITIES = 16
MAX_FOLDERS = 4

_Item = TypeVar("_Item")


class State(NamedTuple):
    """Never changed in place, so that branches can share it.

    Attributes:
        folders: Each possible working folder.
        variables: Each possible content of each variable. The arguments are kept under `@`, and
            what is no variable (aliases, references) under a name with a space in it.
        functions: Each possible definition; None where there may be none.
        stack: The earlier `folders` that `popd` goes back to.
    """

    folders: tuple[str | None, ...]
    variables: Variables
    table: Table
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, tuple[Function | None, ...]] = {}
    traps: tuple[str, ...] = ()
    stack: tuple[tuple[str | None, ...], ...] = ()
    exits_on_error: bool = False

    def possible(self, name: str) -> tuple[Content, ...]:
        name = self.referent(name)
        if found := self.variables.get(name):
            return found
        if name == "PWD":
            return folder_contents(self.folders, name)
        return (inherited(name),)

    def referent(self, name: str) -> str:
        """The variable that a name stands for, after `declare -n`."""
        reference = self.variables.get("reference " + name)
        return reference[-1][0].text if reference and reference[-1] else name

    def assign(self, name: str, *possible: Content) -> "State":
        changed = self.variables.updated({self.referent(name): distinct(possible)})
        return self._replace(variables=changed)


class Branches(NamedTuple):
    """The state after success and after failure. None where that cannot happen."""

    passed: State | None
    failed: State | None

    @property
    def either(self) -> State | None:
        return merge(self.passed, self.failed)


class WorkLimit:
    """Bounds the work on one script, so that loops and doubling strings cannot blow it up."""

    def __init__(self, size: int) -> None:
        self._left = 60_000 + 4 * size

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooComplex("it expands to more than can be checked")


def inherited(name: str) -> Content:
    """A variable that the text has not set."""
    if " " in name:
        return ()
    if not name.isidentifier():
        return (unknown("$" + name),)
    return (Value("$" + name, False, False, frozenset({Source("variable", name)})),)


def folder_contents(folders: Iterable[str | None], name: str) -> tuple[Content, ...]:
    return tuple((Value(each) if each else unknown("$" + name),) for each in folders)


def blurred(name: str, possible: Iterable[Content]) -> Content:
    """One unknown content that stands for all of these."""
    return (unknown("$" + name, [value for content in possible for value in content]),)


def united(
    name: str, ours: tuple[Content, ...], theirs: tuple[Content, ...]
) -> tuple[Content, ...]:
    """The contents of two branches. Only those that multiply, as by appending, are blurred."""
    possible, most = union(ours, theirs), max(len(ours), len(theirs))
    if len(possible) <= most + MAX_POSSIBILITIES:
        return possible
    return (*possible[: most - 1], blurred(name, possible))


def bounded_folders(folders: Iterable[str | None]) -> tuple[str | None, ...]:
    kept = distinct(folders)
    return kept if len(kept) <= MAX_FOLDERS else distinct((*kept[: MAX_FOLDERS - 1], None))


def distinct(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))


def merge(first: State | None, second: State | None) -> State | None:
    return first or second if first is None or second is None else join(first, second)


def merge_all(states: Iterable[State | None]) -> State | None:
    merged = None
    for state in states:
        merged = merge(merged, state)
    return merged


def gather(states: Sequence[State | None]) -> State | None:
    """The state after all the passes of one command, which may be thousands.

    They are joined by halves, as one at a time would take quadratic time.
    """
    if len(states) <= MAX_POSSIBILITIES:
        return merge_all(states)
    first, second = gather(states[: len(states) // 2]), gather(states[len(states) // 2 :])
    return join(first, second, blurs=False) if first and second else first or second


def join(first: State, second: State, *, blurs: bool = True) -> State:
    """The state after two branches meet."""
    if first is second:
        return first
    changes = {}
    for name in first.variables.differences(second.variables):
        ours, theirs = first.variables.get(name), second.variables.get(name)
        if ours is not theirs:
            ours, theirs = ours or first.possible(name), theirs or second.possible(name)
            changes[name] = united(name, ours, theirs) if blurs else union(ours, theirs)
    functions = first.functions
    if functions is not second.functions:
        functions = {
            name: _definitions(first, second, name) for name in {**functions, **second.functions}
        }
    return State(
        bounded_folders(first.folders + second.folders),
        first.variables.updated(changes) if changes else first.variables,
        first.table if first.table is second.table else {**first.table, **second.table},
        first.exported if first.exported is second.exported else first.exported | second.exported,
        functions,
        distinct(first.traps + second.traps),
        first.stack if first.stack == second.stack else ((None,),),
        first.exits_on_error and second.exits_on_error,
    )


def _definitions(first: State, second: State, name: str) -> tuple[Function | None, ...]:
    both = first.functions.get(name, (None,)) + second.functions.get(name, (None,))
    return tuple({id(each): each for each in both}.values())


def widen(before: State, after: State) -> State:
    """A state that covers any number of further turns of a loop that led from one to the other."""
    state = join(before, after)
    variables = state.variables.updated(
        {
            name: distinct((*possible, blurred(name, possible)))
            for name, possible in state.variables.items()
            if possible != before.variables.get(name) and " " not in name
        }
    )
    moved = (None,) if state.folders != before.folders else ()
    return state._replace(variables=variables, folders=bounded_folders(state.folders + moved))
