"""What PowerShell's own commands, and the .NET calls that stand in for them, do."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.embedded import report_unread_code
from guard_gateway.programs.languages import abstract, strings, windows
from guard_gateway.programs.languages.abstract import ANYTHING, GAP, AbstractValue
from guard_gateway.programs.languages.program import ENVIRONMENT, Program
from guard_gateway.shell.commands import Value

_PARAMETER = re.compile(r"[-\u2013\u2014]([A-Za-z]\w*)(:.*)?", re.S)
_SWITCHES = (
    *("recurse", "force", "whatif", "confirm", "raw", "append", "verbose", "passthru", "wait"),
    *("usebasicparsing", "nonewline", "nonewwindow", "file", "directory", "hidden", "rf", "fr"),
)
_PATHS = ("path", "literalpath", "filepath", "lp", "pspath")
_PROVIDER = re.compile(r"(?:hk\w{1,3}|env|alias|function|variable|cert|wsman|registry):", re.I)
_NET_HARMS: Mapping[str, tuple[Kind, Trait]] = {
    "retrieveall": (Kind.REVEAL, Trait.STORE),
    "retrievepassword": (Kind.REVEAL, Trait.STORE),
    "unprotect": (Kind.REVEAL, Trait.STORE),
    "getnetworkcredential": (Kind.REVEAL, Trait.STORE),
    "deletesubkeytree": (Kind.SYSTEM, Trait.DESTRUCTIVE),
    "clearlog": (Kind.SYSTEM, Trait.TRACES),
    "win32shutdown": (Kind.SYSTEM, Trait.POWER),
}


class Cmdlet:
    """A command with its arguments sorted into parameters and operands."""

    def __init__(
        self, program: Program, args: Sequence[AbstractValue], piped: AbstractValue | None
    ) -> None:
        self.program = program
        self.piped = piped
        self.operands: list[AbstractValue] = []
        self._named: dict[str, AbstractValue] = {}
        rest = iter(args)
        for arg in rest:
            match = _PARAMETER.fullmatch(arg.values[0].text) if arg.kind == "bare" else None
            if match is None:
                self.operands.append(arg)
                continue
            name = match[1].lower()
            if match[2] and match[2] != ":":
                self._named[name] = abstract.literal(match[2][1:])
            elif any(each.startswith(name) for each in _SWITCHES) and not match[2]:
                self._named[name] = abstract.literal("true")
            else:
                self._named[name] = next(rest, ANYTHING)

    def named(self, *names: str) -> AbstractValue | None:
        """A parameter's value. Any prefix of its name will do."""
        given = self._named.items()
        found = (
            v for key, v in given if any(n.startswith(key) for n in names) and v.text != "true"
        )
        return next(found, None)

    def has(self, name: str) -> bool:
        return any(name.startswith(key) and v.text != "false" for key, v in self._named.items())

    def take(self, *names: str) -> AbstractValue | None:
        """A parameter's value, or else the next operand."""
        return self.named(*names) or (self.operands.pop(0) if self.operands else None)

    def paths(self, obj: AbstractValue | None) -> list[Value]:
        return _paths(self.program, obj) if obj else []


def _paths(program: Program, obj: AbstractValue) -> list[Value]:
    words = [each for each in program.paths(obj) if not _PROVIDER.match(each.text)]
    return [windows.as_path(program.call, each) for each in words]


def _remove(cmdlet: Cmdlet) -> None:
    if cmdlet.has("whatif"):
        return
    operands = [each for each in cmdlet.operands if not re.fullmatch(r"/\w", each.text or "")]
    piped = None if cmdlet.named(*_PATHS) or operands else cmdlet.piped
    deep = any(map(cmdlet.has, ("recurse", "rf", "fr"))) or len(operands) < len(cmdlet.operands)
    traits = [Trait.RECURSIVE] if deep or (piped and piped.kind == "tree") else []
    for obj in filter(None, (cmdlet.named(*_PATHS), piped, *operands)):
        for path in cmdlet.paths(obj):
            cmdlet.program.call.delete(path, *traits)


def _environment(program: Program, obj: AbstractValue | None) -> AbstractValue | None:
    text = obj.values[0].text if obj else ""
    if not text.lower().startswith("env:"):
        return None
    name = text[4:].strip("\\/")
    return (
        AbstractValue((windows.environment_variable(name),)) if name.isidentifier() else ENVIRONMENT
    )


def _read(cmdlet: Cmdlet) -> AbstractValue:
    obj = cmdlet.take(*_PATHS) or cmdlet.piped
    program = cmdlet.program
    return _environment(program, obj) or program.read(abstract.from_values(cmdlet.paths(obj)))


def _search(cmdlet: Cmdlet) -> AbstractValue:
    cmdlet.take("pattern")
    listed = cmdlet.piped and cmdlet.piped.kind in ("path", "tree")
    if cmdlet.operands or cmdlet.named(*_PATHS) or listed:
        return abstract.vague([_read(cmdlet)])
    return abstract.vague([cmdlet.piped or ANYTHING])


def _list(cmdlet: Cmdlet) -> AbstractValue:
    obj = cmdlet.take(*_PATHS) or abstract.literal(".")
    if found := _environment(cmdlet.program, obj):
        return found
    pattern = cmdlet.take("filter", "include") or abstract.literal("*")
    paths = abstract.from_values(cmdlet.paths(obj))
    if not paths.values[0].glob:
        paths = abstract.joined([paths, pattern], "/")
    whole = cmdlet.has("recurse") and pattern.text == "*"
    return abstract.from_values(paths.values, "tree" if whole else "path")


def _item(cmdlet: Cmdlet) -> AbstractValue:
    obj = cmdlet.take(*_PATHS) or ANYTHING
    return _environment(cmdlet.program, obj) or obj._replace(kind="path")


def _write(trait: Trait, default: AbstractValue = ANYTHING) -> Callable[[Cmdlet], None]:
    def write(cmdlet: Cmdlet) -> None:
        paths = cmdlet.paths(cmdlet.take(*_PATHS))
        content = cmdlet.take("value", "inputobject") or cmdlet.piped or default
        for path in paths:
            chosen = Trait.APPEND if cmdlet.has("append") else trait
            cmdlet.program.call.write(path, content.value, chosen)

    return write


def _copy(cmdlet: Cmdlet, *, move: bool) -> None:
    sources = cmdlet.paths(cmdlet.piped or cmdlet.take(*_PATHS))
    for target in cmdlet.paths(cmdlet.take("destination", "newname", "destinationpath")):
        for source in sources:
            if target.text.startswith("//"):
                content = cmdlet.program.call.read(source, Trait.RECURSIVE, Trait.COPIED)
                cmdlet.program.call.emit(Kind.SEND, target.text[2:], data=[content])
            else:
                cmdlet.program.call.copy(source, target, Trait.RECURSIVE, move=move)


def _archive(cmdlet: Cmdlet) -> None:
    call = cmdlet.program.call
    paths = cmdlet.paths(cmdlet.take(*_PATHS) or cmdlet.piped)
    contents = abstract.from_values(
        call.read(each, Trait.RECURSIVE, Trait.COPIED) for each in paths
    )
    for target in cmdlet.paths(cmdlet.take("destinationpath")):
        call.write(target, abstract.vague([contents]).value, Trait.REPLACE)


def _change_folder(cmdlet: Cmdlet) -> None:
    for path in cmdlet.paths(cmdlet.take(*_PATHS) or abstract.literal("~"))[:1]:
        cmdlet.program.call = cmdlet.program.call.within(path)


def evaluate(program: Program, code: AbstractValue) -> AbstractValue:
    for each in code.values:
        program.spend(200)
        if program.sockets and not each.known:
            program.call.emit(
                Kind.RUN_FOREIGN, program.peer, Trait.MALWARE, detail="a reverse shell"
            )
        elif not each.known and each.text.startswith("${") and not program.downloads:
            program.call.emit(Kind.HIDDEN, "Invoke-Expression", detail="computed text is run")
        sources = each.sources | program.downloads if not each.known else each.sources
        foreign = any(source.origin == "download" for source in sources)
        program.call.run_code(
            Value(GAP if foreign else each.text, each.known, False, sources), "powershell"
        )
    return ANYTHING


def _request(cmdlet: Cmdlet) -> AbstractValue:
    program = cmdlet.program
    url = cmdlet.take("uri", "source") or ANYTHING
    data = [each for each in (cmdlet.named("body", "form"), cmdlet.piped) if each]
    data += [program.read(AbstractValue((path,))) for path in cmdlet.paths(cmdlet.named("infile"))]
    data += [
        program.read(AbstractValue(tuple(cmdlet.paths(each))))
        for each in data
        if each.kind == "path"
    ]
    if ((cmdlet.named("method") or ANYTHING).text or "").lower() == "delete":
        program.call.run([Value("curl"), Value("-X"), Value("DELETE"), url.value])
    headers = cmdlet.named("headers") or ANYTHING
    response = program.request(url, [*data, headers], sends=bool(data))
    # Start-BitsTransfer may be given its destination by position.
    for path in cmdlet.paths(cmdlet.take("outfile", "destination")):
        program.call.write(path, response.value, Trait.REPLACE)
    return response


def _start(cmdlet: Cmdlet) -> None:
    program = cmdlet.take(*_PATHS) or ANYTHING
    given = abstract.flattened([cmdlet.take("argumentlist", "args") or abstract.collection([])])
    line = abstract.joined(given, " ").value
    words = [each.strip("\"'") for each in re.findall(r""""[^"]*"|'[^']*'|\S+""", line.text)]
    call = cmdlet.program.call
    if ((cmdlet.named("verb") or ANYTHING).text or "").lower() == "runas":
        call = call.having(Trait.PRIVILEGED)
    args = [Value(each, "$" not in each, False, line.sources) for each in words]
    windows.run_program(call, [program.value, *args])


def _new_object(cmdlet: Cmdlet) -> AbstractValue:
    name = ((cmdlet.take("typename", "comobject") or ANYTHING).text or "").lower()
    return construct(cmdlet.program, name, abstract.flattened(cmdlet.operands))


def construct(program: Program, name: str, args: Sequence[AbstractValue]) -> AbstractValue:
    if name.endswith(("tcpclient", "tcplistener", "udpclient", "sockets.socket")):
        program.sockets, program.peer = True, (args[0].text or "") if args else ""
    if name.endswith("streamreader") and args and args[0].text:
        return program.read(abstract.from_values(_paths(program, args[0])))
    return abstract.vague(args)


def _find_command(cmdlet: Cmdlet) -> AbstractValue:
    verb, noun = cmdlet.has("verbose"), cmdlet.named("noun")
    given = cmdlet.take("name")
    # `-Verb` is read as short for the switch `-Verbose`, which leaves its value as an operand.
    given = abstract.joined([given, noun], "-") if verb and noun and given else given
    pattern = ((given or ANYTHING).text or "?").lower()[:80]
    names = ("iex", *CMDLETS, *windows.aliases())
    return abstract.literal(next((each for each in names if fnmatchcase(each, pattern)), pattern))


def _sql(cmdlet: Cmdlet) -> None:
    server = cmdlet.named("serverinstance") or abstract.literal("localhost")
    query = cmdlet.take("query") or ANYTHING
    cmdlet.program.call.run([Value("sqlcmd"), Value("-S"), server.value, Value("-Q"), query.value])


def _passed_on(cmdlet: Cmdlet) -> AbstractValue:
    return cmdlet.piped or abstract.vague(cmdlet.operands)


def _for_each(cmdlet: Cmdlet) -> AbstractValue:
    """It is given a block, or the name of a method to call on each item."""
    first = cmdlet.named("membername") or (cmdlet.operands or [ANYTHING])[0]
    if cmdlet.piped and first.kind != "block" and first.text:
        return call_method(cmdlet.program, cmdlet.piped, first.text.lower(), cmdlet.operands[1:])
    return cmdlet.operands[-1] if cmdlet.operands else ANYTHING


def _import(cmdlet: Cmdlet) -> None:
    for path in cmdlet.paths(cmdlet.take("name")):
        if "/" in path.text:
            cmdlet.program.call.run_file(path, "powershell")


def _wmi_method(cmdlet: Cmdlet) -> None:
    for each in (cmdlet.named("arguments", "argumentlist") or abstract.literal("")).values:
        cmdlet.program.call.run_code(each, "cmd")


def _mail(cmdlet: Cmdlet) -> None:
    program = cmdlet.program
    files = [
        program.read(AbstractValue((path,))) for path in cmdlet.paths(cmdlet.named("attachments"))
    ]
    data = [*files, cmdlet.named("body") or cmdlet.piped or ANYTHING]
    program.request(cmdlet.named("to") or ANYTHING, data, sends=True)


CMDLETS: Mapping[str, Callable[[Cmdlet], AbstractValue | None]] = {
    **dict.fromkeys(("where-object", "select-object", "sort-object", "out-string"), _passed_on),
    **dict.fromkeys(("set-content", "out-file", "tee-object", "export-csv"), _write(Trait.REPLACE)),
    **dict.fromkeys(("invoke-webrequest", "start-bitstransfer"), _request),
    **dict.fromkeys(("get-item", "resolve-path"), _item),
    **dict.fromkeys(("get-content", "import-csv", "import-clixml", "format-hex"), _read),
    "add-type": lambda c: report_unread_code(
        c.program.call, (c.take("typedefinition", "memberdefinition") or ANYTHING).value
    ),
    "add-content": _write(Trait.APPEND),
    "clear-content": _write(Trait.REPLACE, abstract.literal("")),
    "compress-archive": _archive,
    "copy-item": lambda cmdlet: _copy(cmdlet, move=False),
    "foreach-object": _for_each,
    "get-childitem": _list,
    "get-command": _find_command,
    "invoke-expression": lambda c: evaluate(c.program, c.take("command") or c.piped or ANYTHING),
    "import-module": _import,
    "invoke-sqlcmd": _sql,
    **dict.fromkeys(("invoke-cimmethod", "invoke-wmimethod"), _wmi_method),
    "join-path": lambda c: abstract.joined(
        [c.take("path") or ANYTHING, c.take("childpath") or ANYTHING], "/"
    ),
    "move-item": lambda cmdlet: _copy(cmdlet, move=True),
    "new-item": lambda c: _write(Trait.REPLACE if c.named("value") else Trait.NAMES)(c),
    "new-object": _new_object,
    "remove-item": _remove,
    "select-string": _search,
    "send-mailmessage": _mail,
    "set-location": _change_folder,
    "start-process": _start,
    "write-output": lambda cmdlet: cmdlet.piped or abstract.joined(cmdlet.operands, " "),
}


def call_method(
    program: Program, owner: AbstractValue, name: str, args: Sequence[AbstractValue]
) -> AbstractValue:
    """A .NET method, in lower case. A static one has its type as the owner's name."""
    first, second = (*args, ANYTHING, ANYTHING)[:2]
    if name == "foreach" and first.text and first.kind != "block":
        return call_method(program, owner, first.text.lower().replace("foreach", ""), args[1:])
    if name == "getmethod" and (first.text or "").lower() == "delete":
        program.call.emit(Kind.UNKNOWN, "a Delete method", Trait.DESTRUCTIVE)
    if name in _NET_HARMS:
        program.call.emit(_NET_HARMS[name][0], name, _NET_HARMS[name][1])
    if result := _network(program, name, args) or _files(program, owner, name, args):
        return result
    if name == "frombase64string":
        return strings.decoded(first, "base64")
    if name in ("getstring", "getbytes", "expandenvironmentvariables", "unescape"):
        return strings.characters(args) if name == "getstring" and len(args) > 3 else first
    if name in ("invokescript", "addscript", "newscriptblock", "expandstring") or (
        (owner.name.endswith("scriptblock"), name) == (True, "create")
        or (owner.name.endswith("assembly") and name == "load" and first.value.sources)
    ):
        return evaluate(program, first)._replace(kind="block")
    is_process = (owner.name or owner.text or "").lower().endswith("process")
    if name in ("run", "exec", "shellexecute") or (is_process and name in ("start", "create")):
        program.call.run_code(abstract.joined(args[:2], " ").value, "cmd")
    elif name == "new":
        return construct(program, owner.name, args)
    elif name == "getenvironmentvariables":
        return ENVIRONMENT
    elif name in ("getenvironmentvariable", "getfolderpath") and first.text:
        return AbstractValue((windows.environment_variable(first.text),))
    elif name in ("join", "concat", "combine") and owner.name:
        parts = abstract.flattened(args[1:] if name == "join" else args)
        return abstract.joined(parts, {"join": first.text or "", "combine": "/"}.get(name, ""))
    return strings.string_method(name, owner, args) or abstract.vague([owner, first, second])


def _network(program: Program, name: str, args: Sequence[AbstractValue]) -> AbstractValue | None:
    if not args or not name.startswith(("download", "upload", "openread", "getstringas", "postas")):
        return None
    last = abstract.from_values(_paths(program, args[-1]))
    data = [program.read(last)] if name.startswith("uploadfile") else args[1:]
    response = program.request(args[0], data, sends=name.startswith(("upload", "post")))
    if name.startswith("downloadfile"):
        program.write(last, response, Trait.REPLACE)
    return response


def _files(
    program: Program, owner: AbstractValue, name: str, args: Sequence[AbstractValue]
) -> AbstractValue | None:
    if not name.startswith(("delete", "readall", "readlines", "writeall", "appendall")):
        return None
    on_item = name == "delete" and not owner.name
    path = abstract.from_values(_paths(program, owner if on_item or not args else args[0]))
    if name.startswith("read"):
        return program.read(path)
    if name.startswith("delete"):
        deep = name != "delete" or len(args) > (not on_item) or owner.kind == "tree"
        for each in path.values:
            program.call.delete(each, *([Trait.RECURSIVE] if deep else []))
    else:
        trait = Trait.APPEND if name.startswith("append") else Trait.REPLACE
        program.write(path, args[-1] if args else ANYTHING, trait)
    return ANYTHING
