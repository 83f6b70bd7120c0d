"""What the managed policy makes of each key: the default, and the floor.

A key with an order takes the stricter value, a list that tightens is joined, and a list that
opens is cut down to what both have. Any other key, also one that is added later, is fixed.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from typing import Any

from guard_gateway.config.layers import (
    LISTS_THAT_OPEN,
    LISTS_THAT_TIGHTEN,
    STRICTNESS,
    Key,
    Loaded,
    for_host,
    in_both,
    subject_of,
    value_at,
    with_value,
)
from guard_gateway.config.policy_reading import PolicyLayers
from guard_gateway.config.schema import Config, ManagedPolicy, UserRule

_OPENING = (*LISTS_THAT_OPEN, ("paths", "writable"), ("paths", "unscreened"))
_JOINED = (*LISTS_THAT_TIGHTEN, "soft_deny", "hard_deny")
_LOCK_OF_TIER = {True: "hard-rules", False: "soft-rules"}


def policy_alone(policy: PolicyLayers, host: str) -> Loaded:
    """The policy's files as one config. Each is a floor to the next, but for its fixed keys."""
    config, origins = Config(), dict[Key, str]()
    tiers = [for_host(layer, host) for layer in policy.layers]
    for tier in tiers:
        for given, origin in tier.origins.items():
            key = given[:2] if given[0] == "classifier" else given
            value, old = value_at(tier.config, key), value_at(config, key)
            if key == ("rules",):
                # The rest are judged apart, file by file.
                value = (*old, *(rule for rule in value if rule.rule or rule.verdict == "allow"))
            elif key in origins:
                value = _combined(key, old, value)
            if key not in origins or value != old:
                config, origins[key] = _set(config, key, value), f"the policy, {origin}"
    if policy.error and config.mode == "shadow":
        config = replace(config, mode="enforce")
    for key in _implied(config, origins.keys(), policy.locked):
        origins.setdefault(key, "the policy")
    managed = ManagedPolicy(
        policy.digest,
        policy.files,
        config,
        tuple(Config(rules=tier.config.rules, servers=tier.config.servers) for tier in tiers),
        tuple(origins),
        policy.locked,
    )
    return Loaded(replace(config, managed=managed), origins, error=policy.error)


def with_defaults(loaded: Loaded, policy: Loaded) -> Loaded:
    """`loaded` with the policy's value for each key that it leaves out."""
    config, origins = loaded.config, dict(loaded.origins)
    for key in policy.origins.keys() - origins.keys() - {("rules",)}:
        config = _set(config, key, value_at(policy.config, key))
        origins[key] = policy.origins[key]
    return loaded._replace(config=config, origins=origins)


def with_floor(loaded: Loaded, policy: Loaded, hard_rules: Collection[str]) -> Loaded:
    """`loaded`, made at least as strict as the policy."""
    managed = policy.config.managed
    assert managed is not None
    config, origins, lost = loaded.config, dict(loaded.origins), dict[Key, str]()
    floors = dict(policy.origins)
    if "screening" in managed.locked:
        floors = {("servers", name, "screen"): "the policy" for name in config.servers} | floors
    for key, origin in floors.items():
        if key == ("rules",):
            continue
        asked, least = value_at(config, key), value_at(policy.config, key)
        value = _combined(key, asked, least) if key in origins else least
        config = _set(config, key, value)
        is_joined = key[-1] in _JOINED
        if key in origins and value != asked and not is_joined and not _has_all(key, value, asked):
            lost[key] = f"`{'.'.join(key)}` in {origins[key]}"
        if value == least or key not in origins:
            origins[key] = origin
        elif isinstance(value, tuple) and origin not in origins[key]:
            origins[key] += f" and {origin}"
    kept, notes = [], list(lost.values())
    for rule in config.rules:
        if _is_shut(rule, managed, hard_rules):
            notes.append(f"the rule that lowers `{subject_of(rule)}`")
        else:
            kept.append(rule)
    if managed.config.rules:
        origins["rules",] = " and ".join(filter(None, (origins.get(("rules",)), floors["rules",])))
    managed = replace(managed, overruled=tuple(lost), refused=tuple(notes))
    config = replace(config, rules=(*kept, *managed.config.rules), managed=managed)
    return Loaded(config, origins, loaded.ignored, policy.error or loaded.error)


def keys_below(config: Config, managed: ManagedPolicy, tables: Collection[str]) -> list[str]:
    """The keys under `tables` that `config` has looser than the policy, as after a flag."""

    def is_below(key: Key) -> bool:
        asked = value_at(config, key)
        value = _combined(key, asked, value_at(managed.config, key))
        return bool(value != asked) and not _has_all(key, value, asked)

    return [".".join(key) for key in managed.keys if key[0] in tables and is_below(key)]


def _set(config: Config, key: Key, value: Any) -> Config:
    """Two layers may each be sound and still clash, as over a port. The later list stays shut."""
    with suppress(ValueError):
        config = with_value(config, key, value)
    return config


def _implied(config: Config, keys: Collection[Key], locked: Collection[str]) -> Iterator[Key]:
    """The keys that would undo those that the policy sets. They keep their defaults."""
    yield ("mode",)
    if ("access",) in keys and config.access != "full":
        yield ("paths", "writable")
    if "screening" in locked:
        yield ("paths", "unscreened")
    if ("sandbox", "network") in keys and config.sandbox.network == "listed":
        yield from (("sandbox", "allow"), ("sandbox", "local_ports"))
    tables = {key[0] for key in keys}
    # A judge can overturn what a classifier finds.
    tables |= {"judge"} if "classifier" in tables else set()
    for table in sorted(tables & {"classifier", "judge"}):
        names = (field.name for field in fields(getattr(config, table)))
        yield from ((table, name) for name in names if name != "key_command")


def _combined(key: Key, asked: Any, least: Any) -> Any:
    if key[0] != "classifier" and (order := STRICTNESS.get(key[-1])):
        return max(asked, least, key=order.index)
    if key[-1] in _JOINED:
        return tuple(dict.fromkeys((*asked, *least)))
    if key in _OPENING:
        return in_both(key, asked, least)
    if key[0] == "servers" and key[-1] == "allow":
        # An empty list would let every tool in. The policy's own is applied apart in any case.
        both = (*_covered(asked, least), *_covered(least, asked))
        return tuple(dict.fromkeys(both)) or asked or least
    return least


def _covered(globs: tuple[str, ...], by: tuple[str, ...]) -> Iterator[str]:
    return (glob for glob in globs if any(fnmatchcase(glob, other) for other in by))


def _has_all(key: Key, value: Any, asked: Any) -> bool:
    return key in _OPENING and set(asked) <= set(value)


def _is_shut(rule: UserRule, managed: ManagedPolicy, hard_rules: Collection[str]) -> bool:
    if not rule.rule or rule.verdict == "deny":
        return False
    is_hard = rule.rule in hard_rules
    return _LOCK_OF_TIER[is_hard] in managed.locked and (is_hard or rule.verdict != "ask")
