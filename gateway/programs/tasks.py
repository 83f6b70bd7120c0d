"""The project's named tasks, judged by their text: package.json scripts, make and just recipes."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from guard_gateway.datatypes.effects import Kind
from guard_gateway.datatypes.limits import MAX_COMMAND, TooMuchWork
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import report_quoted
from guard_gateway.programs.tables.goals import report_goals
from guard_gateway.programs.tables.reading import Reading
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.files import ancestors

_ASSIGNMENT = lazy_pattern(r"(?:export )?([A-Za-z_][\w-]{0,80}) {0,40}([:?+]{0,2})= *(.*)")
_MAKE_REFERENCE = lazy_pattern(r"\$(?:\$|[({]([\w.-]{1,80})[)}]|[@<^*?]|\(shell )")
_JUST_REFERENCE = lazy_pattern(r"\{\{ {0,9}([^{}]{0,200})\}\}")


class _Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]


def run_package_script(call: Call, name: Value, args: Sequence[Value] = ()) -> bool:
    """Explain a script of the nearest package.json, with its hooks. False if there is none."""
    _report_edits(call)
    found = _nearest(call, ("package.json",))
    if found is None or not name.known:
        return False
    manifest, text = found
    if (changed := call.notes.get(f"script {name.text}")) is not None:
        call.within(Value(os.path.dirname(manifest.text))).run_code(Value(changed))
    try:
        scripts = json.loads(text.removeprefix("\ufeff"))["scripts"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    if not isinstance(scripts, dict) or name.text not in scripts:
        if name.text == "env":
            call.run([Value("printenv")])  # npm's own script of that name
        return False
    for each in (f"pre{name.text}", name.text, f"post{name.text}"):
        if isinstance(scripts.get(each), str):
            call.run_task(manifest, each, scripts[each], args if each == name.text else ())
    return True


def _report_edits(call: Call) -> None:
    """What an editor made of package.json is not known, but the scripts it was given show."""
    manifest = call.resolve(Value("package.json"))
    if not manifest or call.memory.recall("written", manifest) != "" or "edits" in call.notes:
        return
    call.notes["edits"] = manifest
    for word in [word for command in call.earlier for word in command if "scripts" in word]:
        report_quoted(call, Value(word.replace("'", '"')))


def scripts_matching(call: Call, pattern: Value) -> list[Value]:
    """The scripts of the nearest package.json that a name with wildcards stands for."""
    found = _nearest(call, ("package.json",)) if "*" in pattern.text else None
    try:
        names = list(json.loads(found[1])["scripts"]) if found else []
        return [Value(name) for name in names if fnmatchcase(name, pattern.text)]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def set_package_fields(call: Call) -> None:
    """`npm pkg set`, whose new scripts a later command of the call may run."""
    call.emit(Kind.UNKNOWN, "npm pkg set")
    for arg in call.args:
        key, _, text = arg.text.partition("=")
        if key.startswith("scripts."):
            call.notes[f"script {key.removeprefix('scripts.')}"] = text


def run_install_scripts(call: Call, packages: Sequence[Value]) -> None:
    """Explain what an install runs of the project's own, if the session has changed that."""
    if call.program in ("npm", "pnpm", "yarn", "bun") and not packages:
        manifest = call.resolve(Value("package.json"))
        if manifest and call.memory.recall("written", manifest) is not None:
            for name in ("preinstall", "install", "postinstall", "prepare"):
                run_package_script(call, Value(name))
    elif call.program.startswith(("pip", "uv")) and Value(".") in call.args:
        call.skim_file(Value("setup.py"))


def _nearest(call: Call, names: Sequence[str], *, climb: bool = True) -> tuple[Value, str] | None:
    cwd = call.resolve(Value("."))
    if cwd is None:
        return None
    for folder in (cwd, *(ancestors(cwd) if climb else ())):
        for name in names:
            path = Value(os.path.join(folder, name))
            if (text := call.peek(path, runs=True)) is not None:
                return path, text
            if call.memory.recall("derived", path.text):
                call.run_task(path, name, "")
        if folder == call.scene.project:
            break
    return None


def make(call: Call) -> Value | None:
    parsed = call.parse()
    for folder in parsed.values("-C", "--directory"):
        call = call.within(folder)
    settings = dict(each.text.split("=", 1) for each in parsed.operands if "=" in each.text)
    targets = [each for each in parsed.operands if "=" not in each.text and not each.text.isdigit()]
    # These reach the recipes, and the environment of all that they run.
    entry = call.readings[-1].entry
    unlisted = [Value(name) for name in settings if not entry.lists_variable(name)]
    call.readings.append(Reading(entry, parsed, unlisted))
    if parsed.has("-E", "--eval") or any("$" in text for text in settings.values()):
        call.emit(Kind.UNKNOWN, "make", detail="it is given text to evaluate")
    for rule in parsed.values("-E", "--eval"):
        call.run_code(Value(re.split(r"[;\t]", rule.text, maxsplit=1)[-1]))
    for name in {"SHELL", "CC", "CXX", "MAKE"}.intersection(settings):
        call.run_code(Value(settings[name]))
    if any(each.text in ("-", "/dev/stdin") for each in parsed.values("-f", "--file")):
        call.run_file(Value("-"), "bash")
    for file in parsed.values("-f", "--file", "--makefile"):
        if file.text in call.command.pipes:
            call.run_file(file, "bash")
    if parsed.has("-p", "--print-data-base"):
        call.emit(Kind.UNKNOWN, "make", detail="it prints the environment too")
    if parsed.has("-n", "--dry-run", "--just-print", "-q", "--question"):
        call.emit(Kind.RUN_PROJECT, "make")
    else:
        run_make_targets(call, targets, parsed.value("-f", "--file", "--makefile"), settings)
    return None


def run_make_targets(
    call: Call,
    targets: Sequence[Value],
    makefile: Value | None = None,
    settings: dict[str, str] | None = None,
) -> None:
    """Explain the recipes of `targets` and of what they depend on, as far as they are plain."""
    names = (makefile.text,) if makefile else ("GNUmakefile", "makefile", "Makefile")
    found = _nearest(call, names, climb=False)
    if found is None:
        _unread(call, targets, named_file=makefile is not None)
        return
    manifest, text = found
    recipes, variables = _parse(text, "\t")
    variables = {"MAKE": "make", "RM": "rm -f", "CURDIR": "."} | variables | (settings or {})
    for value in variables.values():
        # These run when the file is read, whatever the target.
        if value.startswith("$(shell "):
            call.run_task(manifest, "$(shell)", ": " + _expand_make(value, variables))
    chosen = [each.text for each in targets] or [name for name in recipes if name[0] != "."][:1]
    remakes = any(each.text.startswith(("-B", "--always")) for each in call.args)
    for name, recipe in _reached(recipes, chosen):
        # A file that is there and depends on nothing is up to date.
        is_file = "." in name and not recipe.needs and call.peek(Value(name)) is not None
        if is_file and not remakes and name not in recipes.get(".PHONY", recipe).needs:
            continue
        for line in recipe.lines:
            call.run_task(manifest, name, _expand_make(line, variables).lstrip("@+- \t"))
    _report_names(call, targets, recipes)


def _expand_make(line: str, variables: dict[str, str]) -> str:
    """Raises TooMuchWork if the variables expand to more than a command can hold."""
    left = MAX_COMMAND

    def expand(within: tuple[str, ...], reference: re.Match[str]) -> str:
        nonlocal left
        if reference[0] == "$$":
            return "$"
        if reference[0] == "$(shell ":
            return "$("
        value = variables.get(reference[1] or "")
        if value is None or reference[1] in within:
            return "${MAKE_VALUE}"
        left -= len(value) + 16
        if left < 0:
            raise TooMuchWork
        return _MAKE_REFERENCE.sub(partial(expand, (*within, reference[1])), value)

    return _MAKE_REFERENCE.sub(partial(expand, ()), line)


def just(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    if parsed.has("-c", "--command", "--shell", "--set"):
        call.emit(Kind.UNKNOWN, "just")
        call.run([*parsed.values("-c"), *parsed.operands] if parsed.has("-c") else [])
    elif not parsed.has("-l", "--list", "--summary", "-s", "--show", "--dump", "-n", "--dry-run"):
        call.parse(parsed.operands[1:], like="task-arguments")
        run_just_recipes(call, parsed.operands, parsed.value("-f", "--justfile"))
    return None


def run_just_recipes(call: Call, words: Sequence[Value], justfile: Value | None = None) -> None:
    """Explain the recipes that `words` name. The other words are their arguments."""
    found = _nearest(call, (justfile.text,) if justfile else ("justfile", "Justfile", ".justfile"))
    if found is None:
        _unread(call, words[:1], named_file=justfile is not None)
        return
    manifest, text = found
    recipes, variables = _parse(text, (" ", "\t"))
    chosen = [each.text for each in words if each.text in recipes] if words else [*recipes][:1]
    given = " ".join(each.text for each in words if each.text not in recipes) or "${JUST_VALUE}"
    left = MAX_COMMAND

    def expand(reference: re.Match[str]) -> str:
        nonlocal left
        value = variables.get(reference[1].strip(), given).strip("'\"")
        left -= len(value)
        if left < 0:
            raise TooMuchWork
        return value

    for name, recipe in _reached(recipes, chosen):
        lines = [_JUST_REFERENCE.sub(expand, line).lstrip("@-") for line in recipe.lines]
        if lines and lines[0].startswith("#!"):
            lines = ["\n".join(lines)] if lines[0].endswith("sh") else ["${JUST_SCRIPT}"]
        for line in lines:
            call.run_task(manifest, name, line)
    _report_names(call, words[:1], recipes)


def _report_names(call: Call, names: Sequence[Value], recipes: dict[str, _Recipe]) -> None:
    report_goals(call, [name for name in names if name.text in recipes], read=True)
    if missing := [name for name in names if name.text not in recipes]:
        report_goals(call, missing)


def _unread(call: Call, names: Sequence[Value], *, named_file: bool) -> None:
    """With no recipe to read, the names are all there is to go by."""
    if named_file:
        call.emit(Kind.UNKNOWN, call.program, detail="its file cannot be read")
    report_goals(call, names)


def _parse(text: str, indent: str | tuple[str, ...]) -> tuple[dict[str, _Recipe], dict[str, str]]:
    """The recipes and variables of a Makefile or justfile."""
    recipes: dict[str, _Recipe] = {}
    variables: dict[str, str] = {}
    current = _Recipe([], [])
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        if line.startswith(indent):
            current.lines.append(line.strip())
        elif assignment := _ASSIGNMENT.match(line):
            name, value = assignment[1], assignment[3].partition(" #")[0].strip()
            if assignment[2] == "+" and name in variables:
                value = f"{variables[name]} {value}"
            variables[name] = value
        elif ":" in line and not line.startswith("#"):
            heads, _, rest = line.partition(":")
            needs, _, inline = rest.partition("#")[0].partition(";")
            names = heads.lstrip("@").split()
            current = recipes.get(names[0], _Recipe([], [])) if names else _Recipe([], [])
            current.needs.extend(needs.replace("(", " ").replace(")", " ").split())
            current.lines.extend([inline] if inline else [])
            # In a justfile, the words after a recipe's name are its parameters.
            recipes.update(dict.fromkeys(names if indent == "\t" else names[:1], current))
    return recipes, variables


def _reached(recipes: dict[str, _Recipe], chosen: list[str]) -> Iterator[tuple[str, _Recipe]]:
    seen: set[str] = set()
    pending = chosen[::-1]
    while pending:
        name = pending.pop()
        if name in recipes and name not in seen:
            seen.add(name)
            pending += recipes[name].needs
            yield name, recipes[name]
