"""Where in a script the interpreter is."""

from typing import NamedTuple

from guard_gateway.datatypes.limits import MAX_NESTING
from guard_gateway.shell.state import State
from guard_gateway.shell.syntax import TooComplex
from guard_gateway.shell.variables import Content


class Activation(NamedTuple):
    """A function that is running, with the counts of `Nesting` when it was called."""

    name: str
    arguments: Content
    guards: int
    forks: int


class Nesting(NamedTuple):
    """The constructs around a statement.

    Attributes:
        exits: Collects the states in which `exit` is reached; `returns` and `loops` do the same
            for the function and for each enclosing loop.
        shadowed: What the function's local variables held before it.
        guards: How many conditions decide whether the statement runs.
        forks: How many pipelines and `&` it is under.
        turns: How many times the loops around it repeat it.
        tested: Its status is looked at, so `set -e` does not apply.
        aliases: Those being expanded.
        missing: A file that a test around the statement has found not to exist.
        follows: The literal words of the commands that `&&` joins it to.
    """

    depth: int
    exits: list[State]
    returns: list[State] | None = None
    loops: tuple[list[State], ...] = ()
    shadowed: dict[str, tuple[Content, ...]] | None = None
    calls: tuple[Activation, ...] = ()
    guards: int = 0
    forks: int = 0
    turns: int = 1
    tested: bool = False
    aliases: frozenset[str] = frozenset()
    missing: str = ""
    follows: tuple[tuple[str, ...], ...] = ()

    def deeper(self) -> "Nesting":
        if self.depth >= MAX_NESTING:
            raise TooComplex(f"it is nested more than {MAX_NESTING} levels deep")
        return self._replace(depth=self.depth + 1)

    def guarded(self) -> "Nesting":
        return self._replace(guards=self.guards + 1)
