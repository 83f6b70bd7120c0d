"""Programs that find a tool or a task and run it: `npx`, `uv run`, `pnpm NAME` and their kin."""

import os
import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import report_go
from guard_gateway.programs.handlers.streams import joined
from guard_gateway.programs.tables.goals import report_goals, report_project_run
from guard_gateway.programs.tables.origins import (
    is_foreign_module,
    is_foreign_package,
    is_foreign_registry,
)
from guard_gateway.programs.tables.shipped import shipped_parts
from guard_gateway.programs.tasks import run_package_script, scripts_matching
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern

# The tables whose programs are published under their own names. A package called `cat` is not cat.
_PUBLISHED = ("javascript", "python", "migrations", "interpreters", "tasks")
_PROGRAM_OF_PACKAGE = {
    "@biomejs/biome": "biome",
    "@playwright/test": "playwright",
    "@changesets/cli": "changeset",
    "@angular/cli": "ng",
    "@nestjs/cli": "nest",
    "@tailwindcss/cli": "tailwindcss",
    "@railway/cli": "railway",
    "@redocly/cli": "redocly",
    "@vscode/vsce": "vsce",
    "@typescript/native-preview": "tsgo",
    "typescript": "tsc",
    "firebase-tools": "firebase",
    "netlify-cli": "netlify",
    "eas-cli": "eas",
    "dotenv-cli": "dotenv",
    "awscli": "aws",
}
_PLAIN_WORD = lazy_pattern(r"[\w ./:=%@,+-]*")
_VERSION = lazy_pattern(r"(?<=.)(@|==).*")
_SOURCE_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".sh")
# Usual names of scripts that are also those of programs.
_SCRIPT_NAMES = frozenset(
    [
        *("test", "init", "watch", "bundle", "coverage", "format", "fmt", "sync", "reset", "clear"),
        *("start", "migrate", "type", "size"),
    ]
)
_GO_FOLDER_SETTINGS = ("GOPATH", "GOMODCACHE", "GOENV", "XDG_CONFIG_HOME")
_SCRIPTS = lazy_pattern(r"[\w:*.-]+")


def run_tool(call: Call, words: Sequence[Value]) -> Value | None:
    """Explain a program that is fetched from a registry, unless the project already has it."""
    package = words[0]
    name = _VERSION.sub("", package.text)
    if is_foreign_package(package) or ("/" in name and not name.startswith(("@", ".", "/"))):
        call.emit(Kind.INSTALL, package.text, Trait.FOREIGN)
        return None
    program = _PROGRAM_OF_PACKAGE.get(name, name)
    if program.startswith("@"):
        call.emit(Kind.INSTALL, package.text)
        return None
    part = shipped_parts().get(program)
    published = part is not None and part.domain in _PUBLISHED
    if name != package.text or not (published or _is_installed(call, program)):
        call.emit(Kind.INSTALL, package.text)
    return call.run([with_text(package, program), *_without_dashes(words[1:])])


def run_task(call: Call, words: Sequence[Value]) -> Value | None:
    """Explain a script in package.json, or the file or program that is run when there is none."""
    name, args = words[0], _without_dashes(words[1:])
    if run_package_script(call, name, args):
        report_goals(call, [name], read=True)
        return None
    if call.program != "npm":
        if name.text == "-" or name.text.endswith(_SOURCE_SUFFIXES) or "/" in name.text:
            return call.run_file(name, None if name.text.endswith(".sh") else "node", args)
        is_program = name.text in shipped_parts() or _is_installed(call, name.text)
        if is_program and name.text not in _SCRIPT_NAMES:
            return call.run([name, *args])
    # The script may be another workspace's.
    call.parse(args, like="task-arguments")
    report_goals(call, [name])
    return None


def each_script(call: Call) -> None:
    """`run-s` and `run-p`."""
    for pattern in call.parse().operands:
        _run_scripts(call, pattern)


def concurrently(call: Call) -> None:
    """Each operand is shell text, or `npm:NAME` for the scripts that match a name."""
    for word in call.parse().operands:
        manager, colon, pattern = word.text.partition(":")
        if colon and manager in ("npm", "pnpm", "yarn", "bun") and _SCRIPTS.fullmatch(pattern):
            _run_scripts(call, with_text(word, pattern))
        else:
            call.run_code(word)


def _run_scripts(call: Call, pattern: Value) -> None:
    for name in scripts_matching(call, pattern) or [pattern]:
        report_goals(call, [name], read=run_package_script(call, name, ()))


def yarn_foreach(call: Call) -> Value:
    words = call.parse(stop_at=2).operands[2:]
    return call.run([Value("yarn"), *words])


def uv_run(call: Call) -> Value | None:
    parsed = call.parse(stop_at=1)
    for folder in parsed.values("--directory"):
        call = call.within(folder)
    for file in parsed.values("--env-file"):
        call.read(file, Trait.USED)
    indexes = parsed.values("--index", "--default-index", "-i", "--index-url", "--extra-index-url")
    for package in parsed.values("--with", "-w", "--with-editable", "--with-requirements"):
        foreign = is_foreign_package(package) or any(map(is_foreign_registry, indexes))
        call.emit(Kind.INSTALL, package.text, *([Trait.FOREIGN] if foreign else []))
    words = parsed.operands[1:]
    first = words[0].text if words else ""
    if "://" in first:
        call.emit(Kind.RUN_FOREIGN, first, Trait.FOREIGN)
        return None
    if parsed.has("-m", "--module"):
        words = [Value("python"), Value("-m"), *words]
    elif first == "-" or first.endswith(".py") or parsed.has("-s", "--script"):
        words = [Value("python"), *words]
    return call.run(words)


def go_run(call: Call) -> None:
    parsed = call.parse(stop_at=1)
    for folder in parsed.values("-C"):
        call = call.within(folder)
    call.parse(parsed.operands[2:], like="task-arguments")
    for package in parsed.operands[1:2]:
        if "@" in package.text:
            foreign = [Trait.FOREIGN] if is_foreign_module(call, package) else []
            call.emit(Kind.INSTALL, package.text, *foreign)
        elif _is_new_code(call, package):
            call.emit(Kind.UNKNOWN, package.text, detail="Go that this session wrote")
            report_go(call, package)
        else:
            report_project_run(call, "go run", [package])


def go_folder(call: Call) -> Value | None:
    """`go env GOPATH` and `GOMODCACHE`, which print the usual folders unless told otherwise."""
    parsed, home = call.parse(), call.scene.home
    files = (f"{home}/.config/go/env", f"{home}/Library/Application Support/go/env")
    saved = "".join(call.peek(Value(each)) or "" for each in files)
    given = {*call.variable_names, *call.command.env, *re.findall(r"(?m)^\w+", saved)}
    is_moved = "HOME" in call.command.env or not given.isdisjoint(_GO_FOLDER_SETTINGS)
    if is_moved or parsed.options or parsed.operands[2:]:
        return None
    return Value(f"{home}/go\n" if parsed.operands[1].text == "GOPATH" else f"{home}/go/pkg/mod\n")


def after_dashes(call: Call) -> Value | None:
    """`mise exec TOOL… -- COMMAND`, and others that put their own words before the dashes."""
    parsed = call.parse()
    for folder in parsed.values("-C", "--cd"):
        call = call.within(folder)
    if code := parsed.value("-c", "--command"):
        return call.run_code(code)
    if parsed.dashes is None or call.program not in ("mise", "rtx"):
        call.emit(Kind.UNKNOWN, call.program)
    return call.run(parsed.operands[2 if parsed.dashes is None else parsed.dashes :])


def after_command_option(call: Call) -> Value:
    """`nix develop --command COMMAND…`."""
    call.emit(Kind.UNKNOWN, call.program)
    starts = (at + 1 for at, arg in enumerate(call.args) if arg.text in ("-c", "--command"))
    return call.run(call.args[next(starts, len(call.args)) :])


def on_device(call: Call) -> None:
    """`adb shell` with a command that drives or inspects an app. The device's shell reads it."""
    call.emit(Kind.UNKNOWN, call.program)
    words = call.args[[each.text for each in call.args].index("shell") + 1 :]
    if not all(each.known and _PLAIN_WORD.fullmatch(each.text) for each in words):
        call.having(Trait.ELSEWHERE).run_code(joined(words))


def _without_dashes(args: Sequence[Value]) -> Sequence[Value]:
    return args[1:] if args and args[0].text == "--" else args


def _is_installed(call: Call, program: str) -> bool:
    folders = filter(None, (call.command.cwd, call.scene.project))
    return any(os.path.lexists(f"{each}/node_modules/.bin/{program}") for each in folders)


def _is_new_code(call: Call, file: Value) -> bool:
    path = call.resolve(file)
    return path is None or (
        path.endswith(".go") and call.memory.recall("written", path) is not None
    )
