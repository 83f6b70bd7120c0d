"""Shells, and the wrappers that run a command in another setting."""

import re
import shlex
from collections.abc import Iterator, Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import report_unread_code, starts_harmfully
from guard_gateway.programs.handlers.printing import environment, which
from guard_gateway.programs.handlers.streams import SHELL_ANSWERS, inputs, joined, mixture
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.words import word_set

_TMUX_STARTS = word_set(
    """new new-session neww new-window splitw split-window respawn-pane respawnp respawn-window run
    run-shell if if-shell pipe-pane pipep popup display-popup"""
)
_SETS_STATE = lazy_pattern(r"(?m)(?:^|[;&] ?)(?:cd|pushd|(?:export )?\w{1,80}=)")
_TMUX_READS = ("ls", "list-", "lsw", "lsp", "has", "capture", "display", "show", "select", "wait")


def shell(call: Call) -> Value | None:
    parsed = call.parse(list(_spelt_out(call.args)), stop_at=0)
    operands = parsed.operands
    if (
        parsed.has("-n")
        and not parsed.has("-i")
        and not any(arg.text[:1] == "+" for arg in call.args)
    ):
        for path in operands[:1]:
            call.read(path, Trait.USED)
        return mixture()
    if parsed.has("-c") and operands:
        return _inline(call, operands[0], operands[1:])
    if operands and not parsed.has("-s"):
        return call.run_file(operands[0], "bash", operands[1:])
    return _interactive(call, operands)


def _spelt_out(args: Sequence[Value]) -> Iterator[Value]:
    """A shell's words, with `+x` as `-x`, and with `-o` moved to the end of its cluster."""
    for at, arg in enumerate(args):
        if re.fullmatch(r"[-+][A-Za-z]{1,30}", arg.text):
            yield Value("-" + "".join(sorted(arg.text[1:], key=lambda letter: letter in "oO")))
        elif arg.text.startswith("--") or (at and re.fullmatch(r"[-+]\w*", args[at - 1].text)):
            yield arg
        else:
            yield from args[at:]
            return


def _inline(call: Call, code: Value, args: Sequence[Value]) -> Value:
    """Run `-c` text. Its first argument is `$0`, which is handed over as a variable."""
    text = code.text.replace("${0}", "$0").replace("$0", "${shell_name}")
    if not args or text == code.text:
        return call.run_code(code, "bash", args[1:])
    words = [Value("bash"), Value("-c"), with_text(code, text), *args]
    return call.run(words, env={"shell_name": args[0]})


def _interactive(call: Call, args: Sequence[Value] = ()) -> Value | None:
    """A shell that takes its commands from its input."""
    printed = call.run_file(Value("-"), "bash", args)
    if call.stdin and (call.stdin.text or call.stdin.known):
        return printed
    return Value("", known=False, sources=frozenset({SHELL_ANSWERS}))


def evaluate(call: Call) -> Value:
    """`eval`, which the reader passes on only if it cannot follow the text itself."""
    return call.run_code(joined(call.args))


def _written_text(call: Call, path: Value) -> str:
    return call.memory.recall("written", call.resolve(path) or "") or ""


def source(call: Call) -> Value | None:
    if call.args and _SETS_STATE.search(_written_text(call, call.args[0])):
        call.emit(Kind.UNKNOWN, call.args[0].text, detail="it changes what later commands mean")
    args = call.args[1:] if call.args and call.args[0].text == "--" else call.args
    return call.run_file(args[0], "bash", args[1:]) if args else None


def _settings(words: Sequence[Value]) -> tuple[dict[str, Value], Sequence[Value]]:
    """The leading `NAME=value` words, and the rest."""
    settings: dict[str, Value] = {}
    for at, word in enumerate(words):
        name, equals, text = word.text.partition("=")
        if not equals or not name or "$" in name or "`" in name:
            return settings, words[at:]
        settings[name] = with_text(word, text)
    return settings, ()


def env(call: Call) -> Value | None:
    parsed = call.parse([Value("-i") if arg.text == "-" else arg for arg in call.args], stop_at=0)
    for folder in parsed.values("-C", "--chdir"):
        call = call.within(folder)
    if text := parsed.value("-S", "--split-string"):
        rest = " ".join(shlex.quote(word.text) for word in parsed.operands)
        return call.run_code(joined([Value("env"), text, Value(rest)]))
    settings, words = _settings(parsed.operands)
    if len(words) > 1 and not words[0].known and any(s.origin == "file" for s in words[0].sources):
        # As in `env $(cat .env) COMMAND`: the file gives settings, or else the command itself.
        call.emit(Kind.UNKNOWN, words[0].text)
        words = words[1:]
    if words:
        return call.run(words, env=settings)
    return mixture() if parsed.has("-i") else call.run([Value("printenv")])


def command(call: Call) -> Value | None:
    """`command` and `builtin`."""
    parsed = call.parse(stop_at=0)
    if not parsed.has("-v", "-V"):
        return call.run(parsed.operands)
    call.parse()
    return which(call)


def sudo(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    call = call.having(Trait.PRIVILEGED)
    for folder in parsed.values("-D", "--chdir"):
        call = call.within(folder)
    settings, words = _settings(parsed.operands)
    if call.program == "sudoedit" or parsed.has("-e", "--edit"):
        for path in words:
            call.write(path)
        return None
    call.emit(Kind.UNKNOWN, call.program, detail="runs as another user")
    if parsed.has("-l", "--list", "-v", "--validate", "-K", "-V"):
        return None
    if not words:
        return _other_users_shell(call) if parsed.has("-s", "-i", "--shell", "--login") else None
    if len(words) == 1 and words[0].text in ("bash", "sh", "zsh") and not call.stdin:
        return _other_users_shell(call)
    if len(words) == 1 and parsed.has("-s", "-i", "--shell", "--login"):
        return call.run_code(words[0])
    return call.run(words, env=settings)


def _other_users_shell(call: Call) -> Value | None:
    call.emit(Kind.SYSTEM, call.program, Trait.ACCOUNT, detail="a shell as another user")
    return _interactive(call)


def su(call: Call) -> Value | None:
    """`su`, `runuser` and `sg`."""
    parsed = call.parse()
    call = call.having(Trait.PRIVILEGED)
    call.emit(Kind.UNKNOWN, call.program, detail="runs as another user")
    if code := parsed.value("-c", "--command", "--session-command"):
        return call.run_code(code)
    if parsed.has("-u", "--user"):
        return call.run(call.parse(stop_at=0).operands)
    if call.program == "sg" and parsed.operands[1:]:
        return call.run_code(joined(parsed.operands[1:]))
    return _other_users_shell(call)


def loose_wrapper(call: Call) -> Value | None:
    """A wrapper whose options are not known, so that its command may start at any plain word."""
    call.emit(Kind.UNKNOWN, call.program)
    args = call.args
    dashes = [at + 1 for at, arg in enumerate(args) if arg.text == "--"][:1]
    plain = (
        at
        for at, arg in enumerate(args)
        if re.fullmatch(r"(.*bin/|\./)?[a-z][\w.-]*", arg.text[:200])
    )
    found = [at for at in plain if args[at].text != call.program]
    # Past the first few, a plain word is more likely an argument than a program.
    later = (at for at in found[4:] if starts_harmfully(joined(args[at : at + 8]).text))
    starts = dashes or [*found[:4], *later]
    return mixture(*(call.run(args[at:]) for at in starts))


def daemon(call: Call) -> Value:
    """`start-stop-daemon`, which is given the program and its arguments apart."""
    parsed = call.parse()
    call.emit(Kind.UNKNOWN, call.program)
    program = parsed.values("-x", "--exec", "-a", "--startas")[-1:]
    args = [] if parsed.dashes is None else parsed.operands[parsed.dashes :]
    return call.run([*program, *args] if program else [])


def run_parts(call: Call) -> None:
    call.emit(Kind.UNKNOWN, call.program)
    for folder in call.parse().operands[:1]:
        call.run_file(Value(f"{folder.text}/*", folder.known, glob=True))


def script(call: Call) -> Value | None:
    parsed = call.parse(stop_at=1)
    code = parsed.value("-c", "--command")
    printed = call.run_code(code) if code else call.run(parsed.operands[1:])
    if not code and not parsed.operands[1:]:
        _interactive(call)
    for log in (*parsed.operands[:1], *parsed.values("-O", "--log-out", "-I", "--log-in", "-B")):
        call.write(log, mixture(printed), Trait.REPLACE)
    return printed


def tmux(call: Call) -> Value | None:
    groups: list[list[Value]] = [[]]
    for arg in call.args:
        if arg.text == ";":
            groups.append([])
        else:
            groups[-1].append(arg)
    for group in groups:
        verb, *rest = call.parse(group, stop_at=0).operands or [Value("new")]
        words = call.parse([word for word in rest if word.text != "-l"], stop_at=0).operands
        if verb.text == "kill-server":
            call.emit(Kind.SYSTEM, "every tmux session", Trait.PROCESS, Trait.DESTRUCTIVE)
        elif verb.text.startswith(("show-env", "showenv")):
            return environment(call)
        elif verb.text in _TMUX_STARTS or not verb.text.startswith(_TMUX_READS):
            call.emit(Kind.UNKNOWN, f"tmux {verb.text}")
        elif any("#(" in word.text for word in rest):
            call.emit(Kind.UNKNOWN, f"tmux {verb.text}", detail="its format runs a command")
        if verb.text in _TMUX_STARTS and words:
            call.run(words) if words[1:] else call.run_code(words[0])
        elif verb.text in ("send", "send-keys"):
            keys = [Value("\n") if each.text in ("Enter", "C-m") else each for each in words]
            call.run_code(joined(keys))
    return None


def screen(call: Call) -> Value | None:
    parsed = call.parse(stop_at=0)
    if parsed.has("-ls", "-list"):
        return None
    call.emit(Kind.UNKNOWN, "screen")
    words = parsed.operands
    if not parsed.has("-X"):
        call.run(words, stdin=UNKNOWN)
    elif words and words[0].text in ("stuff", "exec"):
        typed = joined(words[1:])
        call.run_code(with_text(typed, typed.text.replace("\\n", "\n").replace("^M", "\n")))
    return None


def pager(call: Call) -> Value | None:
    """`less`, which is `cat` unless it is given orders."""
    if any(arg.text.startswith(("+", "-o", "-O", "--log")) for arg in call.args):
        return editor(call)
    return inputs(call, call.parse().operands)


def debugger(call: Call) -> Value | None:
    """gdb, lldb and expect, whose own commands can start others."""
    call.emit(Kind.UNKNOWN, call.program)
    if call.program == "expect" and call.stdin and not call.args:
        call.run_file(Value("-"), "tcl")
    for arg in call.args:
        for order in re.split(r"[;\n]", arg.text):
            if started := re.match(
                r"(?:(?:platform )?shell |spawn |exec |system |!)(.*)", order.strip()
            ):
                call.run_code(with_text(arg, started[1]))
        if arg.text == "--args":
            call.run(call.args[call.args.index(arg) + 1 :])
            break
    return None


def editor(call: Call) -> Value | None:
    """vi, ed and emacs, which show and change files, and run shell commands on request."""
    parsed = call.parse()
    call.emit(Kind.UNKNOWN, call.program)
    orders = [each.text for each in parsed.values("-c", "--cmd")]
    orders += [each.text[1:] for each in parsed.operands if each.text.startswith("+")]
    orders += call.stdin.text.split("\n") if call.stdin else []
    for lisp in parsed.values("--eval"):
        report_unread_code(call, lisp)
    for order in orders:
        if order.startswith(("call ", "lua ", "echo ", "py")):
            report_unread_code(call, Value(order))
        before, bang, code = order.partition("!")
        if bang and code.strip() and before.strip(": %") in ("", "r", "w", "silent"):
            call.run_code(Value(code))
    for path in parsed.operands:
        if not path.text.startswith("+") and path.text != "-" and not call.is_folder(path):
            call.read(path)
            if call.program not in ("view", "less", "more") and not parsed.has("-R"):
                call.write(path)
    return None
