"""One run of a command in the sandbox, from the config to the clearing up."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Access
from guard_gateway.contract import Caller, Footprint
from guard_gateway.launcher import Launcher
from guard_gateway.models.endpoints import all_backends
from guard_gateway.registry import Registry
from guard_gateway.sandbox import bubblewrap, inside
from guard_gateway.sandbox.checkout import checkout_at
from guard_gateway.sandbox.environment import PRIVATE_FOLDER, environment_inside, private_caches
from guard_gateway.sandbox.excludes import exclude_file, exclude_lines
from guard_gateway.sandbox.layout import Layout, Reach, layers_of, reach_at, unmountable
from guard_gateway.sandbox.links import restored
from guard_gateway.sandbox.placeholders import create_empty, placeholders
from guard_gateway.sandbox.plan import Guest, guest_for, plan_layout
from guard_gateway.sandbox.relay import fixed_variables, relay
from guard_gateway.sandbox.sockets import bound_sockets
from guard_gateway.sandbox.supervisor import signals_held, supervise
from guard_gateway.scene import find_project, set_scene
from guard_gateway.settings import SettingsCache


def run_confined(
    command: Sequence[str],
    caller: Caller,
    folders: Folders,
    *,
    access: Access | None,
    network: bool,
    named: Sequence[str],
    warn: Callable[[str], None],
) -> int:
    """The command's exit code. Raises GuardError, without running it, if it cannot be confined."""
    registry = Registry.load()
    if registry.failed:
        raise GuardError(" ".join(("the command was not run.", *registry.problems)))
    guest = guest_for(command[0], registry, caller)
    scene = set_scene(find_project(caller.cwd, caller.home), caller.home, caller.env)
    cache = SettingsCache(folders, registry)
    config, _, _, error = cache.get(scene.project, guest.name)
    if error:
        raise error
    config, footprint = replace(config, access=access or config.access), cache.footprint(caller)
    bubblewrap.find_bubblewrap(caller.env, {})  # Before anything is made.
    _make_folders(folders, guest)
    layout = plan_layout(config, scene, caller, folders, footprint, guest)
    if inside.landlock_version() < inside.SHUTS_SOCKET_FILES:
        layout = layout._replace(masked=(*layout.masked, *bound_sockets()))
    layers = layers_of(layout)
    program = bubblewrap.find_bubblewrap(caller.env, layers)
    if reach_at(layers, caller.cwd) is Reach.NONE:
        raise GuardError(f"the sandbox hides {caller.cwd}. Start it in a project's folder.")
    if scene.project is None and config.access != "read-only":
        warn(f"{caller.cwd} is not a project, so it is read-only in the sandbox.")
    env = environment_inside(caller.env, (*named, *guest.needs.variables))
    if reach_at(layers, os.path.realpath(env.get("TMPDIR") or "/tmp")) is not Reach.WRITE:
        env["TMPDIR"] = PRIVATE_FOLDER
    env |= private_caches(env, scene.home, layers)
    fixed = fixed_variables(_steering_variables(registry, footprint), caller.env, env)
    # One that exists may be another sandbox's placeholder, which this one must hold too.
    reserved = [
        path
        for path in map(os.path.realpath, layout.reserved)
        if os.path.exists(path) or reach_at(layers, path) is Reach.WRITE
    ]
    blanks = {os.path.realpath(path): text for path, text in guest.needs.blanks}
    with signals_held(), ExitStack() as stack:
        standing = stack.enter_context(placeholders(reserved, blanks, folders.state))
        layers = layers_of(layout, standing)
        stack.enter_context(restored(unmountable(layout, layers), warn))
        own = stack.enter_context(tempfile.TemporaryDirectory(prefix="sandbox-", dir=folders.state))
        os.mkdir(door := os.path.join(own, folders.runtime.name))
        stack.enter_context(relay(door, Launcher.current(folders), fixed))
        real = Folders(folders.config.resolve(), folders.state.resolve())
        runtime = str(real.runtime)
        # If these were merely missing, they would stand for the defaults and an empty record.
        files = {str(real.config_file): os.devnull, str(real.database): os.devnull, runtime: door}
        files |= _git_excludes(scene.project, layout, standing, own)
        words = [program, *bubblewrap.options(layers, files, network=network)]
        return supervise([*words, "--chdir", caller.cwd], command, env, runtime)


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


def _git_excludes(
    project: str | None, layout: Layout, standing: Iterable[str], folder: str
) -> dict[str, str]:
    """The sandbox's own copy of git's exclude file, which also names what is hidden."""
    repository = checkout_at(project)
    if repository is None or (original := exclude_file(repository)) is None:
        return {}
    lines = exclude_lines(repository, (*standing, *layout.hidden, *layout.masked))
    copy = Path(folder, original.name)
    copy.write_bytes(original.read_bytes() + lines)
    return {str(original): str(copy)}
