"""The builtins that change a shell's state."""

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from guard_gateway.shell import fields
from guard_gateway.shell.assignments import assign
from guard_gateway.shell.commands import Value
from guard_gateway.shell.state import (
    Branches,
    State,
    blurred,
    bounded_folders,
    distinct,
    folder_contents,
    merge,
)
from guard_gateway.shell.values import EMPTY, join_words, unknown, with_text
from guard_gateway.shell.variables import Content
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import WINDOWS, for_shell, is_absolute, is_vague, standard

if TYPE_CHECKING:
    from guard_gateway.shell.invocation import ExpandedCommand

DECLARATIONS = frozenset({"export", "declare", "typeset", "local", "readonly"})
_DECLARED = lazy_pattern(r"([A-Za-z_]\w*+)(\[.*\])?(?:(\+?)=(.*))?", re.A | re.S)


def _options(call: "ExpandedCommand", valued: str = "") -> tuple[dict[str, Value], list[Value]]:
    """Split a builtin's words into its options, by letter, and its operands."""
    options: dict[str, Value] = {}
    words = list(reversed(call.words[1:]))
    while words and words[-1].text.startswith("-") and words[-1].text != "-":
        word = words.pop()
        if word.text == "--":
            break
        for index, letter in enumerate(word.text[1:], 2):
            if letter in valued:
                attached = word.text[index:]
                options[letter] = (
                    with_text(word, attached) if attached or not words else words.pop()
                )
                break
            options[letter] = EMPTY
    return options, words[::-1]


def _move(call: "ExpandedCommand", folders: tuple[str | None, ...], certain: bool) -> Branches:
    state = call.state.assign("OLDPWD", *folder_contents(call.state.folders, "OLDPWD"))
    variables = state.variables.updated({}, removed=["PWD"])
    moved = state._replace(folders=bounded_folders(folders), variables=variables)
    return Branches(moved, None if certain else call.state)


def _cd(call: "ExpandedCommand") -> Branches:
    state = call.state
    operands = _options(call)[1]
    if operands and operands[0].text != "-":
        targets = operands[:1]
    else:
        possible = state.possible("OLDPWD" if operands else "HOME")
        targets = [content[0] if content else unknown() for content in possible]
    searched = "CDPATH" in state.variables or "CDPATH" in call.env
    folders = distinct(
        _destination(folder, target, searched) for folder in state.folders for target in targets
    )
    if len(operands) == 2:
        # zsh replaces the first word by the second in the folder's path.
        old, new = operands
        known = old.known and new.known
        folders += tuple(
            posixpath.normpath(each.replace(old.text, new.text, 1)) if each and known else None
            for each in state.folders
        )
    exists = all(folder is not None and call.is_folder(folder) for folder in folders)
    return _move(call, folders, exists and len(operands) < 2)


def _destination(folder: str | None, target: Value, searched: bool) -> str | None:
    if not target.known or target.glob or len(target.text) + len(folder or "") > 4096:
        return None
    if WINDOWS and (is_absolute(target.text) or (folder and not searched)):
        whole = standard(target.text, folder)
        return None if is_vague(target.text) else for_shell(whole).rstrip("/") or "/"
    if target.text.startswith("/"):
        return posixpath.normpath("/" + target.text.lstrip("/"))
    if folder is None or (searched and not target.text.startswith(".")):
        return None
    return posixpath.normpath(posixpath.join(folder, target.text))


def _pushd(call: "ExpandedCommand") -> Branches:
    if len(call.words) != 2 or call.words[1].text.startswith(("+", "-")):
        lost = call.state._replace(folders=(None,), stack=((None,),))
        return Branches(lost, call.state)
    moved, failed = _cd(call)
    return Branches(
        moved and moved._replace(stack=(*moved.stack[-64:], call.state.folders)), failed
    )


def _popd(call: "ExpandedCommand") -> Branches:
    stack = call.state.stack
    known = bool(stack) and len(call.words) == 1 and None not in stack[-1]
    moved, failed = _move(call, stack[-1] if known else (None,), known)
    return Branches(moved and moved._replace(stack=stack[:-1]), failed)


def _declare(call: "ExpandedCommand") -> Branches:
    options, operands = _options(call)
    program, state = call.words[0].text, call.state
    shows = "p" in options or (not operands and program != "local")
    unnamed = any(not each.known and not _DECLARED.fullmatch(each.text) for each in operands)
    if shows or unnamed or any(each.text.startswith("HIST") for each in operands):
        call.report()
    if shows or "f" in options or "F" in options:
        return Branches(state, state)
    for operand in operands:
        call.spend_on_copy()
        if match := _DECLARED.fullmatch(operand.text):
            state = _declare_one(call, state, match, operand, options)
            if program == "readonly" or ("r" in options and call.nesting.shadowed is None):
                state = state.assign("readonly " + match[1], ())
    return Branches(state, None)


def _declare_one(
    call: "ExpandedCommand",
    state: State,
    match: re.Match[str],
    operand: Value,
    options: Mapping[str, Value],
) -> State:
    program = call.words[0].text
    name, subscript, appends, text = match.groups()
    is_local = program not in ("export", "readonly") and "g" not in options
    if is_local and call.nesting.shadowed is not None:
        call.nesting.shadowed.setdefault(name, state.possible(name))
        if text is None:
            state = state.assign(name, ())
    if program == "export" or "x" in options:
        state = state._replace(exported=state.exported | {name})
    if text is None:
        return state
    if "n" in options and program != "export":
        return state.assign("reference " + name, (with_text(operand, text),))
    text = text.lower() if "l" in options else text.upper() if "u" in options else text
    content = call.arrays.get(name, (with_text(operand, text),))
    if subscript or appends or ("i" in options and not text.isdigit()):
        call.expander.subscripts(operand.text)
        content = blurred(name, [content, *state.possible(name)])
    return assign(state, name, content)


def _unset(call: "ExpandedCommand") -> Branches:
    options, operands = _options(call)
    state = call.state
    if any(each.text.startswith("HIST") for each in operands):
        call.report()
    for operand in operands:
        call.spend_on_copy()
        call.expander.subscripts(operand.text)
        name, bracket, _ = operand.text.partition("[")
        if name in state.functions and "v" not in options:
            state = state._replace(functions={**state.functions, name: (None,)})
        if "f" not in options:
            state = state.assign(name, blurred(name, state.possible(name)) if bracket else ())
    return Branches(state, None)


def _set(call: "ExpandedCommand") -> Branches:
    state = call.state
    texts = [word.text for word in call.words[1:]]
    if not texts or "history" in texts:
        call.report()
    index = 0
    while index < len(texts) and texts[index].startswith(("-", "+")):
        option = texts[index]
        index += 1
        if option in ("--", "-"):
            return Branches(state.assign("@", tuple(call.words[index + 1 :])), None)
        named = texts[index : index + 1] if option.endswith("o") else []
        index += len(named)
        if "e" in option or named == ["errexit"]:
            state = state._replace(exits_on_error=option[0] == "-")
        if "a" in option or named == ["allexport"]:
            state = state.assign("export all", (EMPTY,) if option[0] == "-" else ())
    if index < len(texts):
        state = state.assign("@", tuple(call.words[index + 1 :]))
    return Branches(state, None)


def _shift(call: "ExpandedCommand") -> Branches:
    count = call.expander.calculate(call.words[1]) if len(call.words) > 1 else 1
    shifted = []
    for content in call.state.possible("@"):
        if count is None or not all(each.known and not each.glob for each in content[:count]):
            shifted.append((*blurred("@", [content]), *content[1:]))
        else:
            shifted.append(content[count:] if 0 <= count <= len(content) else content)
    state = call.state.assign("@", *shifted)
    return Branches(state, state)


def _lines(source: Value, options: Mapping[str, Value]) -> list[Value] | None:
    if not source.known or options.keys() & set("nN"):
        return None
    delimiter = (options["d"].text[:1] or "\0") if "d" in options else "\n"
    return [
        with_text(source, each) for each in source.text.removesuffix(delimiter).split(delimiter)
    ]


def _read(call: "ExpandedCommand") -> Branches:
    """Any line may be the one that is read, since earlier commands take their share."""
    options, operands = _options(call, "adinNptu")
    names = [each.text for each in ([options["a"]] if "a" in options else operands)] or ["REPLY"]
    source = call.input(options.get("u"))
    lines = _lines(source, options)
    separators = call.env["IFS"].text if "IFS" in call.env else call.expander.separators()
    state = call.state
    for index, name in enumerate(names):
        call.spend_on_copy(len(source.text) >> 4)
        call.expander.subscripts(name)
        if lines is None or separators is None:
            state = state.assign(name, (unknown("$" + name, [source]),))
            continue
        rows = [_columns(line, separators, len(names), options) for line in lines]
        if "a" not in options:
            rows = [row[index : index + 1] or (EMPTY,) for row in rows]
        state = state.assign(name, *rows)
    return Branches(state, state)


def _columns(line: Value, separators: str, count: int, options: Mapping[str, Value]) -> Content:
    text = line.text if "r" in options else re.sub(r"\\(.)", r"\1", line.text)
    text = text.strip("".join(each for each in separators if each in fields.DEFAULT_SEPARATORS))
    if count == 1 and "a" not in options:
        return (with_text(line, text),)
    return tuple(with_text(line, each) for each in fields.split(text, separators, count - 1))


def _mapfile(call: "ExpandedCommand") -> Branches:
    options, operands = _options(call, "dnOsuCc")
    name = operands[0].text if operands else "MAPFILE"
    source = call.input(options.get("u"))
    if "C" in options:
        call.evaluate(join_words([options["C"], unknown("$MAPFILE", [source])]))
    call.spend_on_copy(len(source.text) >> 4)
    lines = None if options.keys() & set("Os") else _lines(source, options)
    state = call.state.assign(name, tuple(lines or [unknown("$" + name, [source])]))
    return Branches(state, state)


def _getopts(call: "ExpandedCommand") -> Branches:
    state = call.state
    for name in ("OPTARG", "OPTIND", *(word.text for word in call.words[2:3])):
        state = state.assign(name, blurred(name, state.possible("@")))
    return Branches(state, state)


def _printf(call: "ExpandedCommand") -> Branches:
    options, operands = _options(call, "v")
    if "v" not in options:
        call.report()
        return Branches(call.state, None)
    name = options["v"].text
    call.expander.subscripts(name)
    output = call.output_of([call.words[0], *operands])
    content = (output if output.known or output.text else unknown("$" + name, [output]),)
    return Branches(assign(call.state, name, content), None)


def _let(call: "ExpandedCommand") -> Branches:
    for word in call.words[1:]:
        call.expander.calculate(word)
    return Branches(call.expander.state, call.expander.state)


def _eval(call: "ExpandedCommand") -> Branches:
    words = call.words[1:]
    return call.evaluate(join_words(words[1:] if words and words[0].text == "--" else words))


def _source(call: "ExpandedCommand") -> Branches:
    """The listener judges the file. Its folder, variables and functions outlast it."""
    call.report()
    state = call.state
    if len(call.words) != 2 or not call.sourced:
        return Branches(state, state)
    word = call.words[1]
    path = _destination(state.folders[0], word, searched=False)
    fed = call.input(None) if word.text == "/dev/stdin" else call.expander.pipes.get(word.text)
    text = fed.text if fed and call.is_plain(fed) else path and call.sourced(path)
    after = (text and call.evaluate(Value(text)).either) or state
    return Branches(after, after)


def _trap(call: "ExpandedCommand") -> Branches:
    operands = _options(call)[1]
    state = call.state
    if len(operands) < 2 or operands[0].text in ("", "-"):
        return Branches(state, None)
    action = operands[0]
    if any(each.text.upper() in ("DEBUG", "ERR", "RETURN") for each in operands[1:]):
        state = merge(state, call.evaluate(action).either) or state
    if call.is_plain(action):
        call.spend_on_copy(len(state.traps))
        state = state._replace(traps=distinct((*state.traps, action.text)))
    else:
        call.evaluate(action)
    return Branches(state, None)


def _alias(call: "ExpandedCommand") -> Branches:
    state = call.state
    for operand in _options(call)[1]:
        name, equals, text = operand.text.partition("=")
        if equals:
            call.spend_on_copy()
            call.evaluate(with_text(operand, text))
            state = state.assign("alias " + name, (with_text(operand, text),))
    return Branches(state, state)


def _exec(call: "ExpandedCommand") -> Branches:
    if len(call.words) > 1:
        call.report()
        return Branches(call.state, call.state)
    return Branches(call.state._replace(table=call.open_files()), None)


def _leave(call: "ExpandedCommand") -> Branches:
    nesting, program = call.nesting, call.words[0].text
    if program == "exit":
        landings = [nesting.exits]
    elif program == "return":
        landings = [] if nesting.returns is None else [nesting.returns]
    else:
        landings = list(nesting.loops if len(call.words) > 1 else nesting.loops[-1:])
    for landing in landings:
        landing.append(call.state)
    return Branches(None, None if landings else call.state)


def _succeed(call: "ExpandedCommand") -> Branches:
    call.report()
    return Branches(call.state, None)


def _test(call: "ExpandedCommand") -> Branches:
    if any(word.text == "-v" for word in call.words):
        for word in call.words:
            call.expander.subscripts(word.text)
    call.report()
    return Branches(call.state, call.state)


BUILTINS: Mapping[str, Callable[["ExpandedCommand"], Branches]] = {
    **dict.fromkeys(DECLARATIONS, _declare),
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(("true", ":", "echo"), _succeed),
    **dict.fromkeys(("mapfile", "readarray"), _mapfile),
    **dict.fromkeys(("test", "["), _test),
    **dict.fromkeys(("source", "."), _source),
    "alias": _alias,
    "cd": _cd,
    "eval": _eval,
    "exec": _exec,
    "getopts": _getopts,
    "let": _let,
    "popd": _popd,
    "printf": _printf,
    "pushd": _pushd,
    "read": _read,
    "set": _set,
    "shift": _shift,
    "trap": _trap,
    "unset": _unset,
}
