"""`guard policy check`: tries a managed policy against its own examples, before it is shipped."""

import json
import os
import subprocess
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError, UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.policy_files import PolicyFile, digest_of, paths_in
from guard_gateway.config.policy_reading import read_policy_file
from guard_gateway.config.policy_schema import PolicyExample
from guard_gateway.datatypes.action import Action
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.plugins.registry import Registry
from guard_gateway.redaction.secrets import redact
from guard_gateway.reports.wording import counted
from guard_gateway.text.terminal import one_line, plugins_aside


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Each of the policy's [[examples]] is judged in an empty project, under no other config, "
        "and never run. Exits with 1 if the policy is broken or an example gets another verdict."
    )
    add = parser.add_argument
    add("verb", choices=("check",), help="check a policy and its examples")
    add("files", nargs="+", type=Path, metavar="FILE", help="a policy, its parts, or their folder")
    add("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    files = tuple(file for path in args.files for file in _read(path))
    with plugins_aside():
        registry = Registry.load(policy=files)
        examples = list(_examples(files, registry))
        results = _judge(files, examples, registry)
    wrong = [each for each in results if not each["ok"]]
    if args.json:
        print(redact(json.dumps({"hash": digest_of(files), "examples": results})))
        return int(bool(wrong))
    for each in wrong:
        said = f"{each['at']}: expected {each['expected']}, got {each['got']}: {each['call']}"
        print(one_line(redact(said)))
    right = f"{len(results) - len(wrong)} of {counted(len(results), 'example')} right"
    print(f"Policy {digest_of(files)} is valid; {right if results else 'it has no examples'}.")
    return int(bool(wrong))


def _read(path: Path) -> Iterator[PolicyFile]:
    paths = paths_in(path) if path.is_dir() else [path]
    if not paths:
        raise UsageError(f"{path} holds no policy.toml and no policy.d/*.toml.")
    for each in paths:
        if (content := document.read_bytes(each)) is None:
            raise UsageError(f"there is no file {each}.")
        if not content.strip():
            raise ConfigError(f"{each} is empty. Write the policy into it, or remove it.")
        yield PolicyFile(each, content)


def _examples(
    files: Sequence[PolicyFile], registry: Registry
) -> Iterator[tuple[str, PolicyExample]]:
    """Each with its file and line. Raises ConfigError."""
    hosts = sorted({*registry.adapters, *registry.wrappers})
    for file in files:
        layer, own = read_policy_file(file)
        named = {*layer.config.hosts, *(each.host for each in own.examples if each.host)}
        if unknown := sorted(named.difference(hosts)):
            raise ConfigError(
                f"{file.path}: there is no host `{unknown[0]}`. The hosts are: {', '.join(hosts)}."
            )
        text = document.decode(file.path, file.content)
        for index, example in enumerate(own.examples):
            yield f"{file.path}, line {document.line_of(text, ('examples', index))}", example


def _judge(
    files: tuple[PolicyFile, ...], examples: list[tuple[str, PolicyExample]], registry: Registry
) -> list[dict[str, Any]]:
    with TemporaryDirectory() as root:
        home = Path(os.path.realpath(root), "home")
        place = _empty_project(home)
        folders = Folders.under(home / ".guard")
        pipeline = Pipeline(
            folders, record=False, budget=False, models=False, registry=registry, policy=files
        )
        with closing(pipeline):
            if error := pipeline.settings(Action(kind="unknown", **place)).error:
                raise error
            return [{"at": at, **_outcome(pipeline, each, place)} for at, each in examples]


def _empty_project(home: Path) -> dict[str, Any]:
    """Nothing of the machine that runs the check may sway a verdict."""
    project = home / "project"
    (project / ".git").mkdir(parents=True)
    env = {"HOME": str(home), "PATH": os.environ.get("PATH", "")}
    with suppress(OSError):
        words = ("git", "init", "--quiet", "--initial-branch=main", "--template=")
        subprocess.run(words, cwd=project, env=env, capture_output=True, check=False)
    return {"cwd": str(project), "home": str(home), "env": env}


def _outcome(pipeline: Pipeline, example: PolicyExample, place: dict[str, Any]) -> dict[str, Any]:
    decision = pipeline.check(_action(example, {**place, "host": example.host}))
    is_right = decision.verdict == example.verdict and example.rule in (None, decision.rule)
    return {
        "call": example.command or example.read or example.write or example.tool,
        "expected": " ".join(filter(None, (example.verdict, example.rule))),
        "got": " ".join(filter(None, (decision.verdict, decision.rule))),
        "ok": is_right and not decision.is_failure,
    }


def _action(example: PolicyExample, place: dict[str, Any]) -> Action:
    if example.command:
        return Action.shell(example.command, dialect=example.shell, **place)
    if example.read:
        return Action.read(example.read, **place)
    if example.write:
        return Action.write(example.write, "text\n", **place)
    server, _, tool = (example.tool or "").rpartition("/")
    return Action(kind="mcp" if server else "unknown", server=server, tool=tool, **place)
