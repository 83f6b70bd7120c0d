"""Typed access to a host's JSON. It stands in for pydantic, which is too slow to load per call."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from guard_gateway.config.errors import PayloadError

T = TypeVar("T")

_JSON_NAMES = {str: "a string", bool: "true or false", dict: "an object", list: "a list"}
_LONGEST_FOLDER = 4096
_HOLDERS = (dict, list, tuple)


def need(payload: Mapping[str, Any], name: str, kind: type[T]) -> T:
    """The field `name`, which must be there and be a `kind`. Raises PayloadError."""
    value = payload.get(name)
    if not isinstance(value, kind):
        found = "is missing" if value is None else f"is not {_JSON_NAMES.get(kind, kind.__name__)}"
        raise PayloadError(f"the field `{name}` {found}")
    return value


def maybe(payload: Mapping[str, Any], name: str, default: T) -> T:
    """The field `name`, which must have the type of `default` if it is there."""
    return default if payload.get(name) is None else need(payload, name, type(default))


def as_folder(cwd: str) -> str:
    """`cwd`, which must be text that could name a folder. Raises PayloadError."""
    is_odd = not cwd.isprintable() and re.search("[\0\ud800-\udc7f\udd00-\udfff]", cwd)
    if is_odd or len(cwd) > _LONGEST_FOLDER:
        raise PayloadError("the field `cwd` is not a path")
    return cwd


def nests_deeper(value: object, levels: int) -> bool:
    """Whether JSON data has more than `levels` of objects and lists within one another."""
    holders: list[Any] = [(value,)]
    for _ in range(levels + 1):
        holders = [
            inner
            for each in holders
            for inner in (each.values() if isinstance(each, dict) else each)
            if type(inner) is not str and isinstance(inner, _HOLDERS)
        ]
        if not holders:
            return False
    return True


def strings_in(value: object) -> list[str]:
    """Every string value within JSON data, in order."""
    found: list[str] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, Mapping):
            pending.extend(reversed(list(item.values())))
        elif isinstance(item, list | tuple):
            pending.extend(reversed(item))
    return found


def with_strings(value: Any, strings: list[str] | tuple[str, ...]) -> Any:
    """A copy of JSON data in which `strings` take the places of `strings_in(value)`."""
    fresh = iter(strings)

    def copy(item: Any) -> Any:
        if isinstance(item, str):
            return next(fresh)
        if isinstance(item, Mapping):
            return {name: copy(each) for name, each in item.items()}
        if isinstance(item, list | tuple):
            return [copy(each) for each in item]
        return item

    return copy(value)
