"""Ways to make and combine values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from operator import is_not

from guard_gateway.datatypes.effects import Source
from guard_gateway.shell.commands import Value

EMPTY = Value("")
_NO_SOURCES: frozenset[Source] = frozenset()


def sources_of(values: Iterable[Value]) -> frozenset[Source]:
    return _NO_SOURCES.union(*[value.sources for value in values])


def unknown(written: str = "", made_from: Iterable[Value] = ()) -> Value:
    """A value that cannot be known, and that carries the sources of others."""
    return Value(written, False, False, sources_of(made_from))


def concatenate(values: Sequence[Value], separator: str = "") -> Value:
    if len(values) == 1:
        return values[0]
    return Value(
        separator.join([value.text for value in values]),
        all(value.known for value in values),
        any(value.glob for value in values),
        sources_of(values),
    )


def join_words(values: Sequence[Value]) -> Value:
    return concatenate(values, " ")


def changed_names(now: Mapping[str, object], before: Mapping[str, object]) -> Iterator[str]:
    """The names in `now` that hold another object than they did. The rest cost next to nothing."""
    return compress(now, map(is_not, now.values(), map(before.get, now)))


def with_text(value: Value, text: str) -> Value:
    """Text made from `value`, which is as well known as it is and has the same sources."""
    return Value(text, value.known, value.glob, value.sources)
