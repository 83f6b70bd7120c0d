"""Whether VS Code runs guard's hook. Neither harness says when it skips one."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guard_gateway.adapters.mcp.entry import find_wrapping
from guard_gateway.adapters.vscode import hookfile, places
from guard_gateway.adapters.vscode.protocol import BEFORE
from guard_gateway.adapters.vscode.settings import read_settings
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.contract import Caller, Health, Probe, Problem, Setup
from guard_gateway.hostfiles.jsonc import Document, read_bytes
from guard_gateway.launcher import Launcher, is_ours

_SET_UP_AGAIN = "Run `guard setup vscode`."
_PROGRAMS = ("code", "code-insiders", "code-server", "copilot")
_POLICY_FILE = Path("/etc/vscode/policy.json")


def diagnose(setup: Setup) -> Health:
    caller = setup.caller
    folders = (*places.user_folders(caller), *places.copilot_folders(caller))
    present = any(folder.is_dir() for folder in folders) or any(
        shutil.which(program, path=caller.env.get("PATH", "")) for program in _PROGRAMS
    )
    try:
        contents = {path: read_bytes(path) or b"" for path in places.hook_files(caller)}
    except ConfigError as error:
        return Health(present, installed=True, problems=(Problem(str(error), _SET_UP_AGAIN),))
    if not any(map(is_ours, contents.values())):
        return Health(present, installed=False)
    problems = [
        each for path, content in contents.items() for each in _file_problems(path, content)
    ]
    problems += [*_local_switches(caller), *_copilot_switches(caller), *_displaced_servers(caller)]
    lines = dict.fromkeys(filter(None, map(_command_in, contents.values())))
    probes = tuple(_probe(line, caller) for line in lines)
    return Health(present=True, installed=True, problems=tuple(problems), probes=probes)


def _command_in(content: bytes) -> str:
    try:
        command = Document(content).get(["hooks", BEFORE, 0, "command"])
    except ConfigError:
        return ""
    return command if isinstance(command, str) else ""


def _launcher_in(command: str) -> Launcher | None:
    """The launcher that an installed command was made from."""
    try:
        quoted = re.findall(r"'((?:[^']|'')*)'", command)
        words = [x.replace("''", "'") for x in quoted] if os.name == "nt" else shlex.split(command)
        host = words.index("vscode")
        python, _, _, client, _, config, state = words[host - 4 : host + 3]
    except ValueError:
        return None
    return Launcher(python, client, Folders(Path(config), Path(state)))


def _file_problems(path: Path, content: bytes) -> Iterator[Problem]:
    launcher = _launcher_in(_command_in(content))
    files = (launcher.python, launcher.client) if launcher else ()
    if not is_ours(content):
        yield Problem(f"COPILOT_HOME is set, and guard's hook is not at {path}.", _SET_UP_AGAIN)
    elif missing := [file for file in files if not os.path.exists(file)]:
        what = f"{path} starts {missing[0]}, which is gone, so every call is blocked."
        yield Problem(what, _SET_UP_AGAIN)
    elif not _is_strict_json(content):
        what = f"{path} is not strict JSON, so the Copilot harness skips it."
        yield Problem(what, _SET_UP_AGAIN)
    elif launcher is None or json.loads(content) != json.loads(hookfile.render(launcher, path)):
        yield Problem(f"{path} is from another version of guard, or was edited.", _SET_UP_AGAIN)


def _is_strict_json(content: bytes) -> bool:
    try:
        json.loads(content.decode())
    except ValueError:
        return False
    return True


def _settings_in(files: list[Path]) -> Iterator[tuple[Path, dict[str, Any]] | Problem]:
    for file in files:
        try:
            yield file, read_settings(file)
        except ConfigError as error:
            yield Problem(f"Settings could not be checked. {error}", "Mend it.", warning=True)


def _local_switches(caller: Caller) -> Iterator[Problem]:
    files = [_POLICY_FILE, *places.user_settings(caller), *places.workspace_settings(caller)]
    ours = places.hook_files(caller)[0]
    for found in _settings_in(files):
        if isinstance(found, Problem):
            yield found
            continue
        file, settings = found
        if settings.get("ChatHooks") is False and file == _POLICY_FILE:
            yield Problem(f"{file} switches hooks off by policy.", "Ask your administrator.")
        if settings.get("chat.useHooks") is False:
            yield Problem(f"{file} switches guard off.", 'Remove `"chat.useHooks": false`.')
        locations = settings.get("chat.hookFilesLocations")
        for place, used in locations.items() if isinstance(locations, dict) else ():
            if used is False and Path(place.replace("~", caller.home, 1)) in (ours, ours.parent):
                fix = f'Remove "{place}" from `chat.hookFilesLocations`.'
                yield Problem(f"{file} switches guard off.", fix)


def _copilot_switches(caller: Caller) -> Iterator[Problem]:
    own = [
        x / name
        for x in places.copilot_folders(caller)
        for name in ("settings.json", "config.json")
    ]
    folders = places.workspace_folders(caller)
    projects = [folder / name for folder in folders for name in places.COPILOT_PROJECT_SETTINGS]
    # The user's own Claude settings are the one such file that Copilot does not read.
    files = [file for file in own + projects if file.parent != Path(caller.home, ".claude")]
    for found in _settings_in(files):
        if isinstance(found, Problem):
            yield found
        elif found[1].get("disableAllHooks") is True:
            what = f"{found[0]} switches guard off in the Copilot harness."
            yield Problem(what, 'Remove `"disableAllHooks": true`.')


def _displaced_servers(caller: Caller) -> Iterator[Problem]:
    """A workspace's server replaces the user's server of the same name, wrapped or not."""
    unwrapped: dict[str, Path] = {}
    for file in places.server_files(caller):
        try:
            document = Document.read(file)
        except ConfigError:
            continue
        servers = document.get(["servers"]) or document.get(["mcpServers"])
        in_workspace = file.parent in (Path(caller.cwd), Path(caller.cwd, ".vscode"))
        for name, entry in servers.items() if isinstance(servers, dict) else ():
            is_wrapped = isinstance(entry, dict) and find_wrapping(entry) is not None
            if in_workspace and not is_wrapped:
                unwrapped[name] = file
            elif is_wrapped and not in_workspace and name in unwrapped:
                what = f"{unwrapped[name]} replaces the wrapped server `{name}` with a bare one."
                yield Problem(what, f"Run `guard wrap {unwrapped[name]} --write`.", warning=True)


def _probe(line: str, caller: Caller) -> Probe:
    payload = {
        "hook_event_name": BEFORE,
        "session_id": "guard-probe",
        "tool_name": "run_in_terminal",
        "tool_input": {"command": "rm -r -fo ~" if os.name == "nt" else "rm -rf ~"},
        "tool_use_id": "guard-probe",
        "cwd": caller.cwd,
    }
    shell = ("powershell", "-NoProfile", "-Command") if os.name == "nt" else ("/bin/sh", "-c")
    # The hook's own refusals deny too, but only a verdict names a rule.
    expect = '"permissionDecision": "deny", "permissionDecisionReason": "guard ['
    return Probe((*shell, line), json.dumps(payload), expect)
