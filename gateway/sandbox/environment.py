"""The variables that a sandboxed command gets."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.redaction.secrets import find_secrets
from guard_gateway.sandbox.sockets import SOCKET_VARIABLES
from guard_gateway.workspace.places import is_secret_variable

# Each sandbox has its own, in memory.
PRIVATE_FOLDER = "/dev/shm"


def launchers_folder(folders: Folders) -> Path:
    """Holds the commands that start hosts in the sandbox. It is left off the PATH inside."""
    return folders.state / "sandboxed"


def holds_secret(name: str, value: str) -> bool:
    """By its name, or by a value such as a URL with a password."""
    return is_secret_variable(name) or bool(find_secrets(value))


def environment_inside(env: Mapping[str, str], kept: Collection[str]) -> dict[str, str]:
    """`env` without secrets and the addresses of hidden sockets, but for the globs in `kept`."""
    return {
        name: value
        for name, value in env.items()
        if any(fnmatchcase(name, each) for each in kept)
        or not (name in SOCKET_VARIABLES or holds_secret(name, value))
    }
