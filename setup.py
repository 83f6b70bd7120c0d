"""Builds in a fresh folder, and notes the commit. The project is described in pyproject.toml.

setuptools keeps `build/` between runs. An upgrade from the same clone would then install the
modules and tables that have since been deleted, and skip a file that is older than its copy.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.build_py import build_py

# An old pip blames a dependency before it looks at `requires-python`.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("guard needs Python 3.11 or later. Run `python3 install.py`, which looks for one.")


class BuildWithCommit(build_py):
    """Writes the commit for `guard --version`, where the source is a clone."""

    def run(self) -> None:
        super().run()
        with suppress(OSError, subprocess.CalledProcessError):
            words = ("git", "--git-dir=.git", "rev-parse", "--short", "HEAD")
            commit = subprocess.run(words, capture_output=True, check=True).stdout
            Path(self.build_lib, "guard_gateway", "commit.txt").write_bytes(commit)


with TemporaryDirectory() as folder:
    setup(cmdclass={"build_py": BuildWithCommit}, options={"build": {"build_base": folder}})
