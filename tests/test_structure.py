"""The shape of the source: which way imports go, what is packaged, and what is public."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import guard_gateway
from guard_gateway.cli.main import OF_OWN_ADAPTERS
from guard_gateway.registry import Registry

ROOT = Path(__file__).parents[1]
LAYERS = ("config", "gateway", "adapters")
PACKAGES = {
    "gateway": "guard_gateway",
    "adapters": "guard_gateway.adapters",
    "config": "guard_gateway.config",
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def layer_of(module):
    parts = module.split(".")
    if parts[0] != "guard_gateway":
        return None
    return parts[1] if parts[1:] and parts[1] in LAYERS else "gateway"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_from_adapters_to_gateway_to_config(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    wrong = [
        (str(file.relative_to(ROOT)), module)
        for file in (ROOT / layer).rglob("*.py")
        for module in imports(file)
        # A bare `gateway` would load a second copy of each class.
        if layer_of(module) in above or module.split(".")[0] in ("", *LAYERS)
    ]
    assert wrong == []


def test_the_core_names_no_host():
    # A model's name and an npm scope are not hosts.
    hosts = re.compile(r"claude(?!-(haiku|sonnet))|(?<!@)vs ?code|copilot|gemini|\bpi\b", re.I)
    files = [*(ROOT / "gateway").rglob("*.py"), *(ROOT / "config").rglob("*.py")]
    assert [str(file.relative_to(ROOT)) for file in files if hosts.search(file.read_text())] == []


def test_every_package_is_listed_for_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    found = {
        ".".join((package, *file.parent.relative_to(ROOT / layer).parts))
        for layer, package in PACKAGES.items()
        for file in (ROOT / layer).rglob("*.py")
    }
    assert found == set(project["tool"]["setuptools"]["packages"])


def test_the_installation_holds_every_source_file():
    missing = [
        str(file.relative_to(ROOT))
        for layer, package in PACKAGES.items()
        for installed in [Path(__import__(package, fromlist=["_"]).__file__).parent]
        for file in (ROOT / layer).rglob("*")
        if file.is_file()
        and "__pycache__" not in file.parts
        and not (installed / file.relative_to(ROOT / layer)).exists()
    ]
    assert missing == []


def test_help_lists_the_commands_of_the_built_in_adapters():
    assert {n: each.summary for n, each in Registry.load().commands.items()} == OF_OWN_ADAPTERS


def test_the_public_names():
    names = "Action Change Decision Effect Finding Gateway GuardError Replacement Screened Verdict"
    assert [
        getattr(guard_gateway, name).__name__ for name in guard_gateway.__all__
    ] == names.split()
