"""The variables that a sandboxed command gets."""

import os
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from guard_gateway.policy.places import is_secret_variable
from guard_gateway.sandbox.layout import Layers, Reach, reach_at
from guard_gateway.sandbox.sockets import SOCKET_VARIABLES
from guard_gateway.screening.secrets import find_secrets

# Each sandbox has its own, in memory.
PRIVATE_FOLDER = "/dev/shm"
# The tools that give up when they cannot write to their cache: its variable and its usual place.
_CACHES = {"npm_config_cache": ".npm", "UV_CACHE_DIR": ".cache/uv", "GOCACHE": ".cache/go-build"}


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


def private_caches(env: Mapping[str, str], home: str, layers: Layers) -> dict[str, str]:
    """Variables that move the caches which the sandbox may not write to a folder that it may."""
    moved = {}
    for name, usual in _CACHES.items():
        cache = env.get(name) or env.get(name.upper()) or os.path.join(home, usual)
        if reach_at(layers, os.path.realpath(cache)) is not Reach.WRITE:
            moved[name] = os.path.join(PRIVATE_FOLDER, usual)
    return moved
