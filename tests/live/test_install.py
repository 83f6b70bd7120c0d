"""The README's ways to install, starting from the Python 3.9 that macOS ships."""

import shutil
import subprocess

import pytest

from support.installation import VENV, copy_sources, public_python, readme_line
from support.tools import OUTSIDE_ENV, cached, conda_tool, run

pytestmark = pytest.mark.slow
LINE = readme_line("python3 install.py")


@pytest.fixture
def old_python():
    return conda_tool("python", "3.9") / "bin/python3.9"


@pytest.fixture
def shell(world, old_python):
    """Runs a line in a clone. `~/bin` is the whole PATH, and its `python3` is the old one."""
    clone, programs = copy_sources(world.home / "clone"), world.home / "bin"
    programs.mkdir()
    (programs / "python3").symlink_to(old_python)
    (programs / "git").symlink_to(shutil.which("git"))
    moved = ("XDG_", "CLAUDE", "PIPX_", "UV_TOOL", "VIRTUAL_ENV")
    env = {name: value for name, value in OUTSIDE_ENV.items() if not name.startswith(moved)}
    env |= world.env | {"PATH": str(programs)}

    def run_line(line):
        options = {"cwd": clone, "env": env, "stdout": subprocess.PIPE, "text": True}
        return subprocess.run(["/bin/sh", "-c", line], stderr=subprocess.STDOUT, **options)

    return run_line


def add_new_python(world):
    (world.home / "bin/python3.13").symlink_to(public_python())


def assert_sets_up(shell, line):
    done = shell(f"{line} claude --yes")
    assert done.returncode == 0, done.stdout
    assert "Claude Code is protected" in done.stdout
    assert "Without it, hosts block" not in done.stdout


def test_an_old_python_is_named_and_the_line_works_afterwards(shell, world):
    done = shell(LINE)
    assert done.returncode == 1
    assert "needs Python 3.11 or later. This is Python 3.9" in done.stdout
    assert not (world.home / ".local").exists()
    add_new_python(world)
    assert_sets_up(shell, LINE)


def test_a_half_made_environment_is_replaced_only_by_one_that_works(shell, world):
    add_new_python(world)
    assert shell(f"python3 -m venv ~/{VENV} && python3.13 -m venv ~/{VENV}").returncode == 0
    before = sorted((world.home / VENV).glob("*/*"))
    assert "guard was not installed" in shell("python3 install.py ./missing").stdout
    assert sorted((world.home / VENV).glob("*/*")) == before
    assert_sets_up(shell, LINE)
    assert [each.name for each in (world.home / VENV).parent.iterdir()] == ["venv"]


@pytest.mark.parametrize("pinned", ["uv==0.13.15", "pipx==1.21.8"])
def test_a_tool_installer_installs_and_upgrades(shell, world, pinned):
    def fill(folder):
        run(public_python(), "-m", "venv", folder)
        run(folder / "bin/pip", "install", "-q", pinned)

    name = pinned.partition("=")[0]
    (world.home / "bin" / name).symlink_to(cached(pinned, fill) / "bin" / name)
    add_new_python(world)
    assert_sets_up(shell, readme_line(f"{name} "))
    before = shell("~/.local/bin/guard --version").stdout
    shell("echo '# changed' >> config/rules.toml")
    assert_sets_up(shell, readme_line(f"{name} "))
    assert shell("~/.local/bin/guard --version").stdout != before
