"""The config and what is compiled from it, rebuilt only when a file's content changes."""

import functools
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.first_seen import name_of
from guard_gateway.config.folders import Folders
from guard_gateway.config.in_force import in_force, next_expiry
from guard_gateway.config.layers import Layer
from guard_gateway.config.loading import PROJECT_FILE, Loaded, load
from guard_gateway.config.policy_files import PolicyFile, policy_files
from guard_gateway.config.schema import Config, UserRule, is_locked
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller
from guard_gateway.plugins.registry import Registry
from guard_gateway.policy.evaluate import Policy
from guard_gateway.policy.rule import shipped_rules
from guard_gateway.programs.catalogue import Catalogue


class Settings(NamedTuple):
    """With an `error`, the rest is what could be salvaged, so that hard rules still deny."""

    config: Config
    policy: Policy
    catalogue: Catalogue
    error: ConfigError | None


def load_config(
    folders: Folders,
    project: str | None,
    host: str = "",
    file: Path | Layer | None = None,
    began_with: str = "",
    policy: tuple[PolicyFile, ...] | None = None,
) -> Loaded:
    """The config for a host in a project, in guard's spelling. Errors are returned, not raised."""
    loaded = load(
        folders, project, host, hard_rules=_hard(), file=file, began_with=began_with, policy=policy
    )
    if not loaded.origins:
        return loaded
    from guard_gateway.config.spellings import spelt_out

    config = spelt_out(in_force(loaded.config, project))
    if managed := config.managed:
        from guard_gateway.config.account import with_account_home

        alone, *tiers = (
            with_account_home(spelt_out(in_force(each, project)))
            for each in (managed.config, *managed.tiers)
        )
        config = replace(config, managed=replace(managed, config=alone, tiers=tuple(tiers)))
    return loaded._replace(config=config)


def load_as_written(
    folders: Folders, project: str | None, host: str = "", file: Path | None = None
) -> Loaded:
    """Like `load_config`, for showing to the user."""
    return load(folders, project, host, hard_rules=_hard(), file=file)


def _hard() -> list[str]:
    return [rule.id for rule in shipped_rules() if rule.tier == "hard"]


def compile_policy(config: Config, registry: Registry) -> Policy:
    """Raises ConfigError if a user rule names a rule that does not exist."""
    known = [rule.id for rule in (*shipped_rules(), *registry.rules)]
    for each in config.rules:
        if each.rule and each.rule not in known:
            import difflib

            nearest = difflib.get_close_matches(each.rule, known, n=1, cutoff=0)[0]
            is_managed = config.managed and each in config.managed.config.rules
            where = "the managed policy" if is_managed else "your config"
            raise ConfigError(
                f"A [[rules]] entry in {where} names `{each.rule}`, which is not a rule. "
                f"Did you mean `{nearest}`? `guard rules` lists them."
            )
    return Policy(config, registry.rules)


class SettingsCache:
    """Settings by project and host. `file` stands in for the user's own config file."""

    def __init__(
        self,
        folders: Folders,
        registry: Registry,
        file: Path | Layer | None = None,
        policy: tuple[PolicyFile, ...] | None = None,
    ) -> None:
        self._folders = folders
        self._registry = registry
        self._file = file
        self._policy = policy
        own = () if isinstance(file, Layer) else (str(file or folders.config_file),)
        self._user_files = (*own, str(folders.trust_file))
        self._programs = str(folders.programs)
        self._compiled = functools.lru_cache(32)(self._compile)
        self._catalogue: Callable[..., Catalogue] = functools.lru_cache(2)(self._read_tables)
        self._footprint: Callable[..., Footprint] = functools.lru_cache(32)(self._merge)

    def get(self, project: str | None, host: str, began_with: str = "") -> Settings:
        """`began_with` names the copy of the project's file as the session first saw it."""
        # Keyed by content: two quick edits can leave a file's size and time unchanged.
        files = (
            (*self._user_files, os.path.join(project, PROJECT_FILE))
            if project
            else self._user_files
        )
        tables = (
            sorted(Path(self._programs).glob("*.toml")) if os.path.isdir(self._programs) else ()
        )
        contents = tuple(map(_content, files))
        policy = self._policy or policy_files(self._folders.policy)
        if began_with and isinstance(contents[-1], bytes) and name_of(contents[-1]) == began_with:
            began_with = ""
        key = (project, host, began_with, policy, contents, tuple((t, _content(t)) for t in tables))
        settings, expires = self._compiled(*key)
        if expires <= time.time():
            self._compiled.cache_clear()
            settings, _ = self._compiled(*key)
        return settings

    def with_rules(self, settings: Settings, rules: Sequence[UserRule]) -> Settings:
        """`settings` as they would be if the user added `rules`."""
        config = replace(settings.config, rules=(*settings.config.rules, *rules))
        return settings._replace(config=config, policy=Policy(config, self._registry.rules))

    def footprint(self, caller: Caller) -> Footprint:
        """The files and switches of all hosts together."""
        return self._footprint(caller.cwd, caller.home, tuple(caller.env.items()))

    def _compile(
        self,
        project: str | None,
        host: str,
        began_with: str,
        managed: tuple[PolicyFile, ...],
        _: object,
        tables: tuple[tuple[Path, object], ...],
    ) -> tuple[Settings, float]:
        loaded = load_config(self._folders, project, host, self._file, began_with, managed)
        config, error = loaded.config, loaded.error
        try:
            policy = compile_policy(config, self._registry)
        except ConfigError as broken:
            # They only ask, since the rule that makes an exception may be the broken one.
            sound = (r for r in (*config.rules, *config.project_rules) if not r.rule)
            kept = tuple(replace(r, verdict="ask") for r in sound if r.verdict in ("ask", "deny"))
            error, policy = broken, Policy(replace(config, rules=(), project_rules=kept))
        try:
            catalogue = self._catalogue(() if is_locked(config, "programs") else tables)
        except ConfigError as broken:
            error, catalogue = broken, Catalogue()
        return Settings(config, policy, catalogue, error), next_expiry(config)

    def _read_tables(self, tables: tuple[tuple[Path, object], ...]) -> Catalogue:
        return Catalogue([*self._registry.tables, *(path for path, _ in tables)])

    def _merge(self, cwd: str, home: str, env: tuple[tuple[str, str], ...]) -> Footprint:
        caller = Caller(cwd, home, dict(env))
        adapters = (*self._registry.adapters.values(), *self._registry.displaced.values())
        each = [adapter.footprint(caller) for adapter in adapters]
        # Checkpoints hold `.env` as it is, and so does a copy of the folder that holds them.
        stores = {str(self._folders.checkpoints), os.path.realpath(self._folders.checkpoints)}
        own = (glob for f in sorted(stores) for glob in (f"{f}/**", os.path.dirname(f)))
        policy = (f"{self._folders.policy.as_posix()}/**",)
        each.append(Footprint(credentials=tuple(own), installed=policy))
        names = [field.name for field in fields(Footprint)]
        return Footprint(**{n: tuple(x for one in each for x in getattr(one, n)) for n in names})


def _content(path: str | Path) -> bytes | str | None:
    try:
        os.lstat(path)
        return read_bytes(Path(path))
    except FileNotFoundError:
        return None
    except (ConfigError, OSError) as error:
        return str(error)
