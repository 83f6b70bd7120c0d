"""Builds in a fresh folder. The project itself is described in pyproject.toml.

setuptools keeps `build/` between runs. An upgrade from the same clone would then install the
modules and tables that have since been deleted, and skip a file that is older than its copy.
"""

from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as folder:
    setup(options={"build": {"build_base": folder}})
