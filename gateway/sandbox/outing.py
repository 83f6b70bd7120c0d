"""All that is settled about one run before a system's own means confine it."""

import os
import shlex
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from guard_gateway.config.endpoints import Endpoint
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Caller
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.pipeline import sandbox_notices
from guard_gateway.pipeline.confines import Confines
from guard_gateway.sandbox import desk, network, ssh
from guard_gateway.sandbox.bubblewrap import trusted_path
from guard_gateway.sandbox.journal import Journal
from guard_gateway.sandbox.layout import Layers, Layout, Reach
from guard_gateway.sandbox.plan import Guest
from guard_gateway.sandbox.proxy import AllowlistProxy
from guard_gateway.sandbox.relay import relay
from guard_gateway.sandbox.streams import serving, unix_listener
from guard_gateway.store.database import Store
from guard_gateway.workspace.folders import Scene

ERRANDS = (
    *(os.path.realpath(sys.executable), "-I", "-S"),
    str(Path(__file__).with_name("errands.py")),
)


@dataclass(frozen=True)
class Outing:
    """One run.

    Attributes:
        reread: The config as it is now; None while it is broken.
        env: The command's variables, less those that name the supervisor's services.
        fixed: What the relay tells the server, whatever a hook says.
    """

    command: Sequence[str]
    caller: Caller
    folders: Folders
    config: Config
    reread: Callable[[], Config | None]
    scene: Scene
    guest: Guest
    layout: Layout
    layers: Layers
    env: Mapping[str, str]
    fixed: Mapping[str, str | None]
    warn: Callable[[str], None]

    @property
    def models(self) -> list[Endpoint]:
        return [*network.model_endpoints(self.guest.needs.models)]

    @property
    def local_ports(self) -> set[int]:
        return {*self.config.sandbox.local_ports, *network.ports_of_local(self.models)}

    def open_journal(self, stack: ExitStack, folder: str) -> Journal:
        store = stack.enter_context(closing(Store(self.folders.database)))
        journal = Journal(store, self.config, folder, self.guest.name, self.scene.project)
        stack.callback(lambda: [*map(self.warn, journal.last_words(self.scene.home))])
        return journal

    def proxy(self, journal: Journal, login: bytes = b"") -> AllowlistProxy:
        listed = partial(network.allowed_now, self.reread, self.models, journal)
        return AllowlistProxy(listed, journal.refuse, self.caller.env, login)

    def serve_guard(
        self,
        stack: ExitStack,
        door: str,
        journal: Journal,
        before_hook: Callable[[], None] = lambda: None,
        worktree: Callable[[str], str] | None = None,
    ) -> None:
        """Take hook calls and guard's commands at sockets in `door`."""
        marked = {sandbox_notices.VARIABLE: journal.session}
        checkouts = [*filter(None, (self.scene.project, *self.scene.worktrees))]
        places, lock = [self.caller.cwd, *checkouts], threading.Lock()
        areas = {path: reach is Reach.WRITE for path, reach in self.layout.areas.items()}
        areas |= dict.fromkeys(checkouts, True)
        confines = Confines(self.scene.project, areas)
        confines.publish(journal.folder)

        def open_worktree(path: str) -> str:
            with lock:
                refusal = worktree(path) if worktree else "guard: no worktree can be opened.\n"
                if not refusal:
                    places.append(path)
                    areas[path] = True
                    confines.publish(journal.folder)
            return refusal

        launcher = Launcher.current(self.folders)
        stack.enter_context(relay(door, launcher, {**self.fixed, **marked}, before_hook))
        # As for a hook, a key that the sandbox was not given is left out.
        env = {name: value for name, value in {**self.env, **self.fixed}.items() if value}
        env["PATH"] = trusted_path(env, self.layers) or os.defpath
        served = desk.Desk(self.folders, env | marked, places, open_worktree)
        stack.enter_context(serving(unix_listener(door, desk.SOCKET), served.serve, desk.AT_ONCE))

    def serve_ssh(
        self, stack: ExitStack, door: str, runtime: str, journal: Journal
    ) -> dict[str, str]:
        """The variables that lead ssh to the agent. `door` is `runtime` inside."""
        settings, agent = self.config.sandbox, self.caller.env.get("SSH_AUTH_SOCK")
        if not settings.ssh_agent or settings.network == "none":
            return {}
        if not agent:
            self.warn("`ssh_agent` is on, but SSH_AUTH_SOCK is not set. Start ssh-agent first.")
            return {}
        signed = partial(journal.add, "ssh-sign", "allow", why="Your ssh agent was asked to sign.")
        handle = partial(ssh.filter_agent, agent, signed)
        stack.enter_context(serving(unix_listener(door, ssh.SOCKET), handle, desk.AT_ONCE))
        proxy = (*ERRANDS, "connect") if settings.network == "listed" else ()
        words = ssh.write_settings(self.scene.home, door, runtime, proxy)
        return {
            "SSH_AUTH_SOCK": os.path.join(runtime, ssh.SOCKET),
            "GIT_SSH_COMMAND": shlex.join(words),
        }


def write_program(folder: str, name: str, lines: str) -> None:
    with suppress(FileExistsError):
        os.mkdir(folder)
    Path(folder, name).write_bytes(os.fsencode(f"#!/bin/sh\n{lines}\n"))
    Path(folder, name).chmod(0o755)
