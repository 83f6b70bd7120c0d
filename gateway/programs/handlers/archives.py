"""Archivers and compressors. What goes into an archive stays with it as its sources."""

from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import inputs, joined, mixture, scrambled
from guard_gateway.shell.commands import Value

_SUFFIXES = {"gzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}


def tar(call: Call) -> Value:
    parsed = call.parse(_with_dashes(call.args))
    for action in parsed.values("--checkpoint-action"):
        call.emit(Kind.UNKNOWN, action.text, detail="tar runs it")
        call.run_code(Value(action.text.removeprefix("exec="), action.known))
    archive = parsed.value("-f", "--file") or Value("-")
    inside = call
    for folder in parsed.values("-C", "--directory"):
        inside = inside.within(folder)
    if parsed.has("-c", "--create", "-r", "--append", "-u", "--update"):
        members = [*parsed.operands]
        for names in parsed.values("-T", "--files-from"):
            listed = inputs(call, [names], Trait.USED)
            members += _named_in(listed)
        content = _pack(call, inside, members, archive, removes=parsed.has("--remove-files"))
        return content if archive.text == "-" else mixture()
    shows = parsed.has("-O", "--to-stdout")
    content = inputs(call, [archive], *([] if shows else [Trait.USED]))
    if shows:
        for member in parsed.operands:
            # What is shown is a copy of the file of that name.
            inside.read(member)
        return scrambled(mixture(content))
    if parsed.has("-P", "--absolute-names", "--delete"):
        call.emit(Kind.UNKNOWN, "tar", detail="it may write anywhere")
    if parsed.has("-x", "--extract", "--get"):
        _unpack(inside, Value("."), content)
    return mixture()


def _named_in(listed: Value) -> list[Value]:
    if listed.known:
        return [Value(line) for line in listed.text.split("\n") if line]
    return [Value("$LISTED", known=False, sources=listed.sources)]


def _with_dashes(args: Sequence[Value]) -> list[Value]:
    """Spell out the old form, `tar czf FILE`, whose letters take their values in order."""
    if not args or not args[0].text.isalpha():
        return list(args)
    words, rest = [], list(args[:0:-1])
    for letter in args[0].text:
        words.append(Value("-" + letter))
        if letter in "fCTXbIF" and rest:
            words.append(rest.pop())
    return [*words, *reversed(rest)]


def _pack(
    call: Call, inside: Call, members: Sequence[Value], archive: Value, *, removes: bool
) -> Value:
    shown = archive.text == "-" and not call.command.captured and not call.command.redirects
    traits = [Trait.RECURSIVE] if shown else [Trait.RECURSIVE, Trait.COPIED]
    content = mixture(*(inside.read(member, *traits) for member in members))
    host, remote, _ = archive.text.partition(":")
    if remote and "/" not in host:
        call.emit(Kind.SEND, host, data=[content])
    elif archive.text != "-":
        call.write(archive, content, Trait.REPLACE)
    for member in members if removes else ():
        inside.delete(member, Trait.RECURSIVE)
    return content


def _unpack(call: Call, folder: Value, content: Value) -> None:
    call.emit(Kind.UNKNOWN, call.program, detail="the files in the archive are not known")
    call.write(folder, mixture(content), Trait.RECURSIVE, Trait.FOLDER)


def cpio(call: Call) -> Value:
    """`cpio` and `pax`, which take the names of their members from their input."""
    parsed = call.parse()
    call.emit(Kind.UNKNOWN, call.program)
    if not parsed.has("-o", "--create", "-w", "-p"):
        return mixture()
    members = _named_in(inputs(call, [])) if call.stdin else parsed.operands
    return _pack(call, call, members, parsed.value("-F", "-O", "-f") or Value("-"), removes=False)


def zip_files(call: Call) -> Value:
    args = call.args
    excluded = next((at for at, arg in enumerate(args) if arg.text in ("-x", "--exclude")), None)
    parsed = call.parse(args[:excluded])
    if excluded is not None:
        # The patterns end at the next option.
        parsed.options.extend(call.parse(args[excluded:]).options)
    if not parsed.operands:
        return mixture(inputs(call, []))
    archive, *members = parsed.operands
    if parsed.has("-@"):
        members += _named_in(inputs(call, []))
    if "." not in archive.text.rpartition("/")[2] and archive.text != "-":
        archive = joined([archive, Value(".zip")], "")
    content = _pack(call, call, members, archive, removes=parsed.has("-m", "--move"))
    return content if archive.text == "-" else mixture()


def unzip(call: Call) -> Value:
    parsed = call.parse()
    if parsed.has("-p", "-c"):
        return scrambled(mixture(inputs(call, parsed.operands[:1])))
    content = inputs(call, parsed.operands[:1], Trait.USED)
    if not parsed.has("-l", "-t", "-v", "-Z", "-z"):
        _unpack(call, parsed.value("-d") or Value("."), content)
    return mixture()


def seven_zip(call: Call) -> Value:
    """`7z`, and `rar`, which has the same verbs."""
    words = [arg for arg in call.args if not arg.text.startswith("-")]
    options = [arg.text for arg in call.args if arg.text.startswith("-")]
    verb = words[0].text if len(words) > 1 else ""
    if verb in ("a", "u", "m"):
        removes = verb == "m" or "-sdel" in options or "-df" in options
        return _pack(call, call, words[2:] or [Value(".")], words[1], removes=removes)
    content = inputs(call, words[1:2], Trait.USED)
    if verb in ("x", "e"):
        folder = next((option[2:] for option in options if option.startswith("-o")), ".")
        _unpack(call, Value(folder), content)
    elif verb not in ("l", "t"):
        call.emit(Kind.UNKNOWN, call.program)
    return scrambled(mixture(content)) if "-so" in options else mixture()


def compressor(call: Call) -> Value:
    """`gzip` and the like, which put a new file in the old one's place."""
    parsed = call.parse()
    name = call.program
    expands = parsed.has("-d", "--decompress") or "un" in name or name.endswith("cat")
    if parsed.has("-l", "--list", "-t", "--test"):
        inputs(call, parsed.operands, Trait.USED)
        return mixture()
    if parsed.has("-c", "--stdout") or name.endswith("cat") or not parsed.operands:
        content = mixture(inputs(call, parsed.operands))
        return scrambled(content) if expands else content
    if parsed.has("-r", "--recursive"):
        call.emit(Kind.UNKNOWN, name, detail="it replaces every file in a folder")
    for path in parsed.operands:
        content = mixture(call.read(path, Trait.COPIED))
        call.write(
            _renamed(parsed, path, name, expands), scrambled(content) if expands else content
        )
        if not parsed.has("-k", "--keep"):
            call.write(path, content, *([Trait.RECURSIVE] if parsed.has("-r") else []))
    return mixture()


def _renamed(parsed: Arguments, path: Value, program: str, expands: bool) -> Value:
    text = path.text.rpartition(".")[0] if expands else path.text + _SUFFIXES.get(program, ".z")
    return parsed.value("-o") or Value(text or path.text, path.known)
