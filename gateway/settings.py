"""The config and what is compiled from it, rebuilt only when a file's content changes."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import PROJECT_FILE, Loaded, load
from guard_gateway.config.schema import Config, UserRule
from guard_gateway.contract import Caller, Footprint
from guard_gateway.policy.judgement import Policy
from guard_gateway.policy.rule import shipped_rules
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.registry import Registry


class Settings(NamedTuple):
    """With an `error`, the rest is what could be salvaged, so that hard rules still deny."""

    config: Config
    policy: Policy
    catalogue: Catalogue
    error: ConfigError | None


def load_config(
    folders: Folders, project: str | None, host: str = "", file: Path | None = None
) -> Loaded:
    """The config for a host in a project. Errors are returned, not raised."""
    hard = [rule.id for rule in shipped_rules() if rule.tier == "hard"]
    return load(folders, project, host, hard_rules=hard, file=file)


def compile_policy(config: Config, registry: Registry) -> Policy:
    """Raises ConfigError if a user rule names a rule that does not exist."""
    known = [rule.id for rule in (*shipped_rules(), *registry.rules)]
    for each in config.rules:
        if each.rule and each.rule not in known:
            import difflib

            nearest = difflib.get_close_matches(each.rule, known, n=1, cutoff=0)[0]
            raise ConfigError(
                f"A [[rules]] entry in your config names `{each.rule}`, which is not a rule. "
                f"Did you mean `{nearest}`? `guard rules` lists them."
            )
    return Policy(config, registry.rules)


class SettingsCache:
    """Settings by project and host. `file` stands in for the user's own config file."""

    def __init__(self, folders: Folders, registry: Registry, file: Path | None = None) -> None:
        self._folders = folders
        self._registry = registry
        self._file = file
        self._user_files = (str(file or folders.config_file), str(folders.trust_file))
        self._programs = str(folders.programs)
        self._compiled: Callable[..., Settings] = functools.lru_cache(32)(self._compile)
        self._catalogue: Callable[..., Catalogue] = functools.lru_cache(2)(self._read_tables)
        self._footprint: Callable[..., Footprint] = functools.lru_cache(32)(self._merge)

    def get(self, project: str | None, host: str) -> Settings:
        # Keyed by content: two quick edits can leave a file's size and time unchanged.
        files = (
            (*self._user_files, os.path.join(project, PROJECT_FILE))
            if project
            else self._user_files
        )
        tables = (
            sorted(Path(self._programs).glob("*.toml")) if os.path.isdir(self._programs) else ()
        )
        return self._compiled(
            project, host, tuple(map(_content, files)), tuple((t, _content(t)) for t in tables)
        )

    def with_rules(self, settings: Settings, rules: Sequence[UserRule]) -> Settings:
        """`settings` as they would be if the user added `rules`."""
        config = replace(settings.config, rules=(*settings.config.rules, *rules))
        return settings._replace(config=config, policy=Policy(config, self._registry.rules))

    def footprint(self, caller: Caller) -> Footprint:
        """The files and switches of all hosts together."""
        return self._footprint(caller.cwd, caller.home, tuple(caller.env.items()))

    def _compile(
        self, project: str | None, host: str, _: object, tables: tuple[tuple[Path, object], ...]
    ) -> Settings:
        config, _, _, error = load_config(self._folders, project, host, self._file)
        try:
            policy = compile_policy(config, self._registry)
        except ConfigError as broken:
            # They only ask, since the rule that makes an exception may be the broken one.
            sound = (r for r in (*config.rules, *config.project_rules) if not r.rule)
            kept = tuple(replace(r, verdict="ask") for r in sound if r.verdict in ("ask", "deny"))
            error, policy = broken, Policy(replace(config, rules=(), project_rules=kept))
        try:
            catalogue = self._catalogue(tables)
        except ConfigError as broken:
            error, catalogue = broken, Catalogue()
        return Settings(config, policy, catalogue, error)

    def _read_tables(self, tables: tuple[tuple[Path, object], ...]) -> Catalogue:
        return Catalogue([*self._registry.tables, *(path for path, _ in tables)])

    def _merge(self, cwd: str, home: str, env: tuple[tuple[str, str], ...]) -> Footprint:
        caller = Caller(cwd, home, dict(env))
        each = [adapter.footprint(caller) for adapter in self._registry.adapters.values()]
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
