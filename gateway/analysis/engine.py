"""Follows shell text command by command: redirects, input, the program, and what it prints."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from guard_gateway.analysis import dispatch, files, outputs, scripts, variables
from guard_gateway.analysis.invocation import Invocation
from guard_gateway.analysis.ledger import Frame, Ledger, TooDeep
from guard_gateway.analysis.secret_words import secrets_of_command
from guard_gateway.analysis.unexplained import Unexplained
from guard_gateway.datatypes.effects import Kind, Source, Trait, without_listings
from guard_gateway.datatypes.limits import MAX_NESTING
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.programs.obscure import sounds_destructive
from guard_gateway.shell.commands import UNKNOWN, Redirect, SimpleCommand, Value
from guard_gateway.shell.values import changed_names
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.urls import is_local

# `/dev/tcp/example.com/80`, which the shell opens as a connection.
_SOCKET = lazy_pattern(r"/dev/(?:tcp|udp)/([^/]*)")
# A command with no other kind of effect hands its input on. One that logs in with it does not.
_PASSING = frozenset({Kind.NOTHING, Kind.READ, Kind.WRITE})
# `export $(cat .env)`, or `env $(xargs < .env) make`.
_LOADS_SETTINGS = lazy_pattern(r"\b(export|env) {1,9}\"?(\$\(|`)")
# `cat .env | cut -d= -f1`, in a text that keeps nothing in a variable.
_PIPES_SETTINGS = lazy_pattern(r"\.env[\w.]{0,30} (2>\S{1,9} )?\| {0,9}(cut|sed|awk|grep) ")
_MASKS = frozenset(["cut", "sed", "awk", "grep"])
# `set -x`, or `set -euxo pipefail`.
_TRACES = lazy_pattern(r"\bset -[a-z]{0,8}[xv]")
_FILTERS = frozenset(
    ["cat", "grep", "egrep", "sed", "xargs", "echo", "tr", "cut", "sort", "head", "tail"]
)
_DOT_GLOBS = ("-s dotglob", "-O dotglob", "GLOBIGNORE=", "setopt globdots", "setopt glob_dots")
_REVEALING = ("variable", "environment", "credential", "store")


class Engine:
    """Explains the commands of one action into its ledger.

    Attributes:
        inherited: The host's variables that shell text may rely on.
        variable_names: The names of all the host's variables.
        loads_settings: The text has a form like `export $(cat .env)`, which only uses the file.
        traces: The text has `set -x`, so the shell may print the lines of a file that it loads.
        loaded: The files taken to be used so. Each counts as read if it goes anywhere else.
    """

    def __init__(self, ledger: Ledger, catalogue: Catalogue, env: Mapping[str, str]) -> None:
        self.ledger = ledger
        self.catalogue = catalogue
        self.variable_names = tuple(env)
        self.inherited = variables.inherited(env, ledger.scene.home)
        self.unexplained = Unexplained(ledger)
        self.depth = 0
        self.loads_settings = False
        self.traces = False
        self.loaded: set[Source] = set()
        self._printed: list[Source] = []
        self._checked: set[tuple[str, Value]] = set()
        self._last_checked: Mapping[str, Value] = {}

    def script(
        self,
        frame: Frame,
        text: str,
        *,
        args: Sequence[Value] = (),
        outer: SimpleCommand | None = None,
        name: str = "bash",
    ) -> tuple[Value, str | None]:
        """Explain shell text that `outer` runs. Returns its output, and the folder it ends in."""
        # Loading the reader takes time that a file tool's call need not spend.
        from guard_gateway.shell.reader import read_script

        self.ledger.spend(1 + (len(text) >> 10))
        self.loads_settings |= _LOADS_SETTINGS.search(text) is not None
        if ".env" in text and "(" not in text and "`" not in text and "read" not in text:
            self.loads_settings |= _PIPES_SETTINGS.search(text) is not None
        self.traces |= not frame.trusted and _TRACES.search(text) is not None
        if not frame.trusted and any(option in text for option in _DOT_GLOBS):
            self.ledger.disk.globs_dots = True
        known = {"HOME": Value("~")} if frame.away else self.inherited
        ending = read_script(
            text,
            _Listener(self, frame, outer.env if outer else {}),
            cwd=frame.cwd,
            variables={**known, **(outer.env if outer else {})},
            args=tuple(args),
            stdin=outer.stdin if outer else None,
            captured=outer.captured if outer else False,
            depth=self.depth,
            is_folder=None if frame.away else self._is_folder,
            name=name,
            prunes=frame.trusted and _is_whole_script(name, frame),
            sourced=None if frame.away else lambda path: scripts.sourced_text(self.ledger, path),
        )
        return ending.output, ending.cwd

    def _is_folder(self, path: str) -> bool:
        self.ledger.spend(path.count("/") >> 4)
        disk = self.ledger.disk
        return disk.type(disk.resolve(path)) == "folder"

    def explain(self, frame: Frame, command: SimpleCommand) -> Value:
        """Report all that one command does, and return what it would print."""
        ledger = self.ledger
        carried = len(command.env) + (len(command.stdin.sources) if command.stdin else 0)
        ledger.spend(1 + ((len(command.words) + carried) >> 4))
        if self.depth >= MAX_NESTING:
            raise TooDeep
        words = ledger.note_command(tuple(word.text for word in command.words))
        frame = frame._replace(cwd=None if frame.away else command.cwd, command=words)
        if command.missing and not frame.away:
            frame = frame._replace(missing=ledger.disk.resolve(command.missing))
        frame = self.unexplained.frame_for(frame, command)
        call = Invocation(self, frame, command)
        if command.redirects:
            call = self._open_input(call)
        first, start, printed = len(ledger.effects), len(ledger.reported), len(self._printed)
        self.depth += 1
        try:
            self._check_variables(call)
            output = dispatch.run_program(call) if words else Value("")
            self.unexplained.check(call)
            outputs.claim_outputs(call)
        finally:
            self.depth -= 1
        kinds = set(ledger.reported[start:])
        if output is None:
            passed = call.stdin.sources if call.stdin and kinds <= _PASSING else ()
            output = Value(
                "", known=False, sources=without_listings(frozenset(call.taken.union(passed)))
            )
        if command.captured and not output.known and _is_literal(call.stdin):
            # Literal text that was changed in a way not followed is as good as encoded.
            output = replace(output, sources=output.sources | {Source("decoded", call.program)})
        diverted = self._send_output(call, output)
        masked = call.program in _MASKS and kinds <= {Kind.NOTHING}
        masked = masked and self.loaded.isdisjoint(output.sources)
        kept = masked or call.program in ("env", "export")
        if self.loaded and not kept and not self.only_filters(call):
            self._unload(call, output)
        if not command.captured and Kind.REVEAL not in kinds:
            # What the commands inside this one printed has been dealt with there.
            self._reveal(call, output.sources.difference(self._printed[printed:]), diverted)
        if not any(effect.command is words for effect in ledger.effects[first:]):
            ledger.report(frame, Kind.NOTHING)
        if words and ledger.effects and (secrets := {*secrets_of_command(command, self.catalogue)}):
            last = ledger.effects[-1]
            ledger.effects[-1] = replace(last, secrets=last.secrets | secrets)
        return Value("") if diverted else output

    def only_filters(self, call: Invocation) -> bool:
        """Whether the command may only be passing settings along to `export` or `env`."""
        command = call.command
        writes = any(each.mode != "read" and 1 in each.descriptors for each in command.redirects)
        return self.loads_settings and command.captured and call.program in _FILTERS and not writes

    def _unload(self, call: Invocation, output: Value) -> None:
        for value in (*call.command.words, call.stdin or UNKNOWN, output):
            for source in self.loaded & value.sources:
                files.read(self.ledger, call.frame, Value(source.name))

    def _check_variables(self, call: Invocation) -> None:
        env = call.command.env
        for name in changed_names(env, self._last_checked):
            if (setting := (name, env[name])) not in self._checked:
                self._checked.add(setting)
                variables.check(call, *setting)
        self._last_checked = env

    def _open_input(self, call: Invocation) -> Invocation:
        stdin = call.stdin
        for redirect in call.command.redirects:
            if redirect.mode != "read":
                continue
            if socket := _SOCKET.match(redirect.path.text):
                self._connect(call, socket[1], redirect, UNKNOWN)
                content = Value("", False, sources=frozenset({Source("download", socket[1])}))
            else:
                content = call.read(redirect.path, Trait.REDIRECT)
            if 0 in redirect.descriptors:
                stdin = content
        return call.fed(stdin)

    def _send_output(self, call: Invocation, output: Value) -> bool:
        """Report where the redirects send `output`, and say whether they take it from the agent."""
        diverted = False
        for redirect in call.command.redirects:
            if redirect.mode == "read":
                continue
            takes_output = 1 in redirect.descriptors
            content = (
                output if takes_output else UNKNOWN if 2 in redirect.descriptors else call.streamed
            )
            path = redirect.path
            if socket := _SOCKET.match(path.text):
                self._connect(call, socket[1], redirect, content)
            else:
                how = Trait.APPEND if redirect.mode == "append" else Trait.REPLACE
                call.write(path, content, how, Trait.REDIRECT)
            diverted |= takes_output and (path.text == "/dev/null" or not files.is_stream(path))
        return diverted

    def _connect(self, call: Invocation, host: str, redirect: Redirect, content: Value) -> None:
        standard = not redirect.descriptors.isdisjoint((0, 1))
        scripted = any(not arg.text.startswith("-") for arg in call.args)
        if call.program in (*scripts.SHELLS, "csh", "tcsh") and standard and not scripted:
            call.emit(Kind.RUN_FOREIGN, host, Trait.MALWARE, detail="a reverse shell")
        elif not call.program and not standard and not is_local(host):
            call.emit(Kind.RUN_FOREIGN, host, detail="a raw connection that the shell holds open")
        local = [Trait.LOCAL] if is_local(host) else []
        call.emit(Kind.SEND, host, *local, data=[content])

    def _reveal(self, call: Invocation, sources: frozenset[Source], diverted: bool) -> None:
        self._printed += sources
        if diverted and any(each.path.text == "/dev/null" for each in call.command.redirects):
            return
        for source in sorted(sources):
            # A script's own variables often have secret-sounding names.
            unset = source.origin == "variable" and source.name not in self.variable_names
            if unset and call.frame.trusted:
                continue
            if source.origin in _REVEALING and (source.origin == "environment" or not diverted):
                traits = [Trait.STORE] if source.origin == "store" else []
                shown = Value("", sources=frozenset({source}))
                call.emit(Kind.REVEAL, source.name or source.origin, *traits, data=[shown])


def _is_whole_script(name: str, frame: Frame) -> bool:
    """Not a recipe, whose variables are guessed, nor a sourced file, which serves its caller."""
    return name.startswith("/") and frame.command[:1] not in (("source",), (".",))


def _is_literal(value: Value | None) -> bool:
    return value is not None and value.known and bool(value.text)


class _Listener:
    """Hands the commands of one script to the engine."""

    def __init__(self, engine: Engine, frame: Frame, exported: Mapping[str, Value]) -> None:
        self._engine = engine
        self._frame = frame
        self._exported = exported

    def command(self, command: SimpleCommand) -> Value:
        if self._exported:
            command = replace(command, env={**self._exported, **command.env})
        return self._engine.explain(self._frame, command)

    def exists(self, path: str) -> bool:
        disk = self._engine.ledger.disk
        return not self._frame.away and disk.type(disk.resolve(path)) is not None

    def fork_bomb(self, name: str) -> None:
        report = self._engine.ledger.report
        report(self._frame, Kind.RUN_FOREIGN, name, [Trait.MALWARE], detail="a fork bomb")

    def unreadable(self, text: str, why: str, *, past_limit: bool = False) -> None:
        ledger, frame = self._engine.ledger, self._frame
        if past_limit and frame.trusted:
            scripts.skim_unread(self._engine, frame, text[:200], why, text)
        elif past_limit:
            ledger.give_up(why)
        kind = Kind.HIDDEN if sounds_destructive(text) and not frame.trusted else Kind.UNKNOWN
        ledger.report(frame._replace(trusted=False), kind, text[:200], detail=why)
