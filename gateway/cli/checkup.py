"""What `setup`, `status` and `doctor` find out about the hosts and about guard itself."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from guard_gateway.cli.here import current_caller
from guard_gateway.cli.soundness import damaged_clients, unwritable_record
from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import Loaded
from guard_gateway.datatypes.failure import describe
from guard_gateway.datatypes.limits import HOST_TIMEOUT
from guard_gateway.hosts.contract import Adapter, Caller, Health, Probe, Problem, Setup
from guard_gateway.hosts.launcher import MARKER, Launcher
from guard_gateway.pipeline.settings import SettingsCache, load_config
from guard_gateway.plugins.registry import Registry
from guard_gateway.redaction.secrets import redact
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.workspace.folders import find_project


def title_of(adapter: Adapter) -> str:
    """The host's name for people."""
    return str(getattr(adapter, "title", adapter.name))


def is_protected(health: Health) -> bool:
    return health.installed and all(problem.warning for problem in health.problems)


class Checkup:
    """This user's hosts, seen from the current folder."""

    def __init__(self, folders: Folders, flags: frozenset[str] = frozenset()) -> None:
        self.folders = folders
        self.registry = Registry.load()
        self.caller = current_caller()
        self.setup = Setup(self.caller, Launcher.current(folders), flags)
        self.project = find_project(self.caller.cwd, self.caller.home)
        self.hosts = self.registry.adapters
        self.wrappers = self.registry.wrappers

    def health(self, adapter: Adapter, cwd: str = "") -> Health:
        """The adapter's diagnosis. If it fails, the host does not count as protected."""
        caller = Caller(cwd or self.caller.cwd, self.caller.home, self.caller.env)
        try:
            health = adapter.diagnose(replace(self.setup, caller=caller))
        except Exception as error:
            problem = Problem(describe(error), f"Then run `guard setup {adapter.name}`.")
            return Health(present=True, installed=True, problems=(problem,))
        if not health.installed:
            return health
        named = [word for probe in health.probes for word in probe.argv if os.path.isabs(word)]
        # A shell line holds it inside one word. The host has already reported one that is gone.
        in_lines = filter(None, (Launcher.started_by(probe.argv) for probe in health.probes))
        named += [each.client for each in in_lines if os.path.exists(each.client)]
        clients = (self.setup.launcher.client, *(each for each in named if each.endswith(MARKER)))
        own = (*damaged_clients(clients), *filter(None, [self._unwritable]))
        return replace(health, problems=(*health.problems, *own))

    @cached_property
    def _unwritable(self) -> Problem | None:
        return unwritable_record(self.folders)

    def proven_health(self, adapter: Adapter) -> Health:
        """`health`, keeping only the probes that succeed. Each of the others is a problem."""
        health = self.health(adapter)
        faults = {probe: self._fault_in(probe) for probe in health.probes}
        fix = f"Mend any other problem shown here, then run `guard setup {adapter.name}`."
        failures = [Problem(f"A sample call failed: {why}", fix) for why in faults.values() if why]
        passed = tuple(probe for probe, why in faults.items() if not why)
        return replace(health, problems=(*health.problems, *failures), probes=passed)

    def mark_of(self, adapter: Adapter) -> Path:
        """Exists while the host is meant to be protected, so that a lost hook can be told."""
        return self.folders.state / "hosts" / adapter.name

    def config(self, host: str = "") -> Loaded:
        return load_config(self.folders, self.project, host, None)

    def shadow_warning(self, host: str) -> Problem | None:
        """Names the file that keeps guard from stopping this host's calls, if one does."""
        loaded = self.config(host)
        if loaded.config.mode != "shadow":
            return None
        origin = loaded.origins.get(("mode",), str(self.folders.config_file))
        fix = "Run `guard config set mode enforce`."
        if origin.endswith("]") and not origin.startswith("the policy"):
            fix = f"Run `guard config unset hosts.{host}.mode`."
        what = f"Shadow mode is on, by {origin}, so the agent's own calls are only recorded."
        return Problem(what, fix, warning=True)

    def last_calls(self) -> dict[str, float]:
        """When each host last called. Raises StoreError."""
        store = Store(self.folders.database)
        try:
            return records.last_calls(store)
        finally:
            store.close()

    def own_problems(self) -> Iterator[Problem]:
        """What is wrong with guard's plugins, config and record."""
        for problem in self.registry.problems:
            yield Problem(problem, "Mend it in the Python environment that holds guard.")
        for plugin in self.registry.shut_out:
            what = f"The managed policy locks plugins, so `{plugin}` is not loaded."
            yield Problem(what, "Uninstall it, or ask your administrator.", warning=True)
        for (plugin, host), adapter in self.registry.displaced.items():
            what = f"The plugin `{plugin}` stands in for guard's own {title_of(adapter)} adapter."
            fix = (
                f"To use guard's own, run `guard setup {host} --remove`, uninstall the plugin, "
                f"and run `guard setup {host}`."
            )
            yield Problem(what, fix, warning=True)
        if error := SettingsCache(self.folders, self.registry, None).get(self.project, "").error:
            yield Problem(str(error), "Correct it. Until then, all but plain reads ask.")
        loaded = self.config()
        known = [*self.hosts, *self.wrappers]
        for name in sorted(loaded.config.hosts.keys() - known):
            what = (
                f"[hosts.{name}] in {self.folders.config_file} names no host, so it has no effect."
            )
            fix = f"Rename it to one of: {', '.join(sorted(known))}."
            yield Problem(what, fix, warning=True)
        for refused in loaded.config.managed.refused if loaded.config.managed else ():
            what = f"The managed policy overrules {refused}."
            yield Problem(what, "Remove it, or ask your administrator.", warning=True)
        for ignored in loaded.ignored:
            what = f"In this project's .guard.toml, {ignored}."
            yield Problem(what, "See `guard config` and `guard trust`.", warning=True)
        try:
            self.last_calls()
        except GuardError as broken:
            yield Problem(str(broken), "Until the record works again, calls ask.")
        else:
            # A host that is set up reports it as its own problem.
            if self._unwritable and not any(self.health(h).installed for h in self.hosts.values()):
                yield self._unwritable

    def _fault_in(self, probe: Probe) -> str | None:
        try:
            done = subprocess.run(
                probe.argv,
                input=probe.stdin.encode(),
                capture_output=True,
                timeout=HOST_TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"there was no answer in {HOST_TIMEOUT} seconds."
        except OSError as error:
            return f"{probe.argv[0]} cannot be started ({error.strerror})."
        reply = (done.stdout + done.stderr).decode(errors="replace").strip()
        if probe.expect in reply:
            return None
        shown = f"said: {redact(reply)[:300]}" if reply else "said nothing."
        return f"{probe.argv[0]} exited with {done.returncode} and {shown}"
