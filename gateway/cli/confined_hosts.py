"""Makes a host's plain command start in the sandbox: a launcher of its name, first on the PATH.

The launchers are in guard's state, which the sandbox hides, so inside the name is the host again.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Adapter, Caller, FileEdit
from guard_gateway.hosts.jsonc import read_bytes
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.pipeline.sandbox_notices import VARIABLE
from guard_gateway.reports.connections import granted_endpoints
from guard_gateway.sandbox.environment import launchers_folder

_START, _END = "# guard: start hosts in the sandbox", "# guard: end"
_BLOCK = re.compile(rf"\n?{_START}\n.*?{_END}\n?".encode(), re.DOTALL)
_GONE = "guard is gone, so %s was not started. Install guard again, or delete %s\\n"


def launcher_of(host: Adapter, caller: Caller, folders: Folders) -> Path | None:
    """None for a host that does not say what it needs in a sandbox, such as an editor."""
    programs = host.footprint(caller).programs if getattr(host, "sandbox_needs", None) else ()
    return launchers_folder(folders) / programs[0] if programs else None


def check_system(caller: Caller) -> None:
    """Raises GuardError where a launcher would only keep the host from starting."""
    if sys.platform not in ("linux", "darwin"):
        raise GuardError("the sandbox needs Linux or macOS, so nothing was changed.")
    if sys.platform == "linux" and not shutil.which("bwrap", path=caller.env.get("PATH")):
        raise GuardError(
            "the sandbox needs bubblewrap, so nothing was changed. Install it, as with "
            "`apt install bubblewrap` or `dnf install bubblewrap`."
        )


def plan_confining(paths: Sequence[Path], caller: Caller, launcher: Launcher) -> list[FileEdit]:
    edits = [FileEdit(path, _script(path, launcher)) for path in paths]
    folder = shlex.quote(str(launchers_folder(launcher.folders)))
    for file in _startup_files(caller, every=False):
        line = f'case "$PATH" in {folder}:*) ;; *) export PATH={folder}:"$PATH" ;; esac'
        line = f"set -gx PATH {folder} $PATH" if file.suffix == ".fish" else line
        # Last in the file, so that it comes before whatever the other lines put on the PATH.
        block = os.fsencode(f"\n{_START}\n{line}\n{_END}\n")
        edits.append(FileEdit(file, _BLOCK.sub(_gap, read_bytes(file) or b"") + block))
    return edits


def plan_freeing(paths: Sequence[Path], caller: Caller, folders: Folders) -> list[FileEdit]:
    """The lines in the shell's files go with the last launcher."""
    edits = [FileEdit(path, None) for path in paths]
    if not set(launchers_folder(folders).glob("*")).difference(paths):
        for file in _startup_files(caller, every=True):
            content = read_bytes(file) if os.path.isfile(file) and os.access(file, os.R_OK) else b""
            if content and _BLOCK.search(content):
                edits.append(FileEdit(file, _BLOCK.sub(_gap, content)))
    return edits


def _gap(block: re.Match[bytes]) -> bytes:
    """Keeps a last line without its newline from joining the lines that followed the block."""
    before, after = block.string[: block.start()], block.string[block.end() :]
    return b"\n" if before[-1:] not in (b"", b"\n") and after else b""


def make_runnable(paths: Iterable[Path]) -> None:
    for path in filter(os.path.isfile, paths):
        path.chmod(0o755)


def confinement(host: Adapter, caller: Caller, folders: Folders) -> str:
    """For `guard status`: how the host starts, or "" if it has no launcher."""
    path = launcher_of(host, caller, folders) if launchers_folder(folders).is_dir() else None
    if path is None or not path.exists():
        return ""
    is_first = shutil.which(path.name, path=caller.env.get("PATH")) == str(path)
    if is_first or VARIABLE in caller.env:
        return f"`{path.name}` starts in the sandbox"
    return f"`{path.name}` starts in the sandbox from a new terminal, but not from this one"


def sandbox_status(config: Config, caller: Caller, folders: Folders) -> str:
    """For `guard status`. Empty unless the sandbox is the default, or this runs in one."""
    if VARIABLE in caller.env:
        return f"this runs inside it; by your config, {_reach(config)}"
    return _reach(config) if any(launchers_folder(folders).glob("*")) else ""


def _reach(config: Config) -> str:
    settings = config.sandbox
    granted = map(str, granted_endpoints(config))
    local = (f"localhost:{port}" for port in settings.local_ports)
    listed = dict.fromkeys(("the model", *settings.allow, *granted, *local))
    network = {
        "all": "the whole network is open",
        "listed": f"the network is limited to {', '.join(listed)}",
        "none": "there is no network, so a host cannot reach its model",
    }
    has_ssh = settings.ssh_agent and settings.network != "none"
    return network[settings.network] + ("; ssh can use your agent" if has_ssh else "")


def how_it_starts(paths: Sequence[Path], config: Config) -> list[str]:
    names, first = ", ".join(f"`{path.name}`" for path in paths), paths[0].name
    said = [
        f"In a new terminal, {names} will start in the sandbox, as `guard sandbox -- {first}` "
        f"does: {paths[0].parent} is first on the PATH there. To start it unconfined, give its "
        f"whole path, from `which -a {first}`. `guard setup --no-sandbox` undoes this.",
        f"In the sandbox {_reach(config)}.",
    ]
    if config.sandbox.network == "all":
        said[-1] += " `guard config set sandbox.network listed` leaves the model and what you list."
    return said


def _script(path: Path, launcher: Launcher) -> bytes:
    gone = shlex.join(("printf", _GONE, path.name, str(path)))
    lines = (
        "#!/bin/sh",
        "# Written by `guard setup --sandbox`.",
        f"[ -x {shlex.quote(launcher.python)} ] || {{ {gone} >&2; exit 127; }}",
        f'exec {shlex.join(launcher.command("sandbox", "--", path.name))} "$@"',
    )
    return os.fsencode("\n".join((*lines, "")))


def _startup_files(caller: Caller, *, every: bool) -> list[Path]:
    """Those of the user's shell, and of each other that has been set up."""
    home, shell = Path(caller.home), os.path.basename(caller.env.get("SHELL", "bash"))
    settings = Path(caller.env.get("XDG_CONFIG_HOME") or home / ".config")
    own = {
        "bash": home / ".bashrc",
        "zsh": Path(caller.env.get("ZDOTDIR") or home, ".zshrc"),
        "fish": settings / "fish/config.fish",
    }
    logins = [home / name for name in (".bash_profile", ".bash_login", ".profile")]
    if every:
        return [*own.values(), *logins]
    # bash reads only the first of these, and the usual one changes the PATH after `.bashrc`.
    login = next(filter(Path.exists, logins), logins[-1])
    return [*(file for name, file in own.items() if name == shell or file.exists()), login]
