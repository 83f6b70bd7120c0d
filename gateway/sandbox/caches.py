"""Package managers' caches that only one project's sandboxes use.

What a sandboxed command puts in a cache may later be run, so it must not be the user's own.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress

from guard_gateway.config.worktrees import main_checkout
from guard_gateway.sandbox.layout import Layers, Reach, reach_at

# Each cache's variable, its usual place in the home, and its name here.
_CACHES = (
    ("PIP_CACHE_DIR", ".cache/pip", "pip"),
    ("UV_CACHE_DIR", ".cache/uv", "uv"),
    ("npm_config_cache", ".npm", "npm"),
    ("YARN_CACHE_FOLDER", ".cache/yarn", "yarn"),
    ("CARGO_HOME", ".cargo", "cargo"),
    ("GOCACHE", ".cache/go-build", "go-build"),
    ("GOMODCACHE", "go/pkg/mod", "go/pkg/mod"),
    ("GOPATH", "go", "go"),
)


def cache_folder(project: str, home: str, env: Mapping[str, str]) -> str | None:
    """The project's, which is made if need be. None if it cannot be."""
    chosen, root = env.get("XDG_CACHE_HOME", ""), main_checkout(project)
    base = os.path.realpath(chosen if os.path.isabs(chosen) else os.path.join(home, ".cache"))
    name = f"{os.path.basename(root)[:40]}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    folder = os.path.join(base, "guard-sandbox", name)
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError:
        return None
    # If the user's caches are writable inside, an earlier command may have left a link here.
    return folder if os.path.realpath(folder) == folder else None


def private_caches(
    env: Mapping[str, str], home: str, layers: Layers, folder: str
) -> dict[str, str]:
    """Variables that move the caches which the sandbox may not write to `folder`."""
    moved: dict[str, str] = {}
    for name, usual, own in _CACHES:
        cache = env.get(name) or env.get(name.upper()) or os.path.join(home, usual)
        if reach_at(layers, os.path.realpath(cache)) is not Reach.WRITE:
            moved |= dict.fromkeys({name, name.upper()}, os.path.join(folder, own))
            if own == "cargo" and folder in layers:
                _link_cargo_settings(cache, folder)
    if "UV_CACHE_DIR" in moved and "UV_LINK_MODE" not in env:
        # No hard link crosses a mount, and uv would warn of that each time.
        moved["UV_LINK_MODE"] = "copy"
    return moved


def _link_cargo_settings(usual: str, folder: str) -> None:
    """cargo's home also holds its settings, such as a mirror."""
    with suppress(OSError):
        os.mkdir(os.path.join(folder, "cargo"))
    for name in ("config.toml", "credentials.toml"):
        if os.path.exists(source := os.path.join(usual, name)):
            with suppress(OSError):
                inner = os.open(os.path.join(folder, "cargo"), os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    os.symlink(source, name, dir_fd=inner)
                finally:
                    os.close(inner)
