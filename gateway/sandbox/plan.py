"""From the config and the hosts' footprints to a layout. It reads the disk and changes nothing."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import PROJECT_FILE
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller, SandboxNeeds
from guard_gateway.plugins.registry import Registry
from guard_gateway.sandbox import search
from guard_gateway.sandbox.checkout import checkout_at, git_controls
from guard_gateway.sandbox.layout import Layout, Reach
from guard_gateway.sandbox.sockets import session_sockets
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.git.repository import Repository
from guard_gateway.workspace.globs import has_wildcard
from guard_gateway.workspace.places import matches_any

# The sandbox has its own of these, so nothing in them needs hiding.
_REPLACED = ("/dev", "/proc", "/run")


class Guest(NamedTuple):
    """The host that a command starts; the defaults stand for any other program."""

    name: str = ""
    needs: SandboxNeeds = SandboxNeeds()
    logins: tuple[str, ...] = ()


def guest_for(program: str, registry: Registry, caller: Caller) -> Guest:
    # An editor's footprint may name a program that has an adapter of its own.
    hosts = sorted(registry.adapters.items(), key=lambda x: not getattr(x[1], "sandbox_needs", 0))
    for name, adapter in hosts:
        footprint = adapter.footprint(caller)
        if os.path.basename(program) in footprint.programs:
            needs = getattr(adapter, "sandbox_needs", None)
            return Guest(name, needs(caller) if needs else SandboxNeeds(), footprint.credentials)
    return Guest()


def plan_layout(
    config: Config,
    scene: Scene,
    caller: Caller,
    folders: Folders,
    footprint: Footprint,
    guest: Guest,
    opened: Iterable[str] = (),
) -> Layout:
    """`footprint` is that of all hosts together. `opened` are guard's own writable folders."""
    repository = checkout_at(scene.project)
    checkouts = [scene.project, *(scene.worktrees if repository else ())] if scene.project else []
    # A host reads its project settings where it starts, which may be below the project's root.
    starts = list(dict.fromkeys((*checkouts, os.path.realpath(caller.cwd))))

    def in_starts(globs: Sequence[str]) -> set[str]:
        return {path for start in starts for path in search.expand(globs, start, scene.home)}

    switches = [file for switch in footprint.off_switches for file in switch.files]
    own_settings = [*filter(os.path.isabs, footprint.settings)]
    reserved = _spelt_out((*footprint.installed, *footprint.shared, *own_settings), starts)
    reserved |= _spelt_out(switches, starts if scene.project else ())
    reserved |= {os.path.join(root, PROJECT_FILE) for root in checkouts}
    protected = in_starts((*footprint.settings, *switches))
    protected |= {*_matching(config.paths.protected, scene, checkouts)}
    protected |= {*search.expand(search.place_globs("startup", "login"), None, scene.home)}
    absent = []
    if repository:
        protected |= {*git_controls(repository, scene.home)}
        reserved |= _spelt_out(("config", "hooks", "info/exclude"), [repository.common_dir])
        absent = [os.path.join(repository.common_dir, "commondir")]

    logins = (*guest.needs.readable, *search.expand(guest.logins, None, scene.home))

    def unneeded(paths: Iterable[str]) -> set[str]:
        return {path for path in paths if not any(is_within(path, each) for each in logins)}

    found = unneeded(search.credential_files(scene, config, checkouts))
    # Mounts on the folders of a checkout would stop `git mv` between them.
    by_name = {path for path in found if any(is_within(path, root) for root in checkouts)}
    hidden = (found - by_name) | unneeded(in_starts(footprint.credentials))
    hidden |= {*_matching(config.paths.secret, scene, checkouts)}
    own = {str(folders.config), str(folders.state), str(folders.config_file)}
    own |= {str(folders.programs), str(folders.trust_file)}
    readable = _readable(config, scene, checkouts, hidden | by_name, own)
    hidden, by_name = (hidden - readable) | own, by_name - readable
    return Layout(
        _areas(config, scene, repository, checkouts, guest) | dict.fromkeys(opened, Reach.WRITE),
        needed=tuple(map(os.path.realpath, guest.needs.writable)),
        protected=tuple(sorted(protected.difference(guest.needs.writable))),
        reserved=tuple(sorted(reserved.difference(guest.needs.writable))),
        absent=tuple(absent),
        hidden=tuple(sorted(hidden)),
        masked=(*sorted(by_name), *session_sockets(caller.env, scene.home)),
        readable=tuple(sorted(readable)),
    )


def _readable(
    config: Config, scene: Scene, checkouts: Sequence[str], secret: set[str], own: set[str]
) -> set[str]:
    """The secrets that `[sandbox] readable` names. guard's own files are never among them."""
    guards = [*map(os.path.realpath, own), *_REPLACED]
    return {
        path
        for path in _matching(config.sandbox.readable, scene, checkouts)
        # Not through a link in a checkout, which an earlier sandboxed command may have made.
        if os.path.realpath(path) == path or not any(is_within(path, root) for root in checkouts)
        if any(is_within(path, each) for each in secret)
        if not any(is_within(os.path.realpath(path), each) for each in guards)
    }


def _areas(
    config: Config,
    scene: Scene,
    repository: Repository | None,
    checkouts: Sequence[str],
    guest: Guest,
) -> dict[str, Reach]:
    writable = [*guest.needs.writable]
    scratch = []
    if config.access != "read-only":
        scratch = [each for each in scene.scratch if not is_within(each, "/dev")]
        writable += checkouts[: 1 if config.access == "task" else None]
        writable += [repository.common_dir] if repository else []
        # Not through a link, which an earlier sandboxed command may have made.
        named = search.expand(config.paths.writable, scene.project, scene.home)
        writable += (path for path in named if os.path.realpath(path) == path)
    resolved = [os.path.realpath(path) for path in writable if os.path.exists(path)]
    return {
        **dict.fromkeys(scratch, Reach.WRITE),
        **dict.fromkeys(filter(os.path.isdir, (scene.home, *checkouts)), Reach.READ),
        **{path: Reach.WRITE for path in resolved if not is_within(scene.home, path)},
        **dict.fromkeys(map(os.path.realpath, _guard_code()), Reach.READ),
        **dict.fromkeys(_REPLACED, Reach.NONE),
    }


def _spelt_out(globs: Iterable[str], folders: Sequence[str]) -> set[str]:
    """The globs that name one path, whether or not it exists."""
    names = [name for name in map(search.without_content, globs) if not has_wildcard(name)]
    return {os.path.join(folder, name) for folder in folders for name in names}


def _matching(globs: Sequence[str], scene: Scene, checkouts: Sequence[str]) -> Iterator[str]:
    """What the user's globs match, in each checkout as they would in the project."""
    yield from search.expand(filter(search.is_anchored, globs), None, scene.home)
    relative = [each for each in globs if not search.is_anchored(each)]
    for root in checkouts if relative else ():
        here = Scene(scene.home, root)
        yield from search.expand((each for each in relative if "**" not in each), root, scene.home)
        found = (root, *search.candidates([root], relative))
        yield from (path for path in found if matches_any(path, relative, here))


def _guard_code() -> Iterator[str]:
    """The server runs this outside the sandbox."""
    yield from (sys.prefix, sys.base_prefix)
    # In an editable installation, each of guard's top packages has a folder of its own.
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "guard_gateway" and name.count(".") < 2:
            yield from filter(os.path.isdir, getattr(module, "__path__", ()))
