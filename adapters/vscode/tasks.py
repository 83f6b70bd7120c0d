"""Tasks, as the shell text that they run."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters.vscode.places import user_folders
from guard_gateway.plugin import Caller, PayloadError, jsonc, maybe

Task = Mapping[str, Any]

_VARIABLE = re.compile(r"\$\{([^{}]{1,200})\}")
_PLATFORM = {"win32": "windows", "darwin": "osx"}.get(sys.platform, "linux")


def named_script(name: str, folder: str, here: Caller) -> str | None:
    """The script of the task that `run_task` names, or None if no `tasks.json` shows it."""
    found = _defined(folder, here).get(name)
    return script_of(found, folder, here) if found else None


def script_of(tasks: list[Task], folder: str, here: Caller) -> str:
    """The script of `tasks` and of all that they depend on."""
    defined = _defined(folder, here) if any("dependsOn" in task for task in tasks) else {}
    tasks, seen = list(tasks), set[str]()
    for task in tasks:  # It grows as dependencies are found.
        wanted = task.get("dependsOn", [])
        for each in wanted if isinstance(wanted, list) else [wanted]:
            name = _label(each) if isinstance(each, dict) else str(each)
            if name not in seen:
                seen.add(name)
                tasks.extend(defined.get(name) or [{"type": name}])
    return "\n".join(_line(task, folder, here) for task in reversed(tasks)).strip()


def _defined(folder: str, here: Caller) -> dict[str, list[Task]]:
    """The workspace's and the user's tasks, by each name that may mean them."""
    tasks: list[Task] = []
    for place in (Path(folder, ".vscode"), *user_folders(here)):
        try:
            document = jsonc.Document.read(place / "tasks.json")
        except GuardError:
            continue
        listed, shared = document.get(["tasks"]), document.get(["options"])
        if isinstance(listed, list):
            tasks += [{"options": shared, **task} for task in listed if isinstance(task, dict)]
    named: dict[str, list[Task]] = {}
    for index, task in enumerate(tasks):
        for name in _names(task, index):
            named.setdefault(name, []).append(task)
    return named


def _label(task: Task) -> str:
    return str(task.get("label") or task.get("script") or task.get("command") or task.get("task"))


def _names(task: Task, index: int) -> tuple[str, ...]:
    """VS Code takes a label, or a type before a label or a position."""
    kind, label = task.get("type", "shell"), _label(task)
    return label, f": {label}", f"{kind}: {label}", f"{kind}: {index}"


def _line(task: Task, folder: str, here: Caller) -> str:
    task = {**task, **maybe(task, _PLATFORM, dict[str, Any]())}
    options = maybe(task, "options", dict[str, Any]())

    def word(value: object) -> str:
        return _substitute(_value(value), folder, here)

    kind, words = (
        task.get("type", "shell"),
        [word(each) for each in maybe(task, "args", list[Any]())],
    )
    cwd = word(options.get("cwd") or task.get("path") or ".")
    if task.get("command") is not None and kind == "process":
        text = " ".join(_literal(each) for each in (word(task["command"]), *words))
    elif task.get("command") is not None:
        # The shell reads the arguments too: VS Code quotes only those that hold a space.
        quoted = (_literal(x) if " " in x and not x.startswith(("'", '"')) else x for x in words)
        text = " ".join((word(task["command"]), *quoted))
    elif kind == "npm" and "script" in task:
        text = f"npm run {shlex.quote(word(task['script']))}"
    elif "dependsOn" in task and kind in ("shell", "process"):
        return ""
    else:
        # An extension supplies the command, so it stands as a program that guard does not know.
        text = f"vscode-task {shlex.quote(str(kind))}"
    shell = maybe(options, "shell", dict[str, Any]())
    if shell.get("args"):
        # The task chooses how its shell is started, and that can run something by itself.
        start = (shell.get("executable", "bash"), *maybe(shell, "args", list[Any]()))
        text += "\n" + " ".join(_literal(each) for each in (*map(word, start), text))
    settings = maybe(options, "env", dict[str, Any]()).items()
    steps = [f"export {_literal(f'{name}={word(value)}')}" for name, value in settings]
    if (place := os.path.normpath(os.path.join(folder, cwd))) != here.cwd:
        steps.insert(0, f"cd {_literal(place)}")
    return "({}\n)".format("\n".join([*steps, text])) if steps else text


def _value(value: object) -> str:
    """A command or argument may be `{"value": …, "quoting": …}`, and the value a list."""
    inner = value.get("value") if isinstance(value, dict) else value
    if isinstance(inner, list):
        return " ".join(map(str, inner))
    if isinstance(inner, str | int | float):
        return str(inner)
    raise PayloadError("a task's command or argument is not a string")


def _substitute(text: str, folder: str, here: Caller) -> str:
    known = {"workspaceFolder": folder, "workspaceRoot": folder, "userHome": here.home}
    known |= {"cwd": folder, "pathSeparator": os.sep, "/": os.sep}

    def value(found: re.Match[str]) -> str:
        # What only the editor knows, such as `${file}`, stays a variable that guard cannot resolve.
        name = found[1].removeprefix("env:")
        if re.fullmatch(r"(?:input|config|command|workspaceFolder):[\w.-]+", name):
            name = re.sub(r"\W", "_", name)
        return known.get(found[1], "${" + name + "}")

    return _VARIABLE.sub(value, text)


def _literal(word: str) -> str:
    """`word` as one shell word, in which `${NAME}` still stands for a variable."""
    pieces = re.split(r"(\$\{\w+\})", word)
    quoted = (f'"{x}"' if index % 2 else shlex.quote(x) for index, x in enumerate(pieces) if x)
    return "".join(quoted) or "''"
