"""Loads plugins, the built-in adapters among them, and collects what they register."""

from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from guard_gateway.config.folders import Folders
from guard_gateway.config.policy_files import PolicyFile, policy_files
from guard_gateway.hosts.contract import OPTIONAL_METHODS, Adapter
from guard_gateway.plugins.discovery import GROUP, installed_plugins, is_own

if TYPE_CHECKING:
    from guard_gateway.hosts.wrapping import ServerWrapper
    from guard_gateway.models.backend import ModelBackend
    from guard_gateway.plugins.command import Command
    from guard_gateway.policy.rule import Rule

_ADAPTER_METHODS = ("decode", "encode", "install", "remove", "diagnose", "footprint")

hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    """The hooks that a plugin may implement."""

    @hookspec
    def guard_adapters(self) -> Iterable[Adapter]:
        """Hosts, for `guard setup` and `guard hook`."""
        raise NotImplementedError

    @hookspec
    def guard_rules(self) -> Iterable["Rule"]:
        """Rules that join the shipped ones."""
        raise NotImplementedError

    @hookspec
    def guard_program_tables(self) -> Iterable[Path]:
        """TOML files that describe programs."""
        raise NotImplementedError

    @hookspec
    def guard_model_backends(self) -> Iterable["ModelBackend"]:
        """Classifiers and judges."""
        raise NotImplementedError

    @hookspec
    def guard_commands(self) -> Iterable["Command"]:
        """Subcommands of `guard`."""
        raise NotImplementedError

    @hookspec
    def guard_server_wrappers(self) -> Iterable["ServerWrapper"]:
        """Proxies that `guard setup` offers to put before the hosts' MCP servers."""
        raise NotImplementedError


_HOOKS = tuple(name for name in vars(Hooks) if name.startswith("guard_"))


class Registry:
    """What the plugins registered. A plugin is taken whole or not at all.

    Attributes:
        problems: For each plugin that failed, a sentence with the cause and the fix.
        failed: The names of those plugins.
        restricting: The names of the loaded plugins that brought rules or tables.
        shut_out: The names of those that the managed policy keeps from loading.
        displaced: By the outside plugin and the name that it uses, each built-in adapter that gave
            way to one. Its host's files are still protected.
    """

    def __init__(self) -> None:
        self.adapters: dict[str, Adapter] = {}
        self.wrappers: dict[str, ServerWrapper] = {}
        self.rules: list[Rule] = []
        self.tables: list[Path] = []
        self.backends: list[ModelBackend] = []
        self.commands: dict[str, Command] = {}
        self.problems: list[str] = []
        self.failed: list[str] = []
        self.restricting: list[str] = []
        self.displaced: dict[tuple[str, str], Adapter] = {}
        self.shut_out: list[str] = []
        self.has_outsiders = False
        self._yielding: set[str] = set()
        self._is_managed = False

    @classmethod
    def load(
        cls, folders: Folders | None = None, policy: tuple[PolicyFile, ...] | None = None
    ) -> "Registry":
        """The registry of everything that is installed, and that a managed policy lets in."""
        registry, plugins = cls(), installed_plugins()
        registry.has_outsiders = not all(is_own(reference) for _, reference in plugins)
        locked = _locks(folders, policy) if registry.has_outsiders else None
        registry._is_managed = locked is not None
        for name, reference in plugins:
            if "plugins" in (locked or ()) and not is_own(reference):
                registry.shut_out.append(name)
                continue
            try:
                registry.add(name, _import(reference), built_in=is_own(reference))
            except (Exception, SystemExit) as error:
                registry.failed.append(name)
                registry.problems.append(
                    f"The plugin `{name}` failed to load ({type(error).__name__}: {error}). "
                    "Upgrade it or uninstall it."
                )
        return registry

    def add(self, name: str, plugin: object, *, built_in: bool = False) -> None:
        """Register one plugin. Raises if it breaks the contract or takes a name that is in use.

        A built-in host gives way to an outside plugin of its name, which may be the older of the
        two: the hooks that it installed are written for it alone.
        """
        registered = _unchecked(plugin) if built_in else _checked(name, plugin)
        adapters, rules, tables, backends, commands, wrappers = registered
        for adapter in adapters:
            if missing := [m for m in _ADAPTER_METHODS if not callable(getattr(adapter, m, None))]:
                raise TypeError(f"its adapter has no `{missing[0]}` method")
            for member in OPTIONAL_METHODS:
                if (found := getattr(adapter, member, None)) is not None and not callable(found):
                    raise TypeError(f"its adapter's `{member}` is not a method")
            takes_over = adapter.name in self._yielding or bool(getattr(adapter, "borrows", None))
            if takes_over and self._is_managed and not built_in:
                raise ValueError("under a managed policy, it may not answer for another adapter")
        hosts = {*self.adapters, *self.wrappers} - self._yielding
        for items, taken in ((adapters + wrappers, hosts), (commands, set(self.commands))):
            if clashes := [item.name for item in items if item.name in taken]:
                raise ValueError(f"the name `{clashes[0]}` is already in use")
        paths = [Path(table) for table in tables]
        for host in self._yielding.intersection(item.name for item in adapters + wrappers):
            self._yielding.remove(host)
            self.displaced[name, host] = self.adapters.pop(host)
        if built_in:
            self._yielding.update(x.name for x in adapters if not getattr(x, "keeps_name", False))
        self.adapters.update((adapter.name, adapter) for adapter in adapters)
        self.commands.update((command.name, command) for command in commands)
        self.wrappers.update((wrapper.name, wrapper) for wrapper in wrappers)
        self.rules += rules
        self.tables += paths
        self.backends += backends
        if rules or paths:
            self.restricting.append(name)


def _checked(name: str, plugin: object) -> list[list[Any]]:
    """What each hook gives. Raises if one is misspelt or takes an argument."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(plugin, name)
    manager.check_pending()
    return [[item for items in getattr(manager.hook, hook)() for item in items] for hook in _HOOKS]


def _unchecked(plugin: object) -> list[list[Any]]:
    """The same for guard's own, which its tests check. Checking costs more than importing them."""
    return [list(getattr(plugin, hook, list)()) for hook in _HOOKS]


def _locks(folders: Folders | None, files: tuple[PolicyFile, ...] | None) -> tuple[str, ...] | None:
    """What the managed policy locks; None if there is no policy."""
    if not (files := files or policy_files((folders or Folders(Path(), Path())).policy)):
        return None
    from guard_gateway.config.policy_reading import read_policy

    return read_policy(files).locked


def _import(reference: str) -> object:
    module, _, attributes = reference.partition(":")
    return reduce(getattr, filter(None, attributes.split(".")), import_module(module))
