"""The command lines of interpreters: which of their words is the code, and which the script."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.tables.shipped import shipped_parts
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, unknown, with_text

_STDIN = Value("-")
# `-c`, or a cluster that ends in it or in `-m`, as `-Bm` does.
_NAMES_CODE = re.compile(r"-[^-WXcm]{0,20}[cm]")
_HARMLESS_PERL_MODULES = ("strict", "warnings", "utf8", "POSIX", "JSON", "List::Util", "MIME::")


def _script(call: Call, operands: Sequence[Value], language: str) -> Value:
    return call.run_file(operands[0] if operands else _STDIN, language, operands[1:])


def python(call: Call) -> Value | None:
    # The code or module ends Python's own options, as a script does.
    ends = (at for at, arg in enumerate(call.args) if _NAMES_CODE.match(arg.text))
    end = next(ends, len(call.args))
    if end < len(call.args):
        end += 2 if _NAMES_CODE.fullmatch(call.args[end].text) else 1
    parsed = call.parse(call.args[:end], stop_at=0)
    operands = [*parsed.operands, *call.args[end:]]
    if parsed.has("-V", "--version", "-h", "--help"):
        return None
    if parsed.has("-i"):
        call.run_file(_STDIN, "python")
    if code := parsed.value("-c"):
        return call.run_code(code, "python", operands)
    if module := parsed.value("-m"):
        return _python_module(call, module, operands)
    return _python_script(call, operands)


def _python_script(call: Call, operands: Sequence[Value]) -> Value:
    if operands and operands[0].text.rpartition("/")[2] == "manage.py":
        return _launcher(call, operands, "python")
    return _script(call, operands, "python")


def _launcher(call: Call, operands: Sequence[Value], language: str) -> Value:
    """A framework's own script, whose subcommands say more than its text does."""
    script = operands[0]
    output = call.run([Value(script.text.rpartition("/")[2]), *operands[1:]])
    path = call.resolve(script) or "/"
    noted = any(call.memory.recall(topic, path) is not None for topic in ("written", "derived"))
    # A checkout earlier in the call may be about to put it there.
    if call.is_absent(script) and not noted and not script.text.startswith(("/", "..")):
        return output
    return _script(call, operands, language)


def _python_module(call: Call, module: Value, args: Sequence[Value]) -> Value:
    stem = module.text.replace(".", "/")
    # A package under `src` is found once installed, but only after the library's own.
    stems = [stem] if module.text in shipped_parts() else [stem, f"src/{stem}"]
    for name in (each + ending for each in stems for ending in (".py", "/__main__.py")):
        path = with_text(module, name)
        made = call.memory.recall("derived", call.resolve(path) or "")
        if made or call.peek(path) is not None:
            return call.run_file(path, "python", args)
    if module.text in ("timeit", "cProfile", "pdb", "profile", "trace", "runpy"):
        call.emit(Kind.UNKNOWN, module.text)
        for each in args:
            if each.text.endswith(".py"):
                call.run_file(each, "python")
            elif module.text in ("timeit", "pdb") and not each.text.startswith("-"):
                call.run_code(each, "python")
        return unknown()
    if module.text in ("build", "django"):
        module = Value("pyproject-build" if module.text == "build" else "django-admin")
    return call.run([module, *args])


def node(call: Call) -> Value | None:
    watches = Value("watch") in call.args[:1]
    parsed = call.parse(call.args[watches:], stop_at=0)
    operands = parsed.operands
    if parsed.has("-v", "--version", "-h", "--help") and not operands:
        return None
    _node_preloads(call, parsed)
    if code := parsed.value("-p", "--print", "-pe"):
        if code.text in ("-e", "--eval") and operands:
            code, operands = operands[0], operands[1:]
        shown = concatenate([Value("console.log("), code, Value("\n)")])
        return call.run_code(shown if code.known else code, "node", operands)
    if code := parsed.value("-e", "--eval"):
        return call.run_code(code, "node", operands)
    if task := parsed.value("--run"):
        return call.run([Value("npm"), Value("run"), task, *operands])
    if parsed.has("-c", "--check") and operands:
        call.read(operands[0], Trait.USED)
        return None
    if parsed.has("--test"):
        call.emit(Kind.RUN_PROJECT, "node --test")
        for each in operands:
            if call.peek(each) is not None and not each.glob:
                _if_written(call, each)
        return None
    return _script(call, operands, "node")


def _node_preloads(call: Call, parsed: Arguments) -> None:
    for module in parsed.values("-r", "--require", "--import", "--loader", "--experimental-loader"):
        if module.text.startswith((".", "/")):
            call.run_file(module, "node")
        elif module.text.startswith("data:"):
            call.emit(Kind.UNKNOWN, "data:", detail="a module that is loaded first")
            call.run_code(with_text(module, module.text.partition(",")[2]), "node")
        elif not module.text.startswith(("tsx", "ts-node", "dotenv")):
            call.emit(Kind.UNKNOWN, module.text, detail="a module that is loaded first")
    if any(option.name.startswith("--inspect") for option in parsed.options):
        call.emit(Kind.UNKNOWN, "--inspect", detail="a debugger's port is opened")


def _if_written(call: Call, path: Value) -> None:
    if call.memory.recall("written", call.resolve(path) or "") is not None:
        call.run_file(path, "node")


def _filter(
    call: Call, code: Value, language: str, files: Sequence[Value], *, in_place: bool
) -> Value:
    """Run a program over the lines of files, or of its input."""
    contents = [call.read(each, *([Trait.COPIED] if in_place else [])) for each in files]
    output = call.run_code(code, language)
    if not in_place:
        return unknown("", [output, *(contents or filter(None, [call.stdin]))])
    for path, content in zip(files, contents, strict=True):
        call.write(path, unknown(code.text, [content, output]))
    return Value("")


def perl(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    operands = parsed.operands
    switches = "".join(option.name[1:] for option in parsed.options if len(option.name) == 2)
    lines = [
        with_text(module, f"use {module.text};")
        for module in parsed.values("-M", "-m")
        if not module.text.startswith(_HARMLESS_PERL_MODULES) or ";" in module.text
    ]
    lines += parsed.values("-e", "-E")
    if any(len(pattern.text) > 8 for pattern in parsed.values("-F")):
        call.emit(Kind.UNKNOWN, "-F", detail="its pattern may hold code")
    if "e" not in switches.lower():
        if lines:
            call.run_code(concatenate(lines, "\n"), "perl")
        return None if set(switches) & set("vV") else _script(call, operands, "perl")
    code = concatenate(lines, "\n") if lines else Value("")
    if set(switches) & set("npai") or "<>" in code.text:
        # Perl opens these with its two-argument `open`, to which `cmd|` is a command.
        for each in operands:
            if each.text.rstrip().endswith("|"):
                call.run_code(with_text(each, each.text.rstrip("| ")))
        if "i" in switches and _prints_nothing(code.text, echoes="p" in switches):
            for each in operands:
                call.write(each, Value(""), Trait.REPLACE)
        return _filter(call, code, "perl", operands, in_place="i" in switches)
    return call.run_code(code, "perl", operands)


def _prints_nothing(code: str, *, echoes: bool) -> bool:
    if echoes:
        return code.replace(" ", "").rstrip(";") in ('$_=""', "$_=''", "s/.*//s", "undef$_")
    return not any(word in code for word in ("print", "say", "write"))


def ruby(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    if folder := parsed.value("-C"):
        call = call.within(folder)
    if lines := parsed.values("-e"):
        code = concatenate(lines, "\n")
        if parsed.has("-n", "-p", "-i"):
            return _filter(call, code, "ruby", parsed.operands, in_place=parsed.has("-i"))
        return call.run_code(code, "ruby", parsed.operands)
    if parsed.has("-S"):
        return call.run(parsed.operands)
    if parsed.has("-c") and parsed.operands:
        call.read(parsed.operands[0], Trait.USED)
        return None
    if parsed.has("-v", "--version") and not parsed.operands:
        return None
    return _script(call, parsed.operands, "ruby")


def php(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    operands = [*parsed.values("-f", "-F"), *parsed.operands]
    if lines := parsed.values("-r", "-B", "-R", "-E"):
        return call.run_code(concatenate(lines, "\n"), "php", operands)
    if parsed.has("-l"):
        call.parse()
        for each in operands:
            call.read(each, Trait.USED)
        return None
    if parsed.has("-S", "-i"):
        call.emit(Kind.UNKNOWN, call.program)
        return None
    if parsed.has("-v", "-m", "--ini") and not operands:
        return None
    if operands and operands[0].text.rpartition("/")[2] in ("artisan", "console"):
        return _launcher(call, operands, "php")
    if operands and operands[0].text.removeprefix("./").startswith("vendor/bin/"):
        return call.run(operands)
    return _script(call, operands, "php")


def lua(call: Call) -> Value | None:
    """Lua and R, which take their code in the same way."""
    language = "lua" if "lua" in call.program else "r"
    parsed = call.parse(stop_at=0)
    if lines := parsed.values("-e"):
        return call.run_code(concatenate(lines, "\n"), language)
    return None if parsed.has("-v") else _script(call, parsed.operands, language)


def osascript(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    if lines := parsed.values("-e"):
        return call.run_code(concatenate(lines, "\n"), "applescript")
    return _script(call, parsed.operands, "applescript")
