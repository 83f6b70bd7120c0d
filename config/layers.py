"""One file of config as a layer, and what a layer that may not simply loosen does to the rest."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.schema import Config, Server, UserRule

Key = tuple[str, ...]

# From the loosest value to the strictest.
STRICTNESS: Mapping[str, tuple[object, ...]] = {
    "mode": ("shadow", "enforce", "strict"),
    "access": ("full", "workspace", "task", "read-only"),
    "auto_approve": (True, False),
    "on_ask": ("prompt", "deny"),
    "headless": ("allow", "hold"),
    "on_defer": ("allow", "prompt"),
    "remember": (True, False),
    "trust_annotations": (True, False),
    "screen": (False, True),
    "network": ("all", "listed", "none"),
    "ssh_agent": (True, False),
}
LISTS_THAT_TIGHTEN = ("protected", "secret", "protected_branches", "deny")
# Each entry of these opens something, so an untrusted file can only take entries away.
LISTS_THAT_OPEN = tuple(
    ("sandbox", name) for name in ("allow", "local_ports", "open_ports", "readable")
)
# These hold URLs and programs, or govern the record of every project.
_USER_ONLY = ("classifier", "judge", "log", "checkpoints", "notify", "export")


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
    return layer_of(path, text, document.parse(path, text))


def layer_of(path: Path, text: str, data: Mapping[str, Any]) -> Layer:
    """Check `data`, which was parsed from `text`. Raises ConfigError."""
    if not data:
        return Layer(path, Config(), ())
    from guard_gateway.config.validation import validate

    return Layer(path, validate(path, text, data), tuple(_keys_in(data, ())))


def value_at(config: Any, key: Key) -> Any:
    """The value of a key, which may be under a server that the config does not list."""
    for part in key:
        config = (
            config.get(part, Server()) if isinstance(config, Mapping) else getattr(config, part)
        )
    return config


def with_value(table: Any, key: Key, value: Any) -> Any:
    if key[1:]:
        value = with_value(value_at(table, key[:1]), key[1:], value)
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


def for_host(layer: Layer, host: str) -> Loaded:
    config = layer.config
    if config.hosts and host not in config.hosts:
        from guard_gateway.config.shipped import shipped_table

        host = shipped_table("hosts")["formerly"].get(host, host)
    origins = {key: str(layer.path) for key in layer.keys if key[0] != "hosts"}
    for key in layer.keys:
        if key[:2] == ("hosts", host):
            config = with_value(config, key[2:], layer.value(key))
            origins[key[2:]] = f"{layer.path} [hosts.{host}]"
    return Loaded(config, origins)


def overlay(user: Loaded, asked: Loaded, trusted: bool, hard_rules: Collection[str]) -> Loaded:
    """`user` under a project's file, which only tightens unless it is `trusted`."""
    config, origins, ignored = user.config, dict(user.origins), []
    for key, origin in asked.origins.items():
        if key == ("rules",):
            continue
        name, old, new = ".".join(key), value_at(config, key), value_at(asked.config, key)
        if key[0] in _USER_ONLY:
            ignored.append(f"`{name}` can only be set in your own config")
        elif key == ("mode",) and new == "shadow" != old:
            ignored.append("only your own config can turn on shadow mode, which lifts hard rules")
        elif key in LISTS_THAT_OPEN and not trusted:
            if (both := in_both(key, old, new)) != old:
                config, origins[key] = with_value(config, key, both), origin
            if not set(new) <= set(both):
                ignored.append(f"`{name}` could loosen guard, and the file is not trusted")
        elif trusted or _tightens(key[-1], old, new):
            extends = isinstance(new, tuple) and old
            config = with_value(config, key, old + new if extends else new)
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
        config = with_value(config, target, value_at(config, target) + tuple(kept))
        origins[target] = " and ".join(filter(None, (origins.get(target), asked.origins["rules",])))
    return Loaded(config, origins, tuple(ignored))


def in_both(key: Key, old: tuple[Any, ...], new: tuple[Any, ...]) -> tuple[Any, ...]:
    if key == ("sandbox", "allow"):
        from guard_gateway.config.endpoints import allowed_by_both

        return allowed_by_both(old, new)
    return tuple(each for each in dict.fromkeys(old) if each in new)


def _tightens(name: str, old: Any, new: Any) -> bool:
    if order := STRICTNESS.get(name):
        return order.index(new) > order.index(old)
    # A server's first allow list shuts other tools out; adding to one lets more in.
    return name in LISTS_THAT_TIGHTEN or (name == "allow" and not old)


def subject_of(rule: UserRule) -> str:
    """What a user rule matches."""
    return rule.command or rule.path or rule.tool or rule.rule or ""
