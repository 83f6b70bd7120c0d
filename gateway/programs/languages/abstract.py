"""What is known of a value in a program: the texts that it may be, and where they came from."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, sources_of, with_text

# Stands for an unknown part of a text. If the text goes to a shell, it is unknown there too.
GAP = "${value}"
# Stands for the texts past `MAX_VALUES`, which were there to be read. Acting on it asks.
REST = "${left_unread}"
# A list may hold many texts. Those that multiply, by branches and joins, are held to few.
MAX_VALUES = 512
_MAX_GROWTH = 16
_MAX_TEXT = 1 << 20


class AbstractValue(NamedTuple):
    """A value in a program.

    Attributes:
        values: Each text that it may be. For a collection, those of all its members.
        name: The full name of the module or function that it is, if it is one.
        items: The members of a list, in order.
        kind: What it is, where that matters: `path`, `socket`, `function`, `w` for an open file.
        is_forced: It is a record of options with `force: true`.
    """

    values: tuple[Value, ...] = (Value(GAP, known=False),)
    name: str = ""
    items: "tuple[AbstractValue, ...] | None" = None
    kind: str = ""
    is_forced: bool = False

    @property
    def text(self) -> str | None:
        """Its one certain text."""
        only = self.values[0]
        return only.text if len(self.values) == 1 and only.known and self.items is None else None

    @property
    def value(self) -> Value:
        """One value that stands for all that it may be."""
        return self.values[0] if len(self.values) == 1 else vague([self]).values[0]


ANYTHING = AbstractValue()


def literal(text: str) -> AbstractValue:
    return AbstractValue((Value(text),))


def vague(made_from: Iterable[AbstractValue]) -> AbstractValue:
    """An unknown value that carries the sources of others."""
    sources = sources_of(value for obj in made_from for value in obj.values)
    return AbstractValue((Value(GAP, False, False, sources),)) if sources else ANYTHING


def from_values(values: Iterable[Value], kind: str = "", most: int = MAX_VALUES) -> AbstractValue:
    kept = tuple(dict.fromkeys(values))
    if len(kept) > _MAX_GROWTH and sum(len(each.text) for each in kept) > _MAX_TEXT:
        most = _MAX_GROWTH
    if len(kept) > most:
        text = REST if len(kept) > MAX_VALUES or is_cut(kept) else GAP
        kept = (*kept[: most - 1], Value(text, False, False, sources_of(kept)))
    return AbstractValue(kept or ANYTHING.values, kind=kind)


def is_cut(values: Iterable[Value]) -> bool:
    """Whether some of the texts were left out for their number."""
    return any(not each.known and REST in each.text for each in values)


def either(abstract: Sequence[AbstractValue]) -> AbstractValue:
    """A value that may be any of these."""
    if len(abstract) == 1:
        return abstract[0]
    values = dict.fromkeys(value for obj in abstract for value in obj.values)
    widest = max((len(obj.values) for obj in abstract), default=0)
    multiplies = len(values) > widest + _MAX_GROWTH * len(abstract)
    merged = from_values(values, most=max(widest, _MAX_GROWTH) if multiplies else MAX_VALUES)
    return merged._replace(
        name=next((obj.name for obj in abstract if obj.name), ""),
        kind=next((obj.kind for obj in abstract if obj.kind), ""),
    )


def collection(items: Sequence[AbstractValue]) -> AbstractValue:
    return either(items)._replace(items=tuple(items))


def member(obj: AbstractValue) -> AbstractValue:
    """Any one member of a collection."""
    return obj._replace(items=None)


def joined(abstract: Sequence[AbstractValue], separator: str = "") -> AbstractValue:
    """The texts of values, one after another."""
    return combined(abstract, lambda values: concatenate(values, separator))


def combined(
    abstract: Sequence[AbstractValue], combine: Callable[[Sequence[Value]], Value]
) -> AbstractValue:
    most = max([_MAX_GROWTH, *(len(obj.values) for obj in abstract)])
    if sum(len(obj.values[0].text) for obj in abstract) * most > _MAX_TEXT * _MAX_GROWTH:
        return vague(abstract)
    choices = itertools.product(*(obj.values for obj in abstract))
    values = [combine(each) for each in itertools.islice(choices, most)]
    if next(choices, None) is not None:
        text = REST if any(is_cut(obj.values) for obj in abstract) else GAP
        values[-1] = with_text(vague(abstract).value, text)
    return from_values(values)


def changed(obj: AbstractValue, change: Callable[[str], str]) -> AbstractValue:
    """A value with each known text changed."""
    return from_values(
        (with_text(each, change(each.text)) if each.known else each for each in obj.values),
        obj.kind,
    )


def flattened(abstract: Iterable[AbstractValue]) -> list[AbstractValue]:
    """The values, with each list replaced by its members."""
    return [each for obj in abstract for each in ((obj,) if obj.items is None else obj.items)]
