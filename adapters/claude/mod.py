"""The files of guard's mod."""

import json
import shlex
from pathlib import Path

from guard_gateway import __version__
from guard_gateway.adapters.claude import hooks, places
from guard_gateway.config.errors import GuardError
from guard_gateway.contract import FileEdit, Setup
from guard_gateway.hostfiles.jsonc import read_bytes
from guard_gateway.launcher import Launcher, gone_message
from guard_gateway.limits import HOST_TIMEOUT

_MANIFEST = ".claude-plugin/plugin.json"
_LAUNCH = "hooks/launch.js"
_EXPORT = "export const launch = "
_DESCRIPTION = "Judges each tool call and result with guard."

# The mod sets this variable for the session that it serves.
_IF_MOD_LOADED = '[ "${GUARD_MOD_SESSION:-none}" = "$CLAUDE_CODE_SESSION_ID" ] && exit 0'
_ABSENT = (
    "guard's mod did not load, so a classic hook judges calls and no result is screened. "
    "Run `guard doctor`, or `guard setup claude --hooks` where mods are unavailable."
)


def folder_for(setup: Setup) -> Path:
    return places.mod_folder(places.config_folder(setup.caller))


def files(folder: Path, launcher: Launcher) -> dict[Path, bytes]:
    """The mod as this version of guard writes it."""
    manifest = {
        "name": "guard",
        "version": __version__,
        "description": _DESCRIPTION,
        "author": {"name": "guard"},
    }
    launch = {
        "hook": (*launcher.hook(places.HOST), str(folder)),
        "command": launcher.command(),
        "files": (launcher.python, launcher.client),
        "gone": gone_message(folder),
        "timeoutMs": HOST_TIMEOUT * 1000,
    }
    # A module that fails to load does so in silence, but classic hooks beside it still run.
    stand_in = f"{_IF_MOD_LOADED}; {launcher.shell_hook(places.HOST, folder)}"
    warning = f"{_IF_MOD_LOADED}; echo {shlex.quote(json.dumps({'systemMessage': _ABSENT}))}"
    beside = {
        "PreToolUse": [hooks.group(stand_in, blocks=True)],
        "UserPromptSubmit": [hooks.group(warning, blocks=False)],
    }
    texts = {
        _LAUNCH: _EXPORT + json.dumps(launch, indent=2),
        "hooks/register.js": Path(__file__).with_name("register.js").read_text("utf-8").rstrip(),
        "hooks/hooks.json": json.dumps({"modules": ["./register.js"], "hooks": beside}, indent=2),
        _MANIFEST: json.dumps(manifest, indent=2),
    }
    return {folder / name: f"{text}\n".encode() for name, text in texts.items()}


def is_installed(folder: Path) -> bool:
    """Whether `folder` holds guard's mod, or what is left of it."""
    manifest = read_bytes(folder / _MANIFEST) or b""
    return _DESCRIPTION.encode() in manifest or installed_hook(folder) is not None


def installed_hook(folder: Path) -> tuple[str, ...] | None:
    """The command that the mod in `folder` relays to."""
    try:
        text = (folder / _LAUNCH).read_text("utf-8")
        return tuple(map(str, json.loads(text.removeprefix(_EXPORT))["hook"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def install(setup: Setup) -> list[FileEdit]:
    folder = folder_for(setup)
    if not is_installed(folder) and any(path.is_file() for path in folder.rglob("*")):
        raise GuardError(
            f"{folder} holds a skill that is not guard's. Rename it, or run "
            "`guard setup claude --hooks`."
        )
    return [FileEdit(path, content) for path, content in files(folder, setup.launcher).items()]


def remove(setup: Setup) -> list[FileEdit]:
    folder = folder_for(setup)
    paths = reversed(files(folder, setup.launcher)) if is_installed(folder) else ()
    return [FileEdit(path, None) for path in paths]
