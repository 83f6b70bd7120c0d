"""Folds the layers of config into one: the user's, the project's, and the managed policy."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.layers import Key, Layer, Loaded, for_host, overlay, read_layer
from guard_gateway.config.policy_files import PolicyFile, policy_files
from guard_gateway.config.schema import Config, is_locked

__all__ = ["PROJECT_FILE", "Key", "Loaded", "load", "read_layer"]

PROJECT_FILE = ".guard.toml"


class Step(NamedTuple):
    """A layer, and its power over what the layers before it have made.

    `defaults` fills in the keys that they left out. `loosens` sets most keys, as a trusted project
    does. `tightens` only makes them stricter. `floor` undoes all that is looser than itself.
    """

    power: Literal["defaults", "loosens", "tightens", "floor"]
    layer: Loaded


def load(
    folders: Folders,
    project: str | None = None,
    host: str = "",
    *,
    hard_rules: Collection[str] = (),
    file: Path | Layer | None = None,
    began_with: str = "",
    policy: tuple[PolicyFile, ...] | None = None,
) -> Loaded:
    """The config for one host in one project. Errors are returned, not raised.

    Args:
        hard_rules: Those that no project file can switch off.
        file: Stands in for the user's own file.
        began_with: Names the copy of the project's file as it was when the session began.
        policy: The managed policy's files, if they have been read already.
    """
    managed = _managed(policy_files(folders.policy) if policy is None else policy, host)
    loaded, *steps = _own(folders, file or folders.config_file, host)
    if managed and not loaded.layer.error:
        steps.append(Step("defaults", managed))
    if project is not None:
        may_trust = not (managed and is_locked(managed.config, "trust"))
        steps += _project(folders, Path(project, PROJECT_FILE), host, may_trust)
        steps += _earlier(folders, Path(project, PROJECT_FILE), host, began_with)
    if managed:
        steps.append(Step("floor", managed))
    result = loaded.layer
    for step in steps:
        result = _apply(result, step, hard_rules)
    return result


def _apply(loaded: Loaded, step: Step, hard_rules: Collection[str]) -> Loaded:
    power, layer = step
    if power in ("defaults", "floor"):
        from guard_gateway.config.floor import with_defaults, with_floor

        if power == "defaults":
            return with_defaults(loaded, layer)
        return with_floor(loaded, layer, hard_rules)
    combined = overlay(loaded, layer, power == "loosens", hard_rules)
    ignored = () if layer.error else combined.ignored
    return combined._replace(
        ignored=tuple(dict.fromkeys((*loaded.ignored, *ignored))), error=loaded.error or layer.error
    )


def _managed(files: tuple[PolicyFile, ...], host: str) -> Loaded | None:
    if not files:
        return None
    from guard_gateway.config.floor import policy_alone
    from guard_gateway.config.policy_reading import read_policy

    return policy_alone(read_policy(files), host)


def _own(folders: Folders, file: Path | Layer, host: str) -> list[Step]:
    """The first step is what the fold starts from."""
    if isinstance(file, Layer):
        return [Step("loosens", for_host(file, host))]
    content = None
    try:
        content = document.read_bytes(file)
        return [Step("loosens", for_host(_layer(folders, file, content), host))]
    except ConfigError as error:
        from guard_gateway.config.salvage import salvage

        start = Step("loosens", Loaded(salvage(content or b"", host), {}, error=error))
        return [start, *_sound_tables(file, content, error)]


def _project(folders: Folders, path: Path, host: str, may_trust: bool) -> list[Step]:
    content = None
    try:
        if (content := document.read_bytes(path)) is None:
            return []
        from guard_gateway.config.trust import is_trusted

        asked = for_host(_layer(folders, path, content), host)
        trusted = may_trust and is_trusted(folders, path, content)
        return [Step("loosens" if trusted else "tightens", asked)]
    except ConfigError as error:
        return [_failure(error), *_sound_tables(path, content, error)]


def _earlier(folders: Folders, path: Path, host: str, name: str) -> list[Step]:
    if not name:
        return []
    from guard_gateway.config.first_seen import copy_named

    try:
        content = copy_named(folders, name)
    except ConfigError as error:
        return [_failure(error)]
    try:
        return [Step("tightens", for_host(read_layer(path, content), host))]
    except ConfigError:
        # It may have been mended since, and the error of a file that is gone could not be.
        return list(_sound_tables(path, content, None))


def _failure(error: ConfigError) -> Step:
    return Step("tightens", Loaded(Config(), {}, error=error))


def _sound_tables(path: Path, content: bytes | None, error: ConfigError | None) -> Iterator[Step]:
    """What restricts in a broken file, so that a typo opens no secret to reads.

    Its denials only ask, since the rules that make exceptions to them may be the broken ones.
    """
    from guard_gateway.config.salvage import restricting_tables

    for table in restricting_tables(content or b""):
        with suppress(ConfigError):
            asked = for_host(read_layer(path, table), "")
            stopping = (r for r in asked.config.rules if r.verdict in ("ask", "deny"))
            rules = tuple(replace(rule, verdict="ask") for rule in stopping if not rule.rule)
            config = replace(asked.config, rules=rules)
            yield Step("tightens", asked._replace(config=config, error=error))


def _layer(folders: Folders, path: Path, content: bytes | None) -> Layer:
    if not content:
        return Layer(path, Config(), ())
    from guard_gateway.config.checked import checked

    return Layer(path, *checked(folders, path, content, lambda: read_layer(path, content)[1:]))
