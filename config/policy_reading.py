"""Reads the managed policy's files into layers. A file with a fault is never skipped."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from guard_gateway import __version__
from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.layers import LISTS_THAT_TIGHTEN, Layer, layer_of, read_layer
from guard_gateway.config.policy_files import PolicyFile, digest_of
from guard_gateway.config.policy_schema import Lock, PolicyKeys
from guard_gateway.config.salvage import restricting_tables
from guard_gateway.config.schema import Config, UserRule


class PolicyLayers(NamedTuple):
    """With an `error`, everything is locked, and a faulty file's layers only restrict."""

    layers: tuple[Layer, ...]
    files: tuple[str, ...]
    locked: tuple[str, ...]
    digest: str
    error: ConfigError | None


# Unlike the user's files, it has no checked copy on disk, since that would be the user's to edit.
@functools.lru_cache(4)
def read_policy(files: tuple[PolicyFile, ...]) -> PolicyLayers:
    layers: list[Layer] = []
    locked: list[str] = []
    error = None
    for file in files:
        try:
            layer, own = read_policy_file(file)
            layers.append(layer)
            locked += own.locked
        except ConfigError as fault:
            why = f"The managed policy cannot be used. Tell your administrator: {fault}"
            error = error or ConfigError(why)
            layers += _restrictions(file)
            locked += get_args(Lock)
    paths = tuple(str(file.path) for file in files)
    return PolicyLayers(tuple(layers), paths, (*dict.fromkeys(locked),), digest_of(files), error)


def read_policy_file(file: PolicyFile) -> tuple[Layer, PolicyKeys]:
    """Raises ConfigError."""
    from guard_gateway.config.validation import validate_table

    if file.fault:
        raise ConfigError(file.fault)
    text = document.decode(file.path, file.content)
    data = document.parse(file.path, text)
    own = {name: data.pop(name) for name in list(data) if _is_own(name)}
    # First of all, since a newer policy may have keys that this guard takes for mistakes.
    needed = {name: value for name, value in own.items() if name == "min_version"}
    oldest = validate_table(PolicyKeys, file.path, text, needed).min_version
    if _numbers(oldest) > _numbers(__version__):
        raise ConfigError(
            f"{file.path} needs guard {oldest} or later, and this is {__version__}. Upgrade guard."
        )
    return layer_of(file.path, text, data), validate_table(PolicyKeys, file.path, text, own)


def _is_own(name: str) -> bool:
    """Whether `name` is a key that only a policy has, or most like one if it is misspelt."""
    from difflib import get_close_matches

    from guard_gateway.config.validation import keys_of

    own = keys_of(PolicyKeys)
    return any(each in own for each in get_close_matches(name, [*own, *keys_of(Config)], n=1))


def _numbers(version: str) -> list[int]:
    release = re.split("[^0-9.]", version)[0].strip(".")
    return [*map(int, release.split(".")), 0, 0, 0][:4]


def _restrictions(file: PolicyFile) -> Iterator[Layer]:
    for table in restricting_tables(file.content):
        with suppress(ConfigError):
            layer = read_layer(file.path, table)
            rules = tuple(rule for rule in layer.config.rules if _only_restricts(rule))
            keys = tuple(key for key in layer.keys if key[-1] in (*LISTS_THAT_TIGHTEN, "rules"))
            yield Layer(file.path, replace(layer.config, rules=rules), keys)


def _only_restricts(rule: UserRule) -> bool:
    """An `ask` for a rule's id lowers a hard rule."""
    return rule.verdict == "deny" or (rule.verdict == "ask" and not rule.rule)
