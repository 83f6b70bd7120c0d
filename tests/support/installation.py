"""guard as a user has it: a built wheel, installed by the README's command."""

import functools
import hashlib
import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from support.tools import OUTSIDE_ENV, cached, run

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = (
    *("pyproject.toml", "setup.py", "install.py", "README.md", "LICENSE"),
    *("gateway", "adapters", "config"),
)
VENV = ".local/share/guard/venv"


def readme_line(start):
    """The README's command that begins with `start`, in a block or a table."""
    text = (CHECKOUT / "README.md").read_text()
    return re.search(f"(?m)(?:^|`)({re.escape(start)}[^`\\n]*)", text)[1]


def readme_steps(source):
    """The two steps of the README's install line, with `source` in place of the checkout."""
    install, setup = readme_line("python3 install.py").split(" && ")
    words = shlex.join((str(CHECKOUT / "install.py"), str(source)))
    return install.replace("install.py", words), setup


def copy_sources(folder):
    """A copy of the tree with nothing left over from earlier builds."""
    folder.mkdir()
    for name in SOURCES:
        if (CHECKOUT / name).is_dir():
            skip = shutil.ignore_patterns("__pycache__")
            shutil.copytree(CHECKOUT / name, folder / name, ignore=skip)
        else:
            shutil.copy(CHECKOUT / name, folder)
    return folder


@functools.cache
def public_python():
    """A Python that an unprivileged user can run too."""
    own = Path(sys.executable).resolve()
    if os.getuid() or all(folder.stat().st_mode & 0o001 for folder in own.parents):
        return own
    return Path("/usr/bin/python3")


def dependencies_venv():
    """A cached environment that holds guard's dependencies and its build backend."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wanted = project["project"]["dependencies"] + project["build-system"]["requires"]

    def fill(folder):
        run(public_python(), "-m", "venv", folder)
        run(folder / "bin/pip", "install", "-q", *wanted)

    digest = hashlib.sha256(repr((public_python(), wanted)).encode()).hexdigest()
    return cached(f"dependencies-{digest[:12]}", fill)


def build_wheel(folder, sources=None):
    sources = sources or copy_sources(folder / "sources")
    pip = dependencies_venv() / "bin/pip"
    run(pip, "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", folder, sources)
    return next(folder.glob("*.whl"))


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _clone_venv(source, target):
    shutil.copytree(source, target, symlinks=True, copy_function=_link_or_copy)
    for script in (target / "bin").iterdir():
        if not script.is_symlink():
            text = script.read_bytes().replace(bytes(source), bytes(target))
            script.unlink()
            script.write_bytes(text)
            script.chmod(0o755)


@dataclass(frozen=True)
class Installation:
    """guard's environment in one home. Its files are hard links: replace them, never edit them."""

    home: Path

    @classmethod
    def of_wheel(cls, wheel, home):
        _clone_venv(dependencies_venv(), home / VENV)
        run("sh", "-c", readme_steps(wheel)[0], env=OUTSIDE_ENV | {"HOME": str(home)})
        return cls(home)

    def copy_to(self, home):
        _clone_venv(self.venv, home / VENV)
        return Installation(home)

    @property
    def venv(self):
        return self.home / VENV

    @property
    def python(self):
        return self.venv / "bin/python"

    @property
    def program(self):
        return self.venv / "bin/guard"

    def delete(self):
        shutil.rmtree(self.venv)


@dataclass
class User:
    """Someone with a world and an installed guard. Add what a host needs to `env`."""

    world: object
    installation: Installation
    env: dict
    account: pwd.struct_passwd | None = None

    def drop_privileges(self):
        """From now on, run as an unprivileged user who owns the world. Call it before `setup`."""
        if os.getuid():
            return
        self.account = pwd.getpwnam("nobody")
        root = self.world.home.parent
        for path in (root, *root.rglob("*")):
            if path.is_symlink() or path.is_dir() or path.stat().st_nlink == 1:
                os.lchown(path, self.account.pw_uid, self.account.pw_gid)

    @property
    def process(self):
        """The arguments of `subprocess.Popen` that start a program as this user, in the project."""
        options = {"cwd": self.world.project, "env": self.env}
        if self.account:
            options |= {"user": self.account.pw_uid, "group": self.account.pw_gid}
            options |= {"extra_groups": []}
        return options

    def run(self, *argv, stdin="", timeout=180, **options):
        return subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            **self.process | options,
        )

    def guard(self, *words, **options):
        return self.run(self.installation.program, *words, **options)

    def setup(self, *words):
        """The README's last step, with `words` and `--yes`. It must succeed."""
        done = self.run("sh", "-c", f"{readme_steps('.')[1]} {shlex.join(words)} --yes")
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def record(self, events=("call", "result")):
        """What `guard log --json` prints of these events."""
        done = self.guard("log", "--json")
        assert done.returncode == 0, done.stderr
        return [row for row in map(json.loads, done.stdout.splitlines()) if row["event"] in events]
