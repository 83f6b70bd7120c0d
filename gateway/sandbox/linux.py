"""One run under bubblewrap, from the placeholders to the clearing up."""

import os
import resource
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.pipeline.sandbox_notices import PREFIX
from guard_gateway.sandbox import bubblewrap, desk, git_settings, network
from guard_gateway.sandbox.checkout import checkout_at
from guard_gateway.sandbox.excludes import exclude_file, exclude_lines
from guard_gateway.sandbox.git_settings import GitSettings
from guard_gateway.sandbox.interior import Interior
from guard_gateway.sandbox.journal import Journal
from guard_gateway.sandbox.keeper import Keeper
from guard_gateway.sandbox.layout import Layers, Layout, Reach, layers_of, reach_at, unmountable
from guard_gateway.sandbox.links import restored
from guard_gateway.sandbox.outing import ERRANDS, Outing, write_program
from guard_gateway.sandbox.placeholders import placeholders
from guard_gateway.sandbox.supervisor import signals_held, supervise
from guard_gateway.sandbox.worktrees import NewWorktrees
from guard_gateway.workspace.git.repository import Repository


def run_on_linux(outing: Outing) -> int:
    program = bubblewrap.find_bubblewrap(outing.caller.env, outing.layers)
    with signals_held(), ExitStack() as stack:
        return _LinuxRun(outing, stack).start(program)


class _LinuxRun:
    """What it sets up is taken down by `stack`."""

    def __init__(self, outing: Outing, stack: ExitStack) -> None:
        self._outing, self._stack = outing, stack
        layout, state = outing.layout, outing.folders.state
        self._interior = stack.enter_context(closing(Interior()))
        # One that exists may be another sandbox's placeholder, which this one must hold too.
        self._reserved = [
            path
            for path in map(os.path.realpath, layout.reserved)
            if os.path.exists(path) or reach_at(outing.layers, path) is Reach.WRITE
        ]
        self._blanks = {os.path.realpath(path): text for path, text in outing.guest.needs.blanks}
        self._held = stack.enter_context(ExitStack())
        self._standing = self._held.enter_context(placeholders(self._reserved, self._blanks, state))
        self._layers = layers_of(layout, self._standing)
        stack.enter_context(restored(unmountable(layout, self._layers), outing.warn))
        self._own = stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir=state))
        self._real = Folders(outing.folders.config.resolve(), state.resolve())
        self._runtime = str(self._real.runtime)
        self._door = os.path.join(self._own, self._real.runtime.name)
        os.mkdir(self._door)
        self._journal = outing.open_journal(stack, self._own)
        self._repository = checkout_at(outing.scene.project)
        self._git = self._git_settings(self._journal)
        self._keeper = Keeper(
            self._interior,
            self._layers,
            self._journal,
            hold=self._hold,
            after={self._git.path: self._show_git_settings} if self._git else {},
            is_harmless=self._is_harmless,
        )
        settings = outing.config.sandbox
        self._port = network.proxy_port({*outing.local_ports, *settings.open_ports})

    def start(self, program: str) -> int:
        outing, runtime, real = self._outing, self._runtime, self._real
        mode, env = outing.config.sandbox.network, dict(outing.env)
        if worktrees := self._new_worktrees():
            env["PATH"] = os.pathsep.join((f"{runtime}/bin", *os.get_exec_path(env)))
        opener = worktrees.open if worktrees else None
        outing.serve_guard(self._stack, self._door, self._journal, self._catch_up, opener)
        env |= outing.serve_ssh(self._stack, self._door, runtime, self._journal)
        if mode == "listed":
            env |= network.proxy_variables(f"http://127.0.0.1:{self._port}")
        # If these were merely missing, they would stand for the defaults and an empty record.
        files = {str(real.config_file): os.devnull, str(real.database): os.devnull}
        files[runtime] = self._door
        files |= _git_excludes(self._repository, outing.layout, self._standing, self._own)
        name = git_settings.FOLDER
        writable = {f"{runtime}/{name}": f"{self._door}/{name}"} if self._git else {}
        words = bubblewrap.options(self._layers, files, writable, network=mode == "all")
        words = [program, *words, "--chdir", outing.caller.cwd]
        return supervise(words, outing.command, env, runtime, self._prepare, self._paused)

    def _prepare(self, pid: int) -> None:
        outing, stack, interior = self._outing, self._stack, self._interior
        settings = outing.config.sandbox
        # Each connection takes several descriptors. The command has started, and keeps its limit.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        interior.enter(pid, own_network=settings.network == "listed")
        if settings.network == "listed":
            proxy = outing.proxy(self._journal)
            network.open_ways_out(stack, interior, proxy, self._port, outing.local_ports)
            network.open_ways_in(stack, interior, settings.open_ports, outing.warn)
        if self._git:
            stack.enter_context(self._git.following(self._catch_up))
        stack.enter_context(self._keeper.watching())
        with self._keeper.lock:
            self._show_git_settings()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Ctrl-Z stops the keeper too, but not what runs in the background inside."""
        with self._keeper.lock, self._interior.paused():
            yield
            self._keeper.check()

    def _catch_up(self) -> None:
        """Before each hook call too, so that a call never starts with a path uncovered."""
        with self._keeper.lock:
            self._keeper.check()
            if self._git:
                self._git.sync()

    def _hold(self, path: str) -> None:
        if path in self._reserved or path in self._standing:
            state = self._outing.folders.state
            self._held.enter_context(placeholders([path], self._blanks, state))

    def _is_harmless(self, path: str, old: bytes, new: bytes) -> bool:
        git = self._git
        return old == new or bool(git and path == git.path and git.is_harmless(old, new))

    def _show_git_settings(self) -> None:
        if self._git:
            self._git.sync()
            self._git.mount(self._interior)

    def _git_settings(self, journal: Journal) -> GitSettings | None:
        git = shutil.which("git", path=bubblewrap.trusted_path(self._outing.env, self._layers))
        if not (git and _is_writable(self._repository, self._layers) and self._repository):
            return None
        path = os.path.join(os.path.realpath(self._repository.common_dir), "config")
        is_plain = os.path.isfile(path) and not os.path.islink(path)
        return GitSettings(git, path, self._door, self._runtime, journal) if is_plain else None

    def _new_worktrees(self) -> NewWorktrees | None:
        """Also puts a `git` first on the PATH, which asks for a worktree's folder."""
        outing, repository = self._outing, self._repository
        git = shutil.which("git", path=outing.env.get("PATH"))
        if not (git and repository and outing.config.access in ("workspace", "full")):
            return None
        ask = shlex.join((*ERRANDS, "worktree", f"{self._runtime}/{desk.SOCKET}"))
        lines = f'case " $* " in *" worktree add "*) {ask} "$@";; esac\n'
        lines += f'exec {shlex.quote(os.path.abspath(git))} "$@"'
        write_program(f"{self._door}/bin", "git", lines)
        home, env = outing.scene.home, outing.caller.env
        made = NewWorktrees(self._interior, self._layers, repository.worktrees(), home, env)
        return self._stack.enter_context(closing(made))


def _is_writable(repository: Repository | None, layers: Layers) -> bool:
    folder = repository and os.path.realpath(repository.common_dir)
    return reach_at(layers, folder) is Reach.WRITE if folder else False


def _git_excludes(
    repository: Repository | None, layout: Layout, standing: Iterable[str], folder: str
) -> dict[str, str]:
    """The sandbox's own copy of git's exclude file, which also names the secrets."""
    if repository is None or (original := exclude_file(repository)) is None:
        return {}
    paths = (*standing, *layout.hidden, *layout.masked, *layout.readable)
    copy = Path(folder, original.name)
    copy.write_bytes(original.read_bytes() + exclude_lines(repository, paths))
    return {str(original): str(copy)}
