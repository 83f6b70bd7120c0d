"""The shell text of tasks in the files of mise, Task, Deno, Composer and Poe."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence

from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern

_YAML_COMMAND = lazy_pattern(r"(?:- )?cmd: (.*)|- (?![\w-]{1,40}:(?: |$))(.*)")
_TEMPLATE = lazy_pattern(r"\{\{[^{}]{0,200}\}\}")


def _found(document: object, *keys: str) -> Iterator[str]:
    """The text under `keys`, which is a string, a list of them, or a table that holds either."""
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    if isinstance(document, Mapping):
        for key in ("run", "command", "cmd", "shell"):
            yield from _found(document, key)
    else:
        each = document if isinstance(document, list) else [document]
        yield from (text for text in each if isinstance(text, str))


def _taskfile(text: str, name: str) -> Iterator[str]:
    """The commands that stand on a line of their own in a task's `cmds`."""
    depth, section = None, ""
    for line in filter(str.strip, text.split("\n")):
        indent, content = len(line) - len(line.lstrip()), line.strip()
        if depth is None:
            depth = indent if indent and content == f"{name}:" else None
        elif indent <= depth:
            return
        elif content.endswith(":") and not content.startswith("-"):
            section = content
        elif (section == "cmds:" or content.startswith("cmd:")) and (
            found := _YAML_COMMAND.match(content)
        ):
            command = found[1] or found[2] or ""
            if command[:1] not in "|>":
                yield command[1:-1] if command[0] in "'\"" else command


_READERS: dict[str, tuple[tuple[str, ...], Callable[[str, str], Iterator[str]]]] = {
    "mise": (
        ("mise.toml", ".mise.toml"),
        lambda text, name: _found(tomllib.loads(text), "tasks", name),
    ),
    "poe": (
        ("pyproject.toml",),
        lambda text, name: _found(tomllib.loads(text), "tool", "poe", "tasks", name),
    ),
    "deno": (("deno.json",), lambda text, name: _found(json.loads(text), "tasks", name)),
    "composer": (("composer.json",), lambda text, name: _found(json.loads(text), "scripts", name)),
    "task": (("Taskfile.yml", "Taskfile.yaml"), _taskfile),
}


def run_tasks(call: Call, names: Sequence[Value]) -> None:
    """Explain the named tasks of the program's file in the working folder, if it can be read."""
    files, read = _READERS[call.program]
    for file in map(Value, files):
        text = call.peek(file, runs=True)
        for name in names if text else ():
            try:
                commands = list(read(text or "", name.text))
            except (ValueError, RecursionError):
                return
            for command in commands:
                call.run_task(file, name.text, _TEMPLATE.sub("${TASK_VALUE}", command))
