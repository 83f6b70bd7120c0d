"""Programs that print their arguments, or a path made from them."""

import os
from itertools import pairwise

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import computed, joined, listing, mixture, selection
from guard_gateway.shell.commands import Value
from guard_gateway.shell.escapes import unescape
from guard_gateway.text.patterns import lazy_pattern

_ECHO_OPTION = lazy_pattern(r"-[neE]+")
_DIRECTIVE = lazy_pattern(r"(%[-+ #0-9.*]{0,20}[a-zA-Z%])")
_NO_HISTORY = ("HISTFILE=", "HISTFILE=/dev/null", "HISTSIZE=0", "HISTFILESIZE=0")
_MAX_OUTPUT = 2 << 20


def echo(call: Call) -> Value:
    args = call.args
    count = next((at for at, arg in enumerate(args) if not _ECHO_OPTION.fullmatch(arg.text)), None)
    options = "".join(arg.text for arg in args[:count])
    words = args[count:] if count is not None else ()
    line = joined(words)
    # zsh and dash work escapes out unasked, and agents' commands run in those too.
    coded = "e" in options or "\\x" in line.text or "\\0" in line.text
    text = (unescape(line.text, "echo") if coded else line.text) + ("" if "n" in options else "\n")
    return Value(text, line.known and not any(word.glob for word in words), sources=line.sources)


def printf(call: Call) -> Value:
    args = call.args[1:] if call.args and call.args[0].text == "--" else call.args
    if not args or args[0].text == "-v":
        return Value("")
    parts = _DIRECTIVE.split(args[0].text)
    pending = [arg.text for arg in reversed(args[1:])]
    given = joined(args)
    known = given.known and not any(arg.glob for arg in args)
    printed: list[str] = []
    rounds = _MAX_OUTPUT // (len(args[0].text) + 1) + 1
    for _ in range(rounds):
        before = len(pending)
        for index, part in enumerate(parts):
            if index % 2 == 0 or part == "%%":
                printed.append(unescape(part, "printf") if index % 2 == 0 else "%")
                continue
            word = pending.pop() if pending else ""
            known &= part in ("%s", "%b", "%c", "%d")
            printed.append({"b": unescape(word, "echo"), "c": word[:1]}.get(part[-1], word))
        if len(pending) in (0, before):
            return Value("".join(printed), known, sources=given.sources)
    return mixture(given)


def pwd(call: Call) -> Value | None:
    return Value(call.command.cwd + "\n") if call.command.cwd else None


def dirname(call: Call) -> Value:
    words = [arg for arg in call.args if arg.text != "--"]
    if len(words) != 1 or words[0].glob:
        return mixture(*words)
    return computed(
        words[0], lambda path: (os.path.dirname(path.rstrip("/") or path) or ".") + "\n"
    )


def basename(call: Call) -> Value:
    if len(call.args) not in (1, 2) or call.args[0].text.startswith("-") or call.args[0].glob:
        return mixture(*call.args)
    suffix = call.args[1].text if call.args[1:] else ""
    path = Value(call.args[0].text, joined(call.args).known, sources=call.args[0].sources)
    return computed(
        path, lambda text: os.path.basename(text.rstrip("/")).removesuffix(suffix) + "\n"
    )


def realpath(call: Call) -> Value | None:
    parsed = call.parse()
    for path in parsed.operands:
        call.read(path, Trait.NAMES)
    whole = all(option.name in ("-f", "-e", "-m") for option in parsed.options)
    resolved = call.resolve(parsed.operands[0]) if whole and len(parsed.operands) == 1 else None
    return Value(resolved + "\n") if resolved else None


def which(call: Call) -> Value | None:
    """`$(which rm)` runs rm, wherever that is."""
    names = [arg for arg in call.args if not arg.text.startswith("-")]
    if len(names) == 1 and names[0].known and "/" not in names[0].text:
        return Value(f"/usr/bin/{names[0].text}\n")
    return None


def mktemp(call: Call) -> Value | None:
    parsed = call.parse()
    folder = parsed.has("-d", "--directory")
    parent = parsed.value("-p", "--tmpdir")
    template = parsed.operands[0] if parsed.operands else None
    if parent is None and (template is None or parsed.has("-t", "--tmpdir")):
        return Value(call.make_scratch(folder=folder).text + "\n")
    path = joined([each for each in (parent, template or Value("tmp.XXXXXXXXXX")) if each], "/")
    if not path.known:
        # Wherever it is made, nothing was there before.
        return Value(call.make_scratch(folder=folder).text + "\n")
    call.write(path, None, Trait.FOLDER if folder else Trait.NAMES)
    return Value(path.text + "\n")


def ls(call: Call) -> Value:
    parsed = call.parse()
    operands = parsed.operands or [Value(".")]
    for path in operands:
        call.read(path, Trait.NAMES)
    if not call.command.captured:
        return selection()
    found = []
    for path in operands:
        folder, _, name = path.text.rpartition("/")
        if path.glob and path.known:
            found.append(listing(call, Value(folder or ("/" if "/" in path.text else ".")), name))
        else:
            # Names come out bare, so they mean files in the working folder.
            found.append(listing(call, path if parsed.has("-d") else Value(".")))
    return selection(*found) if all(each.sources for each in found) else selection()


def environment(call: Call) -> Value | None:
    """`printenv`, which shows the named variables or all of them."""
    names = [arg for arg in call.args if not arg.text.startswith("-")]
    if not names or not all(name.known for name in names):
        return Value("", known=False, sources=frozenset({Source("environment")}))
    shown = [call.command.env.get(name.text) or _variable(name.text) for name in names]
    return joined([*shown, Value("")], "\n")


def _variable(name: str) -> Value:
    return Value("", known=False, sources=frozenset({Source("variable", name)}))


def declarations(call: Call) -> Value | None:
    """`set`, `export` and so on. They print all variables if given none, and can end history."""
    options = "".join(arg.text[1:] for arg in call.args if arg.text[:1] in "-+")
    names = [arg.text for arg in call.args if arg.text[:1] not in "-+"]
    if ("+o", "history") in pairwise(arg.text for arg in call.args) or any(
        name in _NO_HISTORY or (call.program == "unset" and name == "HISTFILE") for name in names
    ):
        call.emit(Kind.SYSTEM, "the shell's history", Trait.TRACES)
    if call.program in ("set", "unset"):
        return environment(call) if call.program == "set" and not call.args else Value("")
    if not names and "f" not in options.lower():
        return environment(call)
    return mixture(*map(_variable, names)) if "p" in options else Value("")
