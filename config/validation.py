"""Checks a config file's data against the schema."""

import dataclasses
import difflib
import functools
import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from guard_gateway.config.document import UNUSUAL_SPACE, line_of
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.schema import Config
from guard_gateway.config.spellings import misspellings

Location = tuple[str | int, ...]
Table = typing.TypeVar("Table")

_NOT_KEYS = ("project_rules", "managed")
_SHAPES = {
    "tuple_type": 'must be a list. Write it as ["a", "b"], or give each entry a [[double]] header',
    "string_type": "must be text. Put it in quotes",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dataclass_type": "must be a table. Give it a [header] with its keys below",
    "dict_type": "must be a table. Give it a [header] with its keys below",
    "missing": "is missing. Add it",
}


class InvalidKeys(ConfigError):
    """`faults` say what is wrong; the message adds the file and line of each."""

    def __init__(self, path: Path, text: str, problems: Sequence[tuple[Location, str]]) -> None:
        lines = (f"{path}, line {line_of(text, where)}: {what}" for where, what in problems)
        super().__init__("\n".join(lines))
        self.faults = [what for _, what in problems]


def validate(path: Path, text: str, data: Mapping[str, Any]) -> Config:
    """The Config in `data`, which was parsed from `text`. Raises ConfigError."""
    try:
        if not (problems := list(_unknown_keys(Config, data, ()))):
            config = _validator().validate_python(_dates_as_text(data))
            if not (problems := [*_pasted_rules(config), *misspellings(config)]):
                return config
    except ValidationError as error:
        problems = [(each["loc"], _explain(each)) for each in error.errors()]
    raise InvalidKeys(path, text, problems[:5])


def validate_table(shape: type[Table], path: Path, text: str, data: Mapping[str, Any]) -> Table:
    """Like `validate`, for keys that are not the config's."""
    try:
        if not (problems := list(_unknown_keys(shape, data, ()))):
            return TypeAdapter(shape).validate_python(data) if data else shape()
    except ValidationError as error:
        problems = [(each["loc"], _explain(each)) for each in error.errors()]
    raise InvalidKeys(path, text, problems[:5])


def keys_of(table: Any) -> dict[str, Any]:
    """The keys of a schema class, with their types."""
    hints = typing.get_type_hints(table)
    return {f.name: hints[f.name] for f in dataclasses.fields(table) if f.name not in _NOT_KEYS}


def _dates_as_text(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """TOML has dates of its own, and a checked config must survive being kept as JSON."""
    if not isinstance(data.get("rules"), list):
        return data
    rules = [
        rule | {"expires": rule["expires"].isoformat()}
        if isinstance(rule, dict) and isinstance(rule.get("expires"), date)
        else rule
        for rule in data["rules"]
    ]
    return {**data, "rules": rules}


@functools.cache
def _validator() -> TypeAdapter[Config]:
    return TypeAdapter(Config)


def _unknown_keys(shape: Any, data: Any, at: Location) -> Iterator[tuple[Location, str]]:
    origin, inner = typing.get_origin(shape), typing.get_args(shape)
    if dataclasses.is_dataclass(shape) and isinstance(data, dict):
        known = keys_of(shape)
        for name, value in data.items():
            if name in known:
                yield from _unknown_keys(known[name], value, (*at, name))
            else:
                yield (*at, name), f"unknown key `{_dotted((*at, name))}`. {_hint(name, known)}"
    elif origin is tuple and isinstance(data, list):
        for index, value in enumerate(data):
            yield from _unknown_keys(inner[0], value, (*at, index))
    elif origin is Mapping and isinstance(data, dict):
        for name, value in data.items():
            yield from _unknown_keys(inner[1], value, (*at, name))


def _pasted_rules(config: Config) -> Iterator[tuple[Location, str]]:
    """Commands that look right and can never match, as they come from a web page or a chat."""
    for index, rule in enumerate(config.rules):
        at, command = ("rules", index, "command"), rule.command or ""
        if re.search(UNUSUAL_SPACE, command):
            yield at, "`command` holds an unusual space. Replace it with a plain one."
        elif re.search(r"(?:^| )[\u2010-\u2015\u2212]+\w", command):
            yield at, "`command` holds a long dash. Replace it with plain hyphens."


def _hint(name: str, known: Mapping[str, Any]) -> str:
    if name in keys_of(Config):
        return f"Move `{name}` above the first [table]."
    if name.lower() in ("key", "api_key", "token"):
        return "Keys never go in a file: store it with `guard auth set`."
    for table, shape in keys_of(Config).items():
        if dataclasses.is_dataclass(shape) and name in keys_of(shape):
            return f"Put it under [{table}]."
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)
    return f"Did you mean `{nearest[0]}`?" if nearest else "Remove it."


def _explain(error: ErrorDetails) -> str:
    # The value itself is left out: it may be a key that was pasted in the wrong place.
    name = _dotted(error["loc"])
    if error["type"] == "literal_error":
        return f"`{name}` must be {error['ctx']['expected']}."
    if error["type"] in _SHAPES:
        return f"`{name}` {_SHAPES[error['type']]}."
    if error["type"] == "greater_than_equal":
        return f"`{name}` must be greater than or equal to {error['ctx']['ge']}."
    what = f"{error['msg'].removeprefix('Value error, ')}."
    return f"`{name}`: {what}" if name else what


def _dotted(location: Sequence[str | int]) -> str:
    return ".".join(part for part in location if isinstance(part, str))
