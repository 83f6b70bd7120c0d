"""A shell's variables, kept so that a step costs what it changes, however much there is."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from guard_gateway.shell.commands import Value

# A variable's elements: none if it is unset, one if it is no array.
Content: TypeAlias = tuple[Value, ...]
Possible: TypeAlias = tuple[Content, ...]

_FEW = 32


class _Change(NamedTuple):
    number: int
    names: tuple[str, ...]
    earlier: "_Change | None"


class Variables(dict[str, Possible]):
    """Each possible content of each variable. Never changed in place once it is handed out."""

    _last: _Change | None = None

    def updated(self, changes: Mapping[str, Possible], removed: Iterable[str] = ()) -> "Variables":
        made = Variables(self)
        made.update(changes)
        gone = [name for name in removed if made.pop(name, None) is not None]
        last = self._last = self._last or _Change(0, (), None)
        made._last = _Change(last.number + 1, (*changes, *gone), last)
        return made

    def differences(self, other: "Variables") -> set[str]:
        """At least the names that differ: those changed since the two parted, or else all."""
        names: set[str] = set()
        if self is other:
            return names
        ours, theirs, left = self._last, other._last, len(self)
        while ours and theirs and left >= 0:
            if ours is theirs:
                return names
            later, theirs = (ours, theirs) if ours.number >= theirs.number else (theirs, ours)
            names.update(later.names)
            ours, left = later.earlier, left - 1 - len(later.names)
        return self.keys() | other.keys()


class _Many(tuple[Content, ...]):
    """Contents that a loop piles up. `seen` has them all, and is shared with what they grow to."""

    seen: set[Content]


def union(first: Possible, second: Possible) -> Possible:
    """The contents of both, each once and in order."""
    short, long = (first, second) if len(first) < len(second) else (second, first)
    if len(long) <= _FEW:
        return tuple(dict.fromkeys(first + second))
    if long[: len(short)] == short or (long is first and long[-len(short) :] == short):
        return long
    if isinstance(long, _Many) and long.seen.isdisjoint(short):
        made = _Many(first + second)
        made.seen = long.seen
        made.seen.update(short)
    else:
        members = dict.fromkeys(first + second)
        made = _Many(members)
        made.seen = set(members)
    return made
