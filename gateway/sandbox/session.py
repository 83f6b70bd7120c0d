"""One run of a command in the sandbox: from the config to what the system is to enforce."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.sandbox_schema import Network
from guard_gateway.config.schema import Access, Config
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller
from guard_gateway.models.endpoints import all_backends
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.sandbox import bubblewrap, inside
from guard_gateway.sandbox.caches import cache_folder, private_caches
from guard_gateway.sandbox.environment import PRIVATE_FOLDER, environment_inside, launchers_folder
from guard_gateway.sandbox.layout import Reach, layers_of, reach_at
from guard_gateway.sandbox.linux import run_on_linux
from guard_gateway.sandbox.outing import Outing
from guard_gateway.sandbox.placeholders import create_empty
from guard_gateway.sandbox.plan import Guest, guest_for, plan_layout
from guard_gateway.sandbox.relay import fixed_variables
from guard_gateway.sandbox.sockets import bound_sockets
from guard_gateway.workspace.folders import find_project, set_scene


class SandboxFlags(NamedTuple):
    """What the command line sets for one run. `named` are variables to pass in."""

    access: Access | None = None
    network: Network | None = None
    open_ports: Sequence[int] = ()
    named: Sequence[str] = ()


def run_confined(
    command: Sequence[str],
    caller: Caller,
    folders: Folders,
    flags: SandboxFlags,
    warn: Callable[[str], None],
) -> int:
    """The command's exit code. Raises GuardError, without running it, if it cannot be confined."""
    if not _is_macos():
        return run_on_linux(_plan(command, caller, folders, flags, warn, PRIVATE_FOLDER))
    from guard_gateway.sandbox.macos import run_on_macos

    with tempfile.TemporaryDirectory(prefix="guard-", ignore_cleanup_errors=True) as folder:
        private = os.path.realpath(folder)
        return run_on_macos(_plan(command, caller, folders, flags, warn, private), private)


def _is_macos() -> bool:
    return sys.platform == "darwin"


def _plan(
    command: Sequence[str],
    caller: Caller,
    folders: Folders,
    flags: SandboxFlags,
    warn: Callable[[str], None],
    private: str,
) -> Outing:
    """`private` is a folder that this run can write whatever its access."""
    registry = Registry.load()
    if registry.failed:
        raise GuardError(" ".join(("the command was not run.", *registry.problems)))
    guest = guest_for(command[0], registry, caller)
    scene = set_scene(find_project(caller.cwd, caller.home), caller.home, caller.env)
    settings = SettingsCache(folders, registry)

    def reread() -> Config | None:
        now = settings.get(scene.project, guest.name)
        return None if now.error else now.config

    first = settings.get(scene.project, guest.name)
    if first.error:
        raise first.error
    config, footprint = _with_flags(first.config, flags), settings.footprint(caller)
    if not _is_macos():
        bubblewrap.find_bubblewrap(caller.env, {})  # Before anything is made.
    _make_folders(folders, guest)
    project = scene.project if config.access != "read-only" else None
    cache = cache_folder(project, scene.home, caller.env) if project else None
    opened = filter(None, (cache, private if _is_macos() else None))
    layout = plan_layout(config, scene, caller, folders, footprint, guest, opened)
    if not _is_macos() and inside.landlock_version() < inside.SHUTS_SOCKET_FILES:
        layout = layout._replace(masked=(*layout.masked, *bound_sockets()))
    layers = layers_of(layout)
    if reach_at(layers, caller.cwd) is Reach.NONE:
        raise GuardError(f"the sandbox hides {caller.cwd}. Start it in a project's folder.")
    if scene.project is None and config.access != "read-only":
        warn(f"{caller.cwd} is not a project, so it is read-only in the sandbox.")
    env = environment_inside(caller.env, (*flags.named, *guest.needs.variables))
    if reach_at(layers, os.path.realpath(env.get("TMPDIR") or "/tmp")) is not Reach.WRITE:
        env["TMPDIR"] = private
    if "PATH" in env:
        launchers = str(launchers_folder(folders))
        env["PATH"] = os.pathsep.join(each for each in os.get_exec_path(env) if each != launchers)
    env |= private_caches(env, scene.home, layers, cache or private)
    fixed = fixed_variables(_steering_variables(registry, footprint), caller.env, env)
    given = (command, caller, folders, config, reread, scene, guest, layout, layers, env, fixed)
    return Outing(*given, warn)


def _with_flags(config: Config, flags: SandboxFlags) -> Config:
    sandbox = config.sandbox
    network = flags.network or sandbox.network
    if flags.open_ports and network == "none":
        raise UsageError("with no network, no port can be opened. Use `--network listed`.")
    ports = tuple(dict.fromkeys((*sandbox.open_ports, *flags.open_ports)))
    try:
        sandbox = replace(sandbox, network=network, open_ports=ports)
    except ValueError as error:
        raise UsageError(f"--open-port: {error}.") from None
    flagged = replace(config, access=flags.access or config.access, sandbox=sandbox)
    if config.managed:
        from guard_gateway.config.floor import keys_below

        if keys := keys_below(flagged, config.managed, ("access", "sandbox")):
            raise UsageError(f"the managed policy sets `{keys[0]}`, and no flag loosens it.")
    return flagged


def _make_folders(folders: Folders, guest: Guest) -> None:
    """Only what exists can be hidden, or opened for writing."""
    for folder in (folders.config, folders.state):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in guest.needs.writable:
        with suppress(FileExistsError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            create_empty(path)
            os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)


def _steering_variables(registry: Registry, footprint: Footprint) -> list[str]:
    """Those that choose a model's address or key, or the settings of a host that is the judge."""
    backends = all_backends(registry.backends).values()
    models = [name for each in backends for name in (each.key_variable, each.url_variable) if name]
    return [*models, *footprint.off_variables]
