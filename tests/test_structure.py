"""The shape of the source: what is packaged and what is public. import-linter checks imports."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import guard_gateway
from guard_gateway import plugin
from guard_gateway.cli.main import main, usage
from guard_gateway.plugins.registry import Registry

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


def sources():
    return [file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]


def test_nothing_is_imported_by_the_name_of_its_folder():
    # A bare `gateway` would load a second copy of each class.
    wrong = [
        (str(file.relative_to(ROOT)), module)
        for file in sources()
        for module in imports(file)
        if module.split(".")[0] in ("", *LAYERS)
    ]
    assert wrong == []


def test_only_the_public_modules_lie_at_the_top():
    found = sorted(file.stem for file in (ROOT / "gateway").glob("*.py"))
    assert found == ["__init__", "__main__", "plugin", "testing"]


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for file in sources()
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_core_names_no_host():
    # A model's name, an npm scope and a key of git's config are not hosts.
    hosts = re.compile(
        r"claude(?!-(haiku|sonnet))|(?<!@)vs ?code(?!-merge)|copilot|gemini|\bpi\b", re.I
    )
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


def test_help_lists_the_commands_of_the_built_in_adapters(capsys):
    main(["--help"])
    registered = {n: each.summary for n, each in Registry.load().commands.items()}
    assert capsys.readouterr().out == usage(registered) + "\n"


def test_hook_hosts_import_only_the_public_surface():
    top = [f"guard_gateway.{name}" for name in (*guard_gateway.__all__, "__version__", "plugin")]
    public = {*top, *(f"guard_gateway.plugin.{name}" for name in plugin.__all__)}
    # These name hosts, so they cannot be in the kit. They keep to the same surface.
    public |= {"guard_gateway.adapters.sessions", "guard_gateway.adapters.llm_content"}
    wrong = [
        (str(file.relative_to(ROOT)), module)
        for file in (ROOT / "adapters").rglob("*.py")
        if file.parent.name not in ("mcp", "frameworks")
        for module in imports(file)
        if module.startswith("guard_gateway.") and module not in public
        if not module.startswith(f"guard_gateway.adapters.{file.parent.name}.")
        # Copilot CLI is the runtime of one of VS Code's harnesses.
        if not (file.parent.name == "copilot" and ".adapters.vscode." in module)
    ]
    assert wrong == []


def test_the_public_names():
    names = "Action Change Decision Effect Finding Gateway GuardError Replacement Screened Verdict"
    assert [
        getattr(guard_gateway, name).__name__ for name in guard_gateway.__all__
    ] == names.split()
