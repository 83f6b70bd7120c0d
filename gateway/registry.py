"""Loads plugins, the built-in adapters among them, and collects what they register."""

from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from guard_gateway.entry_points import GROUP, installed_plugins

if TYPE_CHECKING:
    from guard_gateway.cli.command import Command
    from guard_gateway.contract import Adapter
    from guard_gateway.models.backend import ModelBackend
    from guard_gateway.policy.rule import Rule

_ADAPTER_METHODS = ("decode", "encode", "install", "remove", "diagnose", "footprint")

hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    """The hooks that a plugin may implement."""

    @hookspec
    def guard_adapters(self) -> Iterable["Adapter"]:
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


_HOOKS = tuple(name for name in vars(Hooks) if name.startswith("guard_"))


class Registry:
    """What the plugins registered. A plugin is taken whole or not at all.

    Attributes:
        problems: For each plugin that failed, a sentence with the cause and the fix.
        failed: The names of those plugins.
        restricting: The names of the loaded plugins that brought rules or tables.
    """

    def __init__(self) -> None:
        self.adapters: dict[str, Adapter] = {}
        self.rules: list[Rule] = []
        self.tables: list[Path] = []
        self.backends: list[ModelBackend] = []
        self.commands: dict[str, Command] = {}
        self.problems: list[str] = []
        self.failed: list[str] = []
        self.restricting: list[str] = []

    @classmethod
    def load(cls) -> "Registry":
        """The registry of everything that is installed."""
        registry = cls()
        for name, reference in installed_plugins():
            try:
                registry.add(name, _import(reference))
            except (Exception, SystemExit) as error:
                registry.failed.append(name)
                registry.problems.append(
                    f"The plugin `{name}` failed to load ({type(error).__name__}: {error}). "
                    "Upgrade it or uninstall it."
                )
        return registry

    def add(self, name: str, plugin: object) -> None:
        """Register one plugin. Raises if it breaks the contract or takes a name that is in use."""
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(plugin, name)
        manager.check_pending()
        adapters, rules, tables, backends, commands = (
            [item for items in getattr(manager.hook, hook)() for item in items] for hook in _HOOKS
        )
        for adapter in adapters:
            if missing := [m for m in _ADAPTER_METHODS if not callable(getattr(adapter, m, None))]:
                raise TypeError(f"its adapter has no `{missing[0]}` method")
        for items, taken in ((adapters, self.adapters), (commands, self.commands)):
            if clashes := [item.name for item in items if item.name in taken]:
                raise ValueError(f"the name `{clashes[0]}` is already in use")
        paths = [Path(table) for table in tables]
        self.adapters.update((adapter.name, adapter) for adapter in adapters)
        self.commands.update((command.name, command) for command in commands)
        self.rules += rules
        self.tables += paths
        self.backends += backends
        if rules or paths:
            self.restricting.append(name)


def _import(reference: str) -> object:
    module, _, attributes = reference.partition(":")
    return reduce(getattr, filter(None, attributes.split(".")), import_module(module))
