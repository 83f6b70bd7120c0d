"""Code that a variable or a setting makes a program load, beside the program's own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from guard_gateway.analysis import paths
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.folders import is_within

if TYPE_CHECKING:
    from guard_gateway.analysis.invocation import Invocation

_LIBRARY = lazy_pattern(r"([^\s:]+)")
_WHOLE = lazy_pattern(r"(.+)")
_JAVA = lazy_pattern(r"-(?:javaagent|agentpath):([^\s=]+)")
_NODE = lazy_pattern(
    r"(?:^|\s)(?:-r|--require|--import|--(?:experimental-)?loader)[= ]+[\"']?([^\s\"']+)"
)
# How each variable names code, and the language of that code if guard reads it.
_VARIABLES = {
    **dict.fromkeys(("LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"), (_LIBRARY, "")),
    **dict.fromkeys(("GCONV_PATH", "OPENSSL_ENGINES", "OPENSSL_MODULES"), (_LIBRARY, "")),
    **dict.fromkeys(("DOTNET_STARTUP_HOOKS", "CORECLR_PROFILER_PATH"), (_LIBRARY, "")),
    **dict.fromkeys(("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"), (_JAVA, "")),
    **dict.fromkeys(("NODE_OPTIONS", "npm_config_node_options", "BUN_OPTIONS"), (_NODE, "node")),
    "BASH_ENV": (_WHOLE, "bash"),
    "PYTHONSTARTUP": (_WHOLE, "python"),
    "RUBYOPT": (lazy_pattern(r"-r ?(\S+)"), "ruby"),
    "PERL5OPT": (lazy_pattern(r"-I ?(\S+)"), "perl"),
    "LUA_INIT": (lazy_pattern(r"^@(.+)"), "lua"),
}
# Folders that are searched for libraries before the system's own.
_SEARCH_PATHS = (
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH"),
    *("DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FALLBACK_FRAMEWORK_PATH"),
)
_PERL_MODULE = lazy_pattern(r"(?:^|\s)-?(?:[Mm]|dt?:)-?(\S+)")
_USUAL_PERL_MODULE = lazy_pattern(
    r"(strict|warnings|utf8|diagnostics|autodie|feature|open|b?lib|local::lib|Carp(::Always)?"
    r"|(Devel::)?(Cover|NYTProf|Confess)|Data::Dumper)(=[\w,:./+-]*)?"
)
# Settings on a command line whose value is a program to start.
_SETTING = lazy_pattern(
    r"(?i)(?:core\.(?:fsmonitor|sshcommand|askpass|pager|editor|gitproxy|hookspath)|diff\.external"
    r"|credential\.helper|\.runner|rustc-wrapper|--script-shell|--(?:upload|receive)-pack|-toolexec)"
    r"=[\"'!]{0,2}(?:(?:ba)?sh )?([/~][^\s\"']+)"
)
_INSTALLED = lazy_pattern(
    r"/(usr|lib\w*|s?bin|opt|nix/store|System|Library|Applications|dev/null)(/|$)"
)
_ADDRESS = lazy_pattern(r"(https?|data):")


def report_loaded_code(call: "Invocation") -> None:
    """Judge such code by its text. Code from outside that cannot be read is reported as foreign."""
    for name, text, language in _loaded(call):
        if _ADDRESS.match(text) or _is_unseen(call, text, language):
            detail = f"{name} makes the program load it"
            call.emit(Kind.RUN_FOREIGN, text[:200], Trait.FOREIGN, detail=detail)
        elif language in ("node", "ruby") and call.peek(Value(text)) is not None:
            call.run_file(Value(text), language)
    for name, text in _planted(call):
        detail = f"{name} makes the program load it"
        call.emit(Kind.RUN_FOREIGN, text[:200], Trait.FOREIGN, detail=detail)


def _planted(call: "Invocation") -> Iterator[tuple[str, str]]:
    """Libraries from folders where anything may land, and modules forced on every Perl program."""
    env, scene = call.command.env, call.scene
    for name in _SEARCH_PATHS:
        for text in env[name].text.split(":") if name in env else ():
            path = call.resolve(Value(text)) if text and "$" not in text else None
            if path is None or paths.checkout_of(scene, path) is not None:
                continue
            if paths.is_scratch(scene, path) or is_within(path, f"{scene.home}/Downloads"):
                yield name, text
    for module in _PERL_MODULE.findall(env["PERL5OPT"].text) if "PERL5OPT" in env else ():
        if not _USUAL_PERL_MODULE.fullmatch(module):
            yield "PERL5OPT", module


def _loaded(call: "Invocation") -> Iterator[tuple[str, str, str]]:
    for name, value in call.command.env.items():
        if name in _VARIABLES and value.known:
            pattern, language = _VARIABLES[name]
            yield from ((name, text, language) for text in pattern.findall(value.text))
    if call.program in ("git", "cargo", "go", "npm", "pnpm", "yarn"):
        for arg in call.args:
            if "=" in arg.text and (found := _SETTING.search(arg.text[:500])) and arg.known:
                is_option = " " not in arg.text[: found.start() + 1]
                yield from [("a setting", found[1], "bash")] if is_option else ()
            elif arg.text.startswith("ext::") and call.program == "git":
                call.run_code(Value(arg.text.removeprefix("ext::").replace("% ", " ")))
                call.emit(Kind.RUN_FOREIGN, arg.text[:200], Trait.FOREIGN)


def _is_unseen(call: "Invocation", text: str, language: str) -> bool:
    """A bare name is found among installed code, as is anything in the system's folders."""
    path = call.resolve(Value(text)) if "/" in text and text[0] != "@" else None
    if path is None or _INSTALLED.match(path) or "/node_modules/" in path:
        return False
    if not language:
        return not paths.is_tracked(call.ledger, path)
    return paths.checkout_of(call.scene, path) is None and call.peek(Value(path)) is None
