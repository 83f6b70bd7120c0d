"""Pinned programs for the live tests, installed on first use into a cache outside the checkout.

`GUARD_TEST_TOOLS` moves the cache. Any user can read it, since some tests drop their privileges.
"""

import fcntl
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

NODE_MAJOR = 24

# Taken before any test moves the home: package managers need their user's own settings.
OUTSIDE_ENV = dict(os.environ)
CACHE = Path(
    OUTSIDE_ENV.get("GUARD_TEST_TOOLS") or f"{tempfile.gettempdir()}/guard-test-tools-{os.getuid()}"
)


def run(*argv, **options):
    """Run an installer, and show its output if it fails."""
    options.setdefault("env", OUTSIDE_ENV)
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, umask=0o022, **options
    )
    if done.returncode:
        raise RuntimeError(f"{argv} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return done.stdout


def cached(name, fill):
    """The cache's folder `name`, which `fill(folder)` fills once, whoever else is waiting."""
    CACHE.mkdir(mode=0o755, parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.getuid():
        raise RuntimeError(f"{CACHE} is another user's. Set GUARD_TEST_TOOLS to a folder of yours.")
    folder = CACHE / re.sub(r"[^\w.]+", "-", name).strip("-")
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            (folder / ".complete").touch()
    return folder


def conda_tool(name, version, platform=None):
    """The prefix of a conda-forge package; its programs are in `bin`."""

    def fill(folder):
        manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if manager is None:
            raise RuntimeError(f"The live tests need {name} {version}, or micromamba to fetch it.")
        where = ("-p", folder, *(("--platform", platform) if platform else ()))
        run(manager, "create", "-qy", *where, "-c", "conda-forge", f"{name}={version}")

    return cached(f"{name}-{version}-{platform or ''}", fill)


@functools.cache
def node_bin():
    """The folder of `node` and `npm`: the system's if it is the right version."""
    system = shutil.which("node")
    if system and run(system, "--version").startswith(f"v{NODE_MAJOR}."):
        return Path(system).parent
    return conda_tool("nodejs", NODE_MAJOR) / "bin"


def path_with_node():
    """A PATH for hosts: Node and the system's folders, and so no `guard` and no other host."""
    return f"{node_bin()}:/usr/bin:/bin"


def npm_tool(name, version, *more):
    """A folder whose `node_modules` holds the package; its programs are in `node_modules/.bin`.

    `more` are further arguments of `npm install`, such as other pinned packages.
    """

    def fill(folder):
        folder.mkdir(mode=0o755)
        (folder / "package.json").write_text('{"private": true}\n')
        env = OUTSIDE_ENV | {"PATH": f"{node_bin()}:{OUTSIDE_ENV['PATH']}"}
        run(node_bin() / "npm", "install", f"{name}@{version}", *more, cwd=folder, env=env)

    return cached("-".join((name, version, *more)), fill)
