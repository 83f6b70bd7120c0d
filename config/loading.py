"""Combines the defaults, the user's file, its host overrides and the project's file."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config, Server, UserRule

PROJECT_FILE = ".guard.toml"

Key = tuple[str, ...]

# From the loosest value to the strictest.
_STRICTNESS: Mapping[str, tuple[object, ...]] = {
    "mode": ("shadow", "enforce", "strict"),
    "access": ("full", "workspace", "task", "read-only"),
    "auto_approve": (True, False),
    "on_ask": ("prompt", "deny"),
    "headless": ("allow", "hold"),
    "trust_annotations": (True, False),
    "screen": (False, True),
}
_LISTS_THAT_TIGHTEN = ("protected", "secret", "protected_branches", "deny")
# These hold URLs and programs, or govern the record of every project.
_USER_ONLY = ("classifier", "judge", "log")


class Loaded(NamedTuple):
    """A config, and how it came about.

    Attributes:
        origins: For each key that is not at its default, where it was set.
        ignored: What the project's file asks for and does not get, with the reason.
        error: A file that could not be used. The config is then what could be salvaged.
    """

    config: Config
    origins: Mapping[Key, str]
    ignored: tuple[str, ...] = ()
    error: ConfigError | None = None


class Layer(NamedTuple):
    """One valid file."""

    path: Path
    config: Config
    keys: tuple[Key, ...]

    def value(self, key: Key) -> Any:
        return value_at(self.config, key)


def read_layer(path: Path, content: bytes) -> Layer:
    """Parse and check one file. Raises ConfigError."""
    text = document.decode(path, content)
    data = document.parse(path, text)
    if not data:
        return Layer(path, Config(), ())
    from guard_gateway.config.validation import validate

    return Layer(path, validate(path, text, data), tuple(_keys_in(data, ())))


def load(
    folders: Folders,
    project: str | None = None,
    host: str = "",
    *,
    hard_rules: Collection[str] = (),
    file: Path | None = None,
) -> Loaded:
    """The config for one host in one project. `file` stands in for the user's own.

    No project file can switch off one of `hard_rules`. Errors are returned, not raised.
    """
    path, content = file or folders.config_file, None
    try:
        content = document.read_bytes(path)
        loaded = _for_host(_layer(folders, path, content), host)
    except ConfigError as error:
        from guard_gateway.config.salvage import salvage

        loaded = _restricted(Loaded(salvage(content or b"", host), {}), path, content, error)
    if project is None:
        return loaded
    path, content = Path(project, PROJECT_FILE), None
    try:
        if (content := document.read_bytes(path)) is None:
            return loaded
        from guard_gateway.config.trust import is_trusted

        asked = _for_host(_layer(folders, path, content), host)
        combined = _overlay(loaded, asked, is_trusted(folders, path, content), hard_rules)
        return combined._replace(error=loaded.error)
    except ConfigError as error:
        return _restricted(loaded, path, content, loaded.error or error)


def _restricted(loaded: Loaded, path: Path, content: bytes | None, error: ConfigError) -> Loaded:
    """`loaded` with the sound tables of a broken file, so that a typo opens no secret to reads.

    Its denials only ask, since the rules that make exceptions to them may be the broken ones.
    """
    from guard_gateway.config.salvage import restricting_tables

    for table in restricting_tables(content or b""):
        with suppress(ConfigError):
            asked = _for_host(read_layer(path, table), "")
            stopping = (r for r in asked.config.rules if r.verdict in ("ask", "deny"))
            rules = tuple(replace(rule, verdict="ask") for rule in stopping if not rule.rule)
            asked = asked._replace(config=replace(asked.config, rules=rules))
            loaded = _overlay(loaded, asked, False, ())
    return loaded._replace(ignored=(), error=error)


def _layer(folders: Folders, path: Path, content: bytes | None) -> Layer:
    if not content:
        return Layer(path, Config(), ())
    from guard_gateway.config.checked import checked

    return checked(folders, path, content, read_layer)


def value_at(config: Any, key: Key) -> Any:
    """The value of a key, which may be under a server that the config does not list."""
    for part in key:
        config = (
            config.get(part, Server()) if isinstance(config, Mapping) else getattr(config, part)
        )
    return config


def _with(table: Any, key: Key, value: Any) -> Any:
    if key[1:]:
        value = _with(value_at(table, key[:1]), key[1:], value)
    return (
        {**table, key[0]: value}
        if isinstance(table, Mapping)
        else replace(table, **{key[0]: value})
    )


def _keys_in(data: Mapping[str, Any], at: Key) -> Iterator[Key]:
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _keys_in(value, (*at, name))
        else:
            yield (*at, name)


def _for_host(layer: Layer, host: str) -> Loaded:
    config = layer.config
    origins = {key: str(layer.path) for key in layer.keys if key[0] != "hosts"}
    for key in layer.keys:
        if key[:2] == ("hosts", host):
            config = _with(config, key[2:], layer.value(key))
            origins[key[2:]] = f"{layer.path} [hosts.{host}]"
    return Loaded(config, origins)


def _overlay(user: Loaded, asked: Loaded, trusted: bool, hard_rules: Collection[str]) -> Loaded:
    config, origins, ignored = user.config, dict(user.origins), []
    for key, origin in asked.origins.items():
        if key == ("rules",):
            continue
        name, old, new = ".".join(key), value_at(config, key), value_at(asked.config, key)
        if key[0] in _USER_ONLY:
            ignored.append(f"`{name}` can only be set in your own config")
        elif key == ("mode",) and new == "shadow" != old:
            ignored.append("only your own config can turn on shadow mode, which lifts hard rules")
        elif trusted or _tightens(key[-1], old, new):
            extends = isinstance(new, tuple) and old
            config = _with(config, key, old + new if extends else new)
            origins[key] = f"{origins[key]} and {origin}" if extends and key in origins else origin
        elif new != old:
            ignored.append(f"`{name}` could loosen guard, and the file is not trusted")
    kept = []
    for rule in asked.config.rules:
        if rule.rule in hard_rules and rule.verdict != "deny":
            ignored.append(f"only your own config can lower the hard rule `{rule.rule}`")
        elif rule.verdict == "allow" and not trusted:
            ignored.append(f"the rule that allows `{subject_of(rule)}` needs the file trusted")
        else:
            kept.append(rule)
    if kept:
        target = ("rules",) if trusted else ("project_rules",)
        config = _with(config, target, value_at(config, target) + tuple(kept))
        origins[target] = " and ".join(filter(None, (origins.get(target), asked.origins["rules",])))
    return Loaded(config, origins, tuple(ignored))


def _tightens(name: str, old: Any, new: Any) -> bool:
    if order := _STRICTNESS.get(name):
        return order.index(new) > order.index(old)
    # A server's first allow list shuts other tools out; adding to one lets more in.
    return name in _LISTS_THAT_TIGHTEN or (name == "allow" and not old)


def subject_of(rule: UserRule) -> str:
    """What a user rule matches."""
    return rule.command or rule.path or rule.tool or rule.rule or ""
