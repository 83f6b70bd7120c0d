"""One run under Seatbelt. This is experimental, so each start proves itself with canaries."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import DOOR_VARIABLE
from guard_gateway.pipeline.sandbox_notices import PREFIX
from guard_gateway.sandbox import canaries, network
from guard_gateway.sandbox.checkout import checkout_at
from guard_gateway.sandbox.layout import Reach, reach_at
from guard_gateway.sandbox.outing import Outing
from guard_gateway.sandbox.proxy import basic_login
from guard_gateway.sandbox.seatbelt import seatbelt_options
from guard_gateway.sandbox.streams import serving, unix_listener
from guard_gateway.workspace.git.config import read_settings

SANDBOX_EXEC = "/usr/bin/sandbox-exec"


def run_on_macos(outing: Outing, private: str) -> int:
    """`private` is a writable folder of this run's own."""
    if not os.access(SANDBOX_EXEC, os.X_OK):
        raise GuardError(f"the sandbox needs {SANDBOX_EXEC}, so the command was not run.")
    outing.warn("the sandbox is experimental on macOS.")
    settings, state = outing.config.sandbox, outing.folders.state.resolve()
    with ExitStack() as stack:
        own = stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir=state))
        os.mkdir(door := os.path.join(own, "run"))
        journal = outing.open_journal(stack, own)
        outing.serve_guard(stack, door, journal)
        env = {**outing.env, DOOR_VARIABLE: door, **_push_default(outing)}
        env |= outing.serve_ssh(stack, door, door, journal)
        ports = outing.local_ports
        if settings.network == "listed":
            # Every program on the machine shares this loopback, so the proxy has a password.
            listener, password = socket.create_server(("127.0.0.1", 0)), secrets.token_hex(16)
            proxy = outing.proxy(journal, basic_login("guard", password))
            stack.enter_context(serving(listener, proxy.serve, network.AT_ONCE))
            ports.add(port := listener.getsockname()[1])
            env |= network.proxy_variables(f"http://guard:{password}@127.0.0.1:{port}")
        # Each file lies in a writable folder, so that only its own rule protects it.
        hidden, fixed = Path(private, "hidden"), Path(private, "canary", "fixed")
        fixed.parent.mkdir()
        hidden.touch()
        fixed.touch()
        stack.enter_context(unix_listener(own, "closed"))
        closed = 0
        if settings.network != "all":
            closed = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        layers = {**outing.layers, door: Reach.READ}
        # Here a path needs no placeholder to stay absent.
        for path in map(os.path.realpath, (*outing.layout.reserved, *outing.layout.absent)):
            if reach_at(layers, path) is Reach.WRITE:
                layers[path] = Reach.READ
        layers |= {str(hidden): Reach.NONE, str(fixed): Reach.READ}
        ports_in = settings.open_ports
        options = seatbelt_options(layers, (door, private), settings.network, ports, ports_in)
        tried = (str(hidden), str(fixed), os.path.join(own, "closed"), str(closed))
        return _run([SANDBOX_EXEC, *options], (*tried, *outing.command), env)


def _push_default(outing: Outing) -> dict[str, str]:
    """git cannot save tracking here. With this, a plain `git push` works without it."""
    home, repository = outing.scene.home, checkout_at(outing.scene.project)
    files = (os.path.join(home, name) for name in (".gitconfig", ".config/git/config"))
    keys = [key for file in files for key, _ in read_settings(file, home)]
    keys += repository.settings(home) if repository else ()
    count = outing.env.get("GIT_CONFIG_COUNT") or "0"
    if "push.default" in keys or not count.isdecimal():
        return {}
    added = {f"GIT_CONFIG_KEY_{count}": "push.default", f"GIT_CONFIG_VALUE_{count}": "current"}
    return added | {"GIT_CONFIG_COUNT": str(int(count) + 1)}


def _run(seatbelt: Sequence[str], words: Sequence[str], env: Mapping[str, str]) -> int:
    reports, report = os.pipe()
    first = (os.path.realpath(sys.executable), "-I", "-S", canaries.__file__, str(report))
    with open(reports, "rb", 0) as stream, ExitStack() as stack:
        try:
            process = subprocess.Popen([*seatbelt, *first, *words], env=env, pass_fds=[report])
        finally:
            os.close(report)

        def pass_on(number: int, _: object) -> None:
            # The terminal sends the others to the command itself.
            if number not in (signal.SIGINT, signal.SIGQUIT) or not os.isatty(0):
                process.send_signal(number)

        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, pass_on))
        said, code = stream.read(1 << 10).decode(), process.wait()
    if said != "+":
        why = f"the sandbox failed its own test ({said})" if said else "Seatbelt did not start"
        raise GuardError(
            f"{why}, so the command was not run. The sandbox is experimental on macOS, and cannot "
            "start inside another. Use a Linux virtual machine instead."
        )
    return code if code >= 0 else 128 - code
