"""What is known of a value in a program: the texts that it may be, and where they came from."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, sources_of, with_text

# Stands for an unknown part of a text. If the text goes to a shell, it is unknown there too.
GAP = "${value}"
_MAX_VALUES = 16
_MAX_TEXT = 1 << 20


class Thing(NamedTuple):
    """A value in a program.

    Attributes:
        values: Each text that it may be. For a collection, those of all its members.
        name: The full name of the module or function that it is, if it is one.
        items: The members of a list, in order.
        kind: What it is, where that matters: `path`, `socket`, `function`, `w` for an open file.
    """

    values: tuple[Value, ...] = (Value(GAP, known=False),)
    name: str = ""
    items: "tuple[Thing, ...] | None" = None
    kind: str = ""

    @property
    def text(self) -> str | None:
        """Its one certain text."""
        only = self.values[0]
        return only.text if len(self.values) == 1 and only.known and self.items is None else None

    @property
    def value(self) -> Value:
        """One value that stands for all that it may be."""
        return self.values[0] if len(self.values) == 1 else vague([self]).values[0]


ANYTHING = Thing()


def literal(text: str) -> Thing:
    return Thing((Value(text),))


def vague(made_from: Iterable[Thing]) -> Thing:
    """An unknown thing that carries the sources of others."""
    sources = sources_of(value for thing in made_from for value in thing.values)
    return Thing((Value(GAP, False, False, sources),)) if sources else ANYTHING


def from_values(values: Iterable[Value], kind: str = "") -> Thing:
    kept = tuple(dict.fromkeys(values))
    if len(kept) > _MAX_VALUES:
        kept = (*kept[: _MAX_VALUES - 1], Value(GAP, False, False, sources_of(kept)))
    return Thing(kept or ANYTHING.values, kind=kind)


def either(things: Sequence[Thing]) -> Thing:
    """A thing that may be any of these."""
    if len(things) == 1:
        return things[0]
    merged = from_values(value for thing in things for value in thing.values)
    return merged._replace(
        name=next((thing.name for thing in things if thing.name), ""),
        kind=next((thing.kind for thing in things if thing.kind), ""),
    )


def collection(items: Sequence[Thing]) -> Thing:
    return either(items)._replace(items=tuple(items))


def member(thing: Thing) -> Thing:
    """Any one member of a collection."""
    return thing._replace(items=None)


def joined(things: Sequence[Thing], separator: str = "") -> Thing:
    """The texts of things, one after another."""
    return combined(things, lambda values: concatenate(values, separator))


def combined(things: Sequence[Thing], combine: Callable[[Sequence[Value]], Value]) -> Thing:
    if sum(len(thing.values[0].text) for thing in things) > _MAX_TEXT:
        return vague(things)
    choices = itertools.product(*(thing.values for thing in things))
    values = [combine(each) for each in itertools.islice(choices, _MAX_VALUES)]
    if next(choices, None) is not None:
        values[-1] = vague(things).value
    return from_values(values)


def changed(thing: Thing, change: Callable[[str], str]) -> Thing:
    """A thing with each known text changed."""
    return from_values(
        (with_text(each, change(each.text)) if each.known else each for each in thing.values),
        thing.kind,
    )


def flattened(things: Iterable[Thing]) -> list[Thing]:
    """The things, with each list replaced by its members."""
    return [each for thing in things for each in ((thing,) if thing.items is None else thing.items)]
