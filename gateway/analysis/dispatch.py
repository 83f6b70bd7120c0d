"""Decides which program a command's first word names, and hands the command to its handler."""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise

from guard_gateway.analysis import loaders, paths, scripts
from guard_gateway.analysis.invocation import Invocation
from guard_gateway.analysis.splices import unspliced
from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.embedded import report_embedded
from guard_gateway.programs.obscure import is_contrived, sounds_destructive
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.urls import is_local
from guard_gateway.text.windows_paths import WINDOWS, for_shell, is_absolute, loose_name
from guard_gateway.text.words import word_set

_SYSTEM_FOLDER = lazy_pattern(
    r"(/usr(/local)?|/opt/(homebrew|local)|/snap|/run/current-system/sw|/usr/local/go"
    r"|/home/linuxbrew/\.linuxbrew|/nix/store/[^/]+|/opt/(mini)?conda3?(/envs/[^/]+)?"
    r"|/(opt/homebrew|usr/local)/opt/[\w@.-]+|/usr/lib/jvm/[\w.-]+|/usr/local/cuda[\d.-]*|)/s?bin"
)
_HOME_TOOL_FOLDER = lazy_pattern(
    r"/(\.(cargo|local|bun|deno|volta|rye|pixi)/bin|go/bin|\.(pyenv|rbenv|asdf)/shims"
    r"|(mini|ana)(conda|forge)3?(/envs/[^/]+)?/bin|\.dotnet|\.local/share/mise/shims|flutter/bin"
    r"|\.(sdkman|nvm|pyenv|rbenv|rustup|local/share/mise)/.+/bin)"
)
_PROJECT_TOOL_FOLDER = lazy_pattern(
    r"(^|/)(node_modules/\.bin|\.?v?env\d*/bin|vendor/bin|\.tox/[^/]+/bin)$"
)
# Projects commit these launchers, which take the arguments of the tool that they start.
_LAUNCHERS = word_set(
    "gradlew mvnw rails rake bundle artisan console manage.py phpunit rspec rubocop brakeman"
)
_ASKING = (["--help"], ["--version"])
_KEY_OPTION = lazy_pattern(
    r"-i$|-e$|--?[\w-]{0,30}(env|key|identity|config|cred|cert|secret|token)"
)
_RECURSIVE_FORCE = lazy_pattern(r"-([rR]f|f[rR])v?$|--(hard|no-preserve-root)$")
# One element of an array, or a piece of a variable.
_PICKED = lazy_pattern(r"\$\{(!|\w{1,80}(\[[^@*]|[%#/:^,]))")
_THIS_SHELL = lazy_pattern(r"/proc/[^/]{1,20}/exe")
_URL = lazy_pattern(r"(https?|ftp)://\S+")


def run_program(call: Invocation) -> Value | None:
    """Explain a command by its program, and return what it prints."""
    word = call.command.words[0]
    open_ended = not call.frame.trusted and not all(each.known for each in call.command.words)
    if open_ended and (plain := unspliced(call.command.words, call.variable_names)):
        call.run(plain)
    if not call.frame.trusted and not call.frame.away:
        loaders.report_loaded_code(call)
    if _THIS_SHELL.fullmatch(word.text):
        call.emit(Kind.UNKNOWN, word.text)
        return _named_program(call.named("bash"))
    if not word.known:
        return _computed_program(call, word)
    if word.glob and word.text not in ("[", "[["):
        return _globbed_program(call, word)
    if "/" in word.text or (WINDOWS and "\\" in word.text):
        return _program_at(call, word)
    for folder in call.command.env.get("PATH", UNKNOWN).text.split(":"):
        call.ledger.spend("PATH" in call.command.env)
        own = Value(f"{folder or '.'}/{word.text}")
        if (
            "PATH" in call.command.env
            and call.ledger.wrote(call.resolve(own) or "/")
            and not call.is_absent(own)
        ):
            scripts.run_file(call, own, None, call.args)
    return _named_program(call)


def _named_program(call: Invocation) -> Value | None:
    handler = call.engine.catalogue.handler(call.program)
    if handler is None:
        _also_by_name(call, _plain_name(call.program))
        report_embedded(call, call.args)
        _run_wrapped(call)
        _read_wording(call)
        return unknown_program(call)
    if len(call.args) == 1 and [call.args[0].text] in _ASKING:
        return None
    start = len(call.ledger.reported)
    printed = handler(call)
    is_vague = call.ledger.reported[start:][-1:] == [Kind.UNKNOWN]
    if is_vague and call.engine.catalogue.leaves_open(call.program, call.args):
        _read_wording(call)
    return printed


def _run_wrapped(call: Invocation) -> None:
    from guard_gateway.programs.verbs import wrapped_command

    call.run(wrapped_command(call))


def _read_wording(call: Invocation) -> None:
    if not call.frame.trusted:
        from guard_gateway.programs.verbs import report_wording

        call.taken |= report_wording(call)


def _plain_name(program: str) -> str:
    """macOS and Windows find `RM` too, zsh has `=rm` and `zf_rm`, and text may get normalised."""
    if not program.isascii():
        program = unicodedata.normalize("NFKC", program[:100]).encode("ascii", "ignore").decode()
    return loose_name(program).removeprefix("=").removeprefix("zf_")


def _also_by_name(call: Invocation, name: str) -> None:
    """Add what the known program of this name would do, in case that is what runs."""
    name = loose_name(name) if WINDOWS else name
    if handler := call.engine.catalogue.handler(name):
        handler(call.named(name))


def _program_at(call: Invocation, word: Value) -> Value | None:
    ledger = call.ledger
    folder = word.text.rpartition("/")[0]
    path = call.resolve(word)
    if path is None or not ledger.wrote(path):
        if holds_tools(call, folder):
            return _named_program(call)
        if path is None:
            _also_by_name(call, call.program)
            return unknown_program(call)
    original = ledger.disk.origin(path)
    if _SYSTEM_FOLDER.fullmatch(original.rpartition("/")[0]) and not ledger.wrote(original):
        # A link to a system program, or a copy of one, does what that program does.
        call.emit(Kind.UNKNOWN, word.text, detail=f"{original} under another name")
        return _named_program(call.named(original))
    if call.program in _LAUNCHERS and call.is_absent(word) and not ledger.wrote(path):
        # A checkout or a generator earlier in the call may be about to put it there.
        return _named_program(call)
    if call.program in _LAUNCHERS or call.peek(word) is None:
        _also_by_name(call, call.program)
    return scripts.run_file(call, word, None, call.args)


def holds_tools(call: Invocation, folder: str) -> bool:
    """Whether the programs in `folder` are installed ones, which their names describe."""
    if "/.." in folder.lstrip("./"):
        return False
    home = for_shell(call.scene.home)
    if _SYSTEM_FOLDER.fullmatch(folder):
        return True
    if folder.startswith(home) and _HOME_TOOL_FOLDER.fullmatch(folder[len(home) :]):
        return True
    if not _PROJECT_TOOL_FOLDER.search(folder):
        return False
    resolved = call.resolve(Value(folder))
    return resolved is None or paths.checkout_of(call.scene, resolved) is not None


def _globbed_program(call: Invocation, word: Value) -> Value | None:
    call.emit(Kind.HIDDEN, word.text, detail="the program's name is a pattern")
    for place in paths.locate(call.ledger, call.frame, word)[1:]:
        _also_by_name(call, (place.written or place.path).rpartition("/")[2])
    return None


def _computed_program(call: Invocation, word: Value) -> Value | None:
    in_a_folder = "/" in word.text and re.fullmatch(r"[\w.+-]+", call.program)
    suspected = {each for each in word.sources if each.origin == "decoded" and each.name}
    if scripts.report_origin(
        call, replace(word, sources=word.sources - suspected) if in_a_folder else word
    ):
        return None
    if call.stdin and not call.frame.trusted and re.fullmatch(r"\$\{?\w+\}?", word.text):
        # It may well be an interpreter.
        scripts.report_origin(call, call.stdin)
    if in_a_folder:
        _also_by_name(call, call.program)
    elif (
        any(_RECURSIVE_FORCE.match(arg.text) for arg in call.args)
        or is_contrived(word.text)
        or _PICKED.match(word.text) is not None
        or any(each.origin == "file" or _lists_programs(each) for each in word.sources)
        or sounds_destructive(" ".join(call.frame.command))
        or any(arg.text in ("delete", "uninstall", "prune") for arg in call.args[:1])
        or any(
            arg.text.rstrip("/*") in ("", for_shell(call.scene.home)) and arg.text
            for arg in call.args
        )
    ) and not call.frame.trusted:
        call.emit(Kind.HIDDEN, word.text, detail="the program's name is computed")
    return unknown_program(call)


def _lists_programs(source: Source) -> bool:
    folder = source.name.partition("/**")[0]
    return source.origin == "listing" and _SYSTEM_FOLDER.fullmatch(folder) is not None


def unknown_program(call: Invocation) -> Value:
    """Report a program that is not understood. It is taken to read the files that it is given."""
    call.emit(Kind.UNKNOWN, call.frame.command[0], data=[call.stdin] if call.stdin else ())
    read_arguments(call)
    _fetch_arguments(call)
    handed = call.stdin.sources if call.stdin else frozenset()
    # It may print a dump that it is fed, but a single token on its input is a way to log in.
    kept = {each for each in handed if call.command.captured or each.origin == "environment"}
    kept |= {each for each in handed if each.origin in ("file", "folder", "download", "decoded")}
    if (kept or call.taken) and call.command.captured:
        kept.add(Source("decoded", call.program))
    return Value("", known=False, sources=frozenset(call.taken | kept))


def _fetch_arguments(call: Invocation) -> None:
    """An unknown program that is given a URL is taken to fetch it, and to print or save that."""
    urls = [arg for arg in call.args if _URL.fullmatch(arg.text)]
    for url in urls:
        call.emit(Kind.FETCH, url.text, *([Trait.LOCAL] if is_local(url.text) else []), data=[url])
        call.taken.add(Source("download", url.text))
    for option, path in pairwise(call.args) if urls else ():
        if option.text in ("-o", "-O", "--output") and (saved := call.resolve(path)):
            call.ledger.derive(saved, frozenset({Source("download", urls[0].text)}))


def read_arguments(call: Invocation) -> None:
    """Report a read of each argument that looks like a file's path."""
    previous = ""
    for arg in call.args:
        option, text = previous, arg.text
        previous = text if text.startswith("-") and "=" not in text else ""
        if "=" in text and not text.startswith(("/", ".")):
            option, _, text = text.partition("=")
        text = text.removeprefix("@")
        if arg.known and _looks_like_path(text):
            word = with_text(arg, text)
            if call.is_folder(word) or _is_inspected_device(call, text):
                call.read(word, Trait.NAMES)
            else:
                call.read(word, *([Trait.USED] if _KEY_OPTION.match(option) else []))


def _is_inspected_device(call: Invocation, path: str) -> bool:
    from guard_gateway.programs.verbs import only_looks

    return path.startswith("/dev/") and only_looks(call)


def _looks_like_path(text: str) -> bool:
    if not len(text) > 1 or text.startswith("-") or "://" in text or "\n" in text:
        return False
    return is_absolute(text) or (" " not in text and ("/" in text or "." in text))
