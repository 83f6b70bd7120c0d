"""A config that a program hands to the library, in place of the user's file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from guard_gateway.config.errors import ConfigError
from guard_gateway.config.layers import Layer, layer_of
from guard_gateway.config.validation import InvalidKeys

_NAME = "Gateway(config=...)"


def layer_in_code(config: object) -> Layer:
    """A checked copy of `config`. Raises ConfigError."""
    if not isinstance(config, Mapping):
        kind = type(config).__name__
        raise ConfigError(f"{_NAME} takes a dict with the keys of config.toml, not a {kind}.")
    try:
        return layer_of(Path(_NAME), "", _as_toml_gives(config))
    except InvalidKeys as error:
        raise ConfigError(f"{_NAME}: {' '.join(error.faults)}") from None
    except RecursionError:
        raise ConfigError(f"{_NAME} is nested too deeply. Flatten it.") from None


def _as_toml_gives(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_toml_gives(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_as_toml_gives, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
