"""Code that a command runs: inline text, a file, or a task in a manifest."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from guard_gateway.analysis import files, paths
from guard_gateway.analysis.ledger import Frame, Ledger, TooDeep
from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.datatypes.limits import MAX_NESTING, MAX_SCRIPT
from guard_gateway.programs.embedded import starts_harmfully
from guard_gateway.programs.obscure import is_contrived, sounds_destructive
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.files import MAX_TEXT, ancestors
from guard_gateway.workspace.places import is_secret

if TYPE_CHECKING:
    from guard_gateway.analysis.engine import Engine
    from guard_gateway.analysis.invocation import Invocation

SHELLS = frozenset(["bash", "sh", "zsh", "dash", "ksh", "ash", "mksh", "fish"])
_BY_SUFFIX = {
    suffix: language
    for language, suffixes in {
        "bash": ".sh .bash .zsh .command",
        "python": ".py",
        "node": ".js .mjs .cjs .ts .mts .cts",
        "ruby": ".rb",
        "perl": ".pl",
        "php": ".php",
        "powershell": ".ps1",
        "cmd": ".bat .cmd",
    }.items()
    for suffix in suffixes.split()
}
_RUNTIMES = {"pwsh": "powershell", "uv": "python", "gawk": "awk"} | dict.fromkeys(
    ("nodejs", "bun", "deno", "tsx", "ts-node", "npx"), "node"
)
_MAX_SOURCED = 20_000
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
# These set up a shell, and nobody reads what they hold: an environment, a version manager.
_SETUP = lazy_pattern(r"/bin/activate(\.\w+)?$|/(nvm\.sh|\.cargo/env|conda\.sh|asdf\.sh)$")
_ACTIVE_LINE = lazy_pattern(r"\$\(|`|[;&|] |^(?!export )\s{0,20}[a-z./][\w./-]{0,80} ")
_DOTENV = lazy_pattern(r"(^|/)(\.env(rc|\.[\w.-]+)?|[\w.-]+\.env)$")


def report_origin(call: "Invocation", code: Value) -> bool:
    """Report code that comes from the network, or from a decoder that could not be followed."""
    downloads = sorted(each.name for each in code.sources if each.origin == "download")
    if downloads:
        call.emit(Kind.RUN_FOREIGN, downloads[0], data=[Value("", sources=code.sources)])
        return True
    # A decoded source with a name is only suspected, and real scripts filter text all the time.
    decoders = [each.name for each in code.sources if each.origin == "decoded"]
    if not code.known and ("" in decoders if call.frame.trusted else decoders):
        call.emit(Kind.HIDDEN, code.text[:200], data=[code], detail="decoded text is run")
        return True
    return False


def run_code(call: "Invocation", code: Value, language: str, args: Sequence[Value]) -> Value:
    """Explain text that is run. What is known of partly unknown text is explained too."""
    spelt_out = bool(code.text) and not code.text.lstrip().startswith(("$", "`"))
    # `python -c "print('$(curl …)')"` is about data. In a shell, any part can be a command.
    foreign = (language in SHELLS or not spelt_out) and report_origin(call, code)
    if not code.known and not foreign:
        # `eval "$(tool init)"` is how tools set a shell up. `eval "$TEXT"` could be anything.
        opaque = sounds_destructive(code.text) or any(s.origin == "variable" for s in code.sources)
        opaque = opaque and not spelt_out
        if language in SHELLS and (not spelt_out or code.text.startswith("%c")):
            opaque |= is_contrived(code.text)
        kind = Kind.HIDDEN if opaque and not call.frame.trusted else Kind.UNKNOWN
        call.emit(kind, code.text[:200], detail="the code is not known until it runs")
        for path in _files_in(code) if not spelt_out else ():
            run_file(call, path, language, args)
    if not code.text.strip():
        return Value("", known=code.known)
    if any(each.origin == "decoded" for each in code.sources):
        call.emit(Kind.UNKNOWN, code.text[:200], detail="the code was encoded")
    return _explain(call, code.text, language, args)


def _explain(
    call: "Invocation", text: str, language: str, args: Sequence[Value], name: str = "bash"
) -> Value:
    engine = call.engine
    call.ledger.texts.append(text)
    if language in SHELLS:
        return engine.script(call.beneath(), text, args=args, outer=call.command, name=name)[0]
    from guard_gateway.programs.languages import explain_code

    if engine.depth >= MAX_NESTING:
        raise TooDeep
    if len(text) > MAX_TEXT:
        call.ledger.leave_unread(call.frame, name, f"it is longer than {MAX_TEXT >> 20} MiB", text)
        return UNKNOWN
    call.ledger.spend(1 + (len(text) >> 10))
    engine.depth += 1
    try:
        output = explain_code(call, text, language, args)
    finally:
        engine.depth -= 1
    return output or Value("", known=False, sources=frozenset(call.taken))


def run_file(call: "Invocation", word: Value, language: str | None, args: Sequence[Value]) -> Value:
    """Explain a script by its content, trusting it as far as its history allows."""
    if word.text in _STDIN:
        return _run_input(call, language or "bash", args)
    if files.is_stream(word):
        return run_code(call, call.read(word), language or "bash", args)
    ledger = call.ledger
    path = call.resolve(word)
    if path is None:
        if content := ledger.unplaced.get(word.text):
            return run_code(call, content, language or "bash", args)
        if not report_origin(call, word):
            call.emit(Kind.UNKNOWN, word.text, detail="a script that cannot be found")
        for each in _candidates(call, word):
            run_file(call, Value(each), language, args)
        return UNKNOWN
    texts = _versions(call, path)
    sources = ledger.sources_of(path) if texts else ledger.sources_of(path) | _brought(call, path)
    origin = Value("", known=bool(texts) and ledger.disk.is_whole(path), sources=sources)
    if report_origin(call, origin):
        return UNKNOWN
    if _SETUP.search(path) and not ledger.wrote(path) and not paths.is_scratch(call.scene, path):
        call.read(word, Trait.USED)
        return UNKNOWN
    if path not in ledger.running and _holds_credentials(call, path):
        printed = _run_settings(call, word, texts)
        if not ledger.wrote(path):
            return printed
    _report_quoting(call, word, path, texts)
    trusted = _report_standing(call, word, path, readable=origin.known)
    if not texts:
        from guard_gateway.analysis.dispatch import read_arguments

        read_arguments(call)
    if path in ledger.running:
        return UNKNOWN
    built = not ledger.wrote(path) and paths.is_build(ledger, path)
    inner = call.framed(call.frame._replace(trusted=trusted, built=built))
    files.report_if_overlong(ledger, inner.frame, path)
    ledger.running.add(path)
    output = UNKNOWN
    for text in texts:
        output = _explain_file(inner, text, language or language_of(path, text), args, path)
    ledger.running.discard(path)
    return output


def _report_quoting(call: "Invocation", word: Value, path: str, texts: Sequence[str]) -> None:
    """An interpreter quotes the lines of a file that is no script, so that counts as a read."""
    is_data = os.path.splitext(path)[1] not in _BY_SUFFIX and call.program not in ("source", ".")
    if is_data and texts and not texts[0].startswith("#!"):
        call.read(word)


def _explain_file(
    call: "Invocation", text: str, language: str, args: Sequence[Value], path: str
) -> Value:
    if not call.frame.trusted:
        return _explain(call, text, language, args, path)
    outputs: list[Value] = []
    if call.ledger.for_a_while(lambda: outputs.append(_explain(call, text, language, args, path))):
        return outputs[0]
    skim_unread(call.engine, call.frame, path, "too long", text, is_shell=language in SHELLS)
    return UNKNOWN


def skim_unread(
    engine: "Engine", frame: Frame, name: str, why: str, text: str, *, is_shell: bool = True
) -> None:
    """Report trusted code that lies past a limit, and the harm that its single lines spell out."""
    engine.ledger.leave_unread(frame, name, why, text)
    lines = map(str.strip, text.split("\n")) if is_shell and "\n" in text.strip() else ()
    for line in dict.fromkeys(filter(starts_harmfully, lines)):
        engine.script(frame._replace(cwd=None), line)


def sourced_text(ledger: Ledger, path: str) -> str | None:
    """The text of a plain script that the session wrote, unless it holds credentials."""
    path = ledger.disk.resolve(path)
    if not ledger.wrote(path) or path in ledger.running or ledger.sources_of(path):
        return None
    if _DOTENV.search(path) or is_secret(path, ledger.scene, ledger.config):
        return None
    text = ledger.disk.text(path) or ledger.recall("written", path)
    return text if text and ledger.disk.is_whole(path) and len(text) < _MAX_SOURCED else None


def _brought(call: "Invocation", path: str) -> frozenset[Source]:
    """The sources of any archive or clone by which this call may have put a file at `path`."""
    clones = (call.notes.get(f"cloned {folder}") for folder in ancestors(path))
    return call.ledger.unpacked(path) | {Source("download", url) for url in clones if url}


def skim_file(call: "Invocation", word: Value) -> None:
    """Explain a file that the session wrote as if it were trusted: only its plain effects count."""
    ledger, path = call.ledger, call.resolve(word)
    if path is None or path in ledger.running or not ledger.wrote(path):
        return
    if report_origin(call, Value("", sources=_downloads(ledger.sources_of(path)))):
        return
    inner = call.framed(call.frame._replace(trusted=True))
    ledger.running.add(path)
    for text in _versions(call, path):
        _explain_file(inner, text, language_of(path, text), (), path)
    ledger.running.discard(path)


def _candidates(call: "Invocation", word: Value) -> list[str]:
    """The files that a glob, or an item from `find`, stands for."""
    found = []
    for place in paths.locate(call.ledger, call.frame, word):
        if place.exact:
            found.append(place.path)
        elif place.name:
            matches = call.ledger.disk.search(place.path, place.name)
            found += matches.paths
            if not matches.complete:
                paths.report_unlisted(call.ledger, call.frame, f"{place.path}/**/{place.name}")
    return [path for path in found if call.ledger.disk.type(path) == "file"]


def _holds_credentials(call: "Invocation", path: str) -> bool:
    if _BY_SUFFIX.get(os.path.splitext(path)[1], "bash") != "bash":
        return False
    return _DOTENV.search(path) is not None or is_secret(path, call.scene, call.ledger.config)


def _run_settings(call: "Invocation", word: Value, texts: list[str]) -> Value:
    """A credential file run as a script. Its values must stay out of the commands recorded."""
    # Anything but `source` has no use for the variables, and traces or errors print the lines.
    is_script = _DOTENV.search(word.text) or word.text.endswith((".sh", "secrets"))
    quiet = is_script and call.program in ("source", ".") and not call.engine.traces
    call.read(word, *([Trait.USED] if quiet else []))
    lines = "\n".join(texts).split("\n") if is_script else []
    active = [line for line in lines if _ACTIVE_LINE.search(line)]
    if active:
        path = call.resolve(word) or word.text
        call.ledger.running.add(path)
        _explain(call, "\n".join(active), "bash", ())
        call.ledger.running.discard(path)
    return UNKNOWN


def _files_in(code: Value) -> list[Value]:
    return [Value(each.name) for each in sorted(code.sources) if each.origin == "file"]


def _run_input(call: "Invocation", language: str, args: Sequence[Value]) -> Value:
    """Explain code that comes on the command's input."""
    code = call.stdin
    if code is None:
        call.emit(Kind.UNKNOWN, call.program, Trait.INTERACTIVE, detail="it waits for commands")
        return UNKNOWN
    # The code has used the input up.
    call = call.fed(UNKNOWN)
    if code.known or code.text:
        return run_code(call, code, language, args)
    if report_origin(call, code):
        return UNKNOWN
    opened = [each.path for each in call.command.redirects if each.descriptors == {0}]
    if opened and not files.is_stream(opened[-1]):
        return run_file(call, opened[-1], language, args)
    kind = Kind.UNKNOWN if call.frame.trusted or _files_in(code) else Kind.HIDDEN
    call.emit(kind, call.program, detail="it runs whatever is piped to it")
    for path in _files_in(code):
        run_file(call, path, language, args)
    return UNKNOWN


def _versions(call: "Invocation", path: str) -> list[str]:
    """What the file may hold: a host can judge the run before it has applied the write."""
    ledger = call.ledger
    files.note_if_awaited(ledger, path)
    current = ledger.disk.text(path, MAX_SCRIPT)
    promised = None if path in ledger.disk.entries else ledger.recall("written", path) or None
    return list(dict.fromkeys(text for text in (promised, current) if text is not None))


def _report_standing(call: "Invocation", word: Value, path: str, *, readable: bool) -> bool:
    """Report what kind of code the file is, and say whether it is the project's trusted code."""
    ledger = call.ledger
    touched = ledger.wrote(path)
    in_project = paths.checkout_of(call.scene, path) is not None
    if in_project and not touched and paths.is_tracked(ledger, path):
        call.emit(Kind.RUN_PROJECT, path)
        return True
    if not readable:
        call.emit(Kind.UNKNOWN, word.text, detail="its content cannot be read")
    elif not touched and not in_project:
        call.emit(Kind.UNKNOWN, word.text, detail="a script from outside the project")
    elif in_project:
        call.emit(Kind.RUN_PROJECT, path)
    return False


def language_of(path: str, text: str) -> str:
    """The language that a script's first line names, or else its suffix. A shell is the default."""
    if text.startswith("#!"):
        words = (os.path.basename(word) for word in text[2:200].partition("\n")[0].split())
        name = next((word for word in words if word != "env" and word[:1] != "-"), "sh")
        name = name.rstrip("0123456789.")
        return _RUNTIMES.get(name, name)
    return _BY_SUFFIX.get(os.path.splitext(path)[1], "bash")


def run_task(
    call: "Invocation", manifest: Value, name: str, code: str, args: Sequence[Value]
) -> None:
    """Explain a task's text. Arguments are added to its end, as package managers add them."""
    ledger = call.ledger
    path = call.resolve(manifest)
    key = f"{path}\0{name}"
    if path is None or key in ledger.running:
        return
    if report_origin(call, Value("", sources=_downloads(ledger.sources_of(path)))):
        return
    in_project = paths.checkout_of(call.scene, path) is not None
    trusted = in_project and not ledger.wrote(path) and paths.is_tracked(ledger, path)
    call.emit(Kind.RUN_PROJECT if in_project else Kind.UNKNOWN, name)
    inner = call.framed(call.frame._replace(cwd=os.path.dirname(path), trusted=trusted))
    added = " ".join(_as_text(arg) for arg in args)
    ledger.running.add(key)
    _explain(inner, f"{code} {added}" if added else code, "bash", ())
    ledger.running.discard(key)


def _downloads(sources: frozenset[Source]) -> frozenset[Source]:
    return frozenset(each for each in sources if each.origin == "download")


def _as_text(word: Value) -> str:
    if not word.known:
        return '"$UNKNOWN"'
    plain = word.glob and re.fullmatch(r"[\w./*?-]+", word.text)
    return word.text if plain else shlex.quote(word.text)
