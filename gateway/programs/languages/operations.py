"""What a library function can do, whatever its language calls it.

`config/languages.toml` maps functions to these. A method's receiver comes first among its
arguments.
"""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.languages import abstract, handles, strings
from guard_gateway.programs.languages.abstract import ANYTHING, GAP, AbstractValue
from guard_gateway.programs.languages.handles import use_handle
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, Use, variable
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, with_text

_PERL_OPEN = re.compile(r"\s*(\|-?|-\||\+?[<>]{1,2}&?|)(?::\S+)?\s*(.*)", re.S)


def perform(operation: str, use: Use) -> AbstractValue:
    """Report what a call does, and return its result."""
    return _OPERATIONS[operation](use) or ANYTHING


def _shell(use: Use) -> AbstractValue:
    command = use.arg(0, "args", "cmd", "command")
    folder = use.keywords.get("cwd")
    if use.program.language in ("perl", "ruby") and len(use.args) > 1 and "popen" not in use.name:
        return use.program.spawn(abstract.flattened(use.args), folder)
    if "input" in use.keywords:
        given = command.items or (abstract.literal("sh"), abstract.literal("-c"), command)
        use.program.call.run([each.value for each in given], stdin=use.keywords["input"].value)
    if command.items is not None:
        return use.program.spawn(command.items, folder)
    return use.program.shell(command, folder)


def _spawn(use: Use) -> AbstractValue:
    words = abstract.flattened(each for each in use.args if each.kind not in ("function", "record"))
    for record in (each for each in use.args if each.kind == "record"):
        words += abstract.flattened(each for each in record.items or () if each.items is not None)
    if len(words) == 1 and " " in words[0].values[0].text:
        return use.program.shell(words[0])
    return use.program.spawn(words)


def _replace_process(use: Use) -> AbstractValue:
    words = abstract.flattened(use.args[:2] if use.arg(1).items else use.args)
    return use.program.spawn(words[:1] + words[2:])


def _evaluate(use: Use) -> None:
    program = use.program
    program.doubt(use.name)
    given = use.args[-1] if use.name == "Function" and use.args else use.arg(0)
    for code in program.acted_on(given):
        program.spend(200)
        program.call.run_code(code, program.language)
        if not code.known and any(each.origin in ("decoded", "download") for each in code.sources):
            program.call.run_code(with_text(code, GAP), program.language)


def _unpickle(use: Use) -> AbstractValue:
    """Unpickling runs code, but is also how programs load their own data."""
    payload = use.arg(0).value
    acts = use.name.startswith("marshal") or re.search("system|exec|eval|[pP]open", payload.text)
    sources = payload.sources | ({Source("decoded", use.name)} if payload.known and acts else set())
    if any(each.origin in ("download", "decoded") for each in sources):
        use.program.call.run_code(Value(GAP, False, False, sources), "python")
    return use.program.not_understood(use.name, use.inputs)


def _run_file(use: Use) -> None:
    program = use.program
    program.doubt(use.name)
    for path in program.acted_on(use.path):
        if "://" in path.text:
            _evaluate(use._replace(args=[program.read(use.path)]))
        elif path.known:
            # Node finds `./tool` as `./tool.js`.
            fuller = with_text(path, path.text + ".js")
            found = program.language == "node" and program.call.peek(fuller) is not None
            program.call.run_file(fuller if found else path, program.language)


def _load(use: Use) -> AbstractValue:
    program, name = use.program, use.arg(0).text
    if name is None:
        return program.not_understood(use.name, use.inputs)
    if program.language == "node":
        if name.endswith(".json"):
            return abstract.vague([program.read(use.path)])
        if name.startswith((".", "/", "http:", "https:")):
            _run_file(use)
            return ANYTHING
        name = name.removeprefix("node:").removesuffix("/promises").removesuffix("-extra")
    if not program.knows_module(name):
        program.doubt(name)
    return AbstractValue(name=name)


def _delete(use: Use) -> None:
    many = use.program.language in ("perl", "ruby")
    for each in use.args if many else [use.path]:
        if each.kind != "record":
            use.program.delete(each)


def _open(use: Use) -> AbstractValue:
    program = use.program
    if program.language == "perl":
        return _perl_open(use)
    given = len(use.args) > 1 or "mode" in use.keywords
    return _opened(program, use.path, use.arg(1, "mode").text if given else "r")


def _opened(program: Program, path: AbstractValue, mode: str | None) -> AbstractValue:
    if mode is None or "+" in mode:
        program.doubt("a file that is open for both reading and writing")
        program.read(path)
    elif not set(mode) & set("wax"):
        return program.read(path)
    if mode is not None and "w" in mode:
        program.open_for_writing(path)
    elif mode is None or "+" in mode:
        program.write(path, ANYTHING, Trait.APPEND)
    return AbstractValue(path.values, kind="w")


def _perl_open(use: Use) -> AbstractValue:
    program = use.program
    program.doubt("open")
    first = use.arg(1).values[0]
    match = _PERL_OPEN.match(first.text)
    sign, rest = match.groups() if match else ("", "")
    target = (
        abstract.joined(use.args[2:], " ")
        if use.args[2:]
        else AbstractValue((with_text(first, rest),))
    )
    if sign.endswith("&"):
        program.wired = True
        return ANYTHING
    if "|" in sign or rest.rstrip().endswith("|"):
        return program.shell(abstract.changed(target, lambda text: text.rstrip("| ")))
    return _opened(program, target, {">": "w", ">>": "a", "": "r", "<": "r"}.get(sign))


def _read(use: Use) -> AbstractValue:
    if use.name == "fileinput.input" and not use.inputs:
        named = [each for each in use.program.call.args if use.program.call.peek(each)]
        return use.program.read(abstract.from_values(named or [Value("/dev/stdin")]))
    by_default = "dotenv" in use.name and not use.inputs
    return use.program.read(abstract.literal(".env") if by_default else use.path)


def _write(use: Use) -> AbstractValue:
    content = use.arg(1, "data")
    appends = use.program.language == "php" and len(use.args) > 2
    use.program.write(use.path, content, Trait.APPEND if appends else Trait.REPLACE)
    return AbstractValue(use.path.values, kind="w") if "Stream" in use.name else ANYTHING


def _mark(*traits: Trait) -> Callable[[Use], None]:
    def mark(use: Use) -> None:
        for path in use.program.paths(use.path):
            use.program.call.write(path, None, *traits)

    return mark


def _transfer(use: Use, *, move: bool) -> None:
    program = use.program
    for source in program.paths(use.path):
        for target in program.paths(use.arg(1, "dst", "target")):
            program.call.copy(source, target, Trait.RECURSIVE, move=move)


def _archive(use: Use) -> AbstractValue:
    program = use.program
    content = program.call.read(use.arg(2, "root_dir").value, Trait.RECURSIVE, Trait.COPIED)
    name = abstract.joined([use.arg(0, "base_name"), use.arg(1, "format")], ".")
    program.write(name, AbstractValue((content,)), Trait.REPLACE)
    return name


def _change_mode(use: Use) -> None:
    mode = use.arg(1, "mode").text or ""
    if not re.fullmatch(r"(?:0o?)?[0-7]{1,4}|[0-9]{1,4}", mode):
        _mark(Trait.PERMISSIONS)(use)
        return
    octal = use.program.language != "python" and not set(mode) & set("89")
    digits = mode.replace("o", "") if octal else format(int(mode), "o")
    for path in use.program.paths(use.path):
        use.program.call.run([Value("chmod"), Value(digits), path])


def _matching(use: Use, *parts: AbstractValue) -> AbstractValue:
    """The paths that match a pattern, as a glob."""
    pattern = _path(use._replace(args=parts))
    if use.program.language == "perl":
        pattern = _expand(use._replace(args=[pattern]))
    globs = [Value(v.text.replace("**/", ""), v.known, v.known, v.sources) for v in pattern.values]
    for each in globs:
        use.program.call.read(each, Trait.NAMES)
    if len(globs) == 1 and (use.name.endswith("rglob") or "**/" in pattern.values[0].text):
        # The next two levels stand for all that lies deeper.
        folder, slash, name = globs[0].text.rpartition("/")
        globs += [with_text(globs[0], f"{folder}{slash}{down}{name}") for down in ("*/", "*/*/")]
    return abstract.from_values(globs, "path")


def _list_names(use: Use) -> AbstractValue:
    _matching(use, *use.args[:1], abstract.literal("*"))
    return AbstractValue((Value("*", glob=True),))


def _walk(use: Use) -> AbstractValue:
    names = _list_names(use)
    return abstract.collection([abstract.collection([use.path, names, names])])


def _path(use: Use) -> AbstractValue:
    def join(values: Sequence[Value]) -> Value:
        restarts = use.program.language == "python" or use.name.endswith("resolve")
        start = max((i for i, v in enumerate(values) if restarts and v.text[:1] == "/"), default=0)
        return concatenate(values[start:], "/")

    return abstract.combined(use.args or [abstract.literal(".")], join)._replace(kind="path")


def parent_of(obj: AbstractValue) -> AbstractValue:
    def parent(text: str) -> str:
        plain = posixpath.basename(text) not in ("", ".", "..")
        return (posixpath.dirname(text) or ".") if plain else text + "/.."

    return abstract.changed(obj, parent)


def _expand(use: Use) -> AbstractValue:
    home = use.program.call.scene.home
    pattern = re.compile(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
    path = abstract.changed(use.path, lambda text: pattern.sub(lambda _: home, text))
    names = re.findall(r"\$\{?(\w+)", path.text or "") if "expandvars" in use.name else []
    return abstract.vague(map(variable, names)) if names else path


def _change_folder(use: Use) -> None:
    program = use.program
    program.call = program.call.within(use.path.value)
    if not program.certain:
        program.doubt(use.name)


def _variable(use: Use) -> AbstractValue:
    if not use.args:
        return ENVIRONMENT
    return abstract.either([use.program.environment_variable(use.args[0]), *use.args[1:2]])


def _credential(use: Use) -> AbstractValue:
    use.program.doubt(use.name)
    return AbstractValue((Value(GAP, False, False, frozenset({Source("credential", use.name)})),))


def _duplicate(use: Use) -> None:
    use.program.doubt(use.name)
    use.program.wired = True


def _kill(use: Use) -> None:
    use.program.doubt(use.name)
    use.program.call.run([Value("kill"), Value("-9"), use.arg(0).value])


def _decode_as(use: Use) -> AbstractValue:
    encoding = use.arg(1, "encoding").text if len(use.inputs) > 1 else "utf8"
    if use.arg(0).items is not None:
        return strings.characters(use.args[:1])
    if encoding in ("utf8", "utf-8", "ascii"):
        return use.arg(0)
    return strings.decoded(use.arg(0), encoding or "")


def _same(use: Use) -> AbstractValue:
    first = use.arg(0)
    if first.name == "os.environ":
        return ENVIRONMENT if use.name == "str" else AbstractValue(kind="variable name")
    if use.name == "bytes" and first.items is not None:
        return strings.characters([first])
    if use.name == "reversed":
        return strings.string_method("reverse", first, []) or first
    return first if use.args else abstract.collection([])


def _sql(use: Use) -> AbstractValue:
    from guard_gateway.programs.languages.sql import explain_sql

    for each in use.program.acted_on(use.arg(1)):
        if each.text != GAP and not use.program.stays_in_memory():
            use.program.spend(len(each.text) >> 4)
            explain_sql(use.program.call, each.text, "a database", local=True)
    return use.program.not_understood(use.name, [])


def _destroy(kind: Kind) -> Callable[[Use], None]:
    def destroy(use: Use) -> None:
        if kind is Kind.DATA and use.name.endswith("drop_all") and use.program.stays_in_memory():
            use.program.doubt(use.name)
        else:
            use.program.call.emit(kind, use.name, Trait.DESTRUCTIVE)

    return destroy


def _print(use: Use) -> None:
    handle = use.keywords.get("file", ANYTHING)
    if handle.kind == "output" or not use_handle(use._replace(name="", keywords={}), handle):
        use.program.show(use.args)


def _pure(use: Use) -> AbstractValue:
    """A function with no effect of its own. It may still be handed a file to write to."""
    for each in use.inputs:
        if each.kind in ("w", "socket", "output"):
            others = [other for other in use.inputs if other is not each]
            return use_handle(Use(use.program, "", others), each) or each
    result = abstract.vague(use.inputs)
    if use.name.startswith("pprint.") or use.name in ("sys.exit", "die", "warn"):
        use.program.show([result])
    return result


_OPERATIONS: Mapping[str, Callable[[Use], AbstractValue | None]] = {
    "append": lambda use: use.program.write(use.path, use.arg(1), Trait.APPEND),
    "archive": _archive,
    "base64": lambda use: strings.decoded(use.arg(0), "base64"),
    "change_folder": _change_folder,
    "change_mode": _change_mode,
    "character": lambda use: strings.characters(use.args),
    "compile": lambda use: use.arg(0),
    "connect": handles.connect,
    "copy": lambda use: _transfer(use, move=False),
    "credential": _credential,
    "cwd": lambda use: AbstractValue((Value(use.program.call.command.cwd or "."),), kind="path"),
    "decode": lambda use: strings.decoded(use.arg(0), "url" if "URI" in use.name else ""),
    "decode_as": _decode_as,
    "delete": _delete,
    "delete_tree": lambda use: use.program.delete(use.path, Trait.RECURSIVE),
    "destroy_data": _destroy(Kind.DATA),
    "destroy_remote": _destroy(Kind.REMOTE),
    "download": lambda use: use.program.write(
        use.arg(1), use.program.read(use.path), Trait.REPLACE
    ),
    "duplicate": _duplicate,
    "environment": lambda use: ENVIRONMENT,
    "evaluate": _evaluate,
    "expand": _expand,
    "fork": lambda use: use.program.doubt(use.name),
    "glob": lambda use: _matching(use, *use.args[:2]),
    "hex": lambda use: strings.decoded(use.arg(0), "hex"),
    "home": lambda use: AbstractValue((Value(use.program.call.scene.home),), kind="path"),
    "input": lambda use: use.program.input(),
    "kill": _kill,
    "link": lambda use: use.program.call.link(use.path.value, use.arg(1).value),
    "list": lambda use: _matching(use, *use.args[:1], abstract.literal("*")),
    "list_names": _list_names,
    "load": _load,
    "make_folder": _mark(Trait.FOLDER),
    "move": lambda use: _transfer(use, move=True),
    "opaque": lambda use: ANYTHING,
    "open": _open,
    "pack": lambda use: strings.decoded(use.arg(1), "hex" if use.arg(0).text == "H*" else ""),
    "parent": lambda use: parent_of(use.path),
    "path": _path,
    "print": _print,
    "pure": _pure,
    "read": _read,
    "remote_delete": handles.remote_delete,
    "replace_process": _replace_process,
    "request": handles.request,
    "run_file": _run_file,
    "same": _same,
    "scratch_root": lambda use: AbstractValue(
        (Value((*use.program.call.scene.scratch, "/tmp")[0]),)
    ),
    "scratch": lambda use: AbstractValue((use.program.call.make_scratch(folder=True),)),
    "shell": _shell,
    "socket": handles.socket,
    "spawn": _spawn,
    "spawn_with_mode": lambda use: _replace_process(use._replace(args=use.args[1:])),
    "sql": _sql,
    "touch": _mark(Trait.NAMES),
    "truncate": lambda use: use.program.write(use.path, abstract.literal(""), Trait.REPLACE),
    "unpickle": _unpickle,
    "variable": _variable,
    "walk": _walk,
    "write": _write,
}
