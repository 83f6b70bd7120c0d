"""Turns the meanings that a command's words have in its table into effects."""

from collections.abc import Iterable, Sequence

from guard_gateway.datatypes.effects import FILE_KINDS, Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import report_embedded
from guard_gateway.programs.tables.goals import report_goals, report_project_run
from guard_gateway.programs.tables.meaning import FixedEffect, Meaning, Role
from guard_gateway.programs.tables.origins import (
    installs_foreign_code,
    is_foreign_package,
    is_foreign_registry,
    is_local,
)
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import concatenate, sources_of, unknown, with_text

_SETTINGS = (Trait.PRIVILEGED, Trait.ELSEWHERE, Trait.CONTAINER)
_RUNNING_ROLES = ("command", "tool", "task", "shell", "code", "script", "sql")
_NAMED_BY_OPERANDS = (Kind.INSTALL, Kind.FETCH, Kind.SEND)
_TARGET_WORDS = 4


class Explanation:
    """Gathers the meanings of one command and its options, then reports their effects."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._name = call.program
        self._outcomes: list[FixedEffect] = []
        self._values: list[tuple[Role, Value]] = []
        self._added: set[Trait] = set()
        self._removed: set[Trait] = set()
        self._data: list[Value] = [call.stdin] if call.stdin else []
        self._runs: list[tuple[Role, list[Value]]] = []

    def name(self, subcommand: Sequence[str]) -> None:
        """Add a subcommand's words to what the effects call the command."""
        self._name = " ".join([self._name, *subcommand])

    def add(
        self, meaning: Meaning, values: Sequence[tuple[Role, Value]], *, own: bool = False
    ) -> None:
        """Take in the meaning of an option, or the command's `own`, with the words in its roles."""
        self._outcomes.extend(meaning.outcomes)
        self._added.update(meaning.added)
        self._removed.update(meaning.removed)
        for role, value in values:
            if role.name not in _RUNNING_ROLES:
                self._values.append((role, value))
            elif own and self._runs and self._runs[-1][0] is role:
                self._runs[-1][1].append(value)
            else:
                self._runs.append((role, [value]))

    def report(self, operands: Sequence[Value], prints: str | None = None) -> Value | None:
        """Report every effect, and return what the command prints, of which `prints` may tell."""
        for folder in self._in_role("folder"):
            self._call = self._call.within(self._expanded(folder))
        self._note_origins()
        content = self._report_paths(copies=prints == "input")
        self._report_transfers()
        if goals := self._in_role("goal"):
            report_goals(self._call, goals)
        printed = [self._report(outcome, operands) for outcome in self._outcomes]
        for url in self._in_role("url"):
            self._call.emit(Kind.FETCH, url.text, *self._traits(()), data=[url])
        printed.extend(self._run(role, words) for role, words in self._runs)
        outputs = [each for each in (*printed, _output(prints, content)) if each is not None]
        if len(outputs) > 1:
            return unknown(made_from=outputs)
        return outputs[0] if outputs else None

    def _in_role(self, *names: str) -> list[Value]:
        return [value for role, value in self._values if role.name in names]

    def _traits(self, own: Iterable[Trait]) -> set[Trait]:
        return {*own, *self._added} - self._removed

    def _placed(self, own: Iterable[Trait]) -> Call:
        settings = self._traits(own).intersection(_SETTINGS)
        return self._call.having(*settings) if settings else self._call

    def _expanded(self, path: Value) -> Value:
        """The shell leaves the tilde in `--out=~/x`, but many programs expand it themselves."""
        if path.text.startswith("~/"):
            return with_text(path, self._call.scene.home + path.text[1:])
        return path

    def _note_origins(self) -> None:
        packages, registries = self._in_role("package"), self._in_role("registry")
        if any(map(is_foreign_package, packages)) or any(map(is_foreign_registry, registries)):
            self._added.add(Trait.FOREIGN)
        hosts = self._in_role("host")
        if hosts and all(map(is_local, hosts)):
            self._added.add(Trait.LOCAL)
        elif hosts:
            self._removed.add(Trait.LOCAL)

    def _report_paths(self, *, copies: bool) -> Value:
        """Report them, and return the text taken in: that of the files, or else the input."""
        fixed = [
            (Role(outcome.kind.value, outcome.traits), Value(outcome.path))
            for outcome in self._outcomes
            if outcome.kind in FILE_KINDS
        ]
        paths = [
            (role, self._expanded(value))
            for role, value in (*self._values, *fixed)
            if value.text != "-"
        ]
        taken = []
        for role, path in paths:
            if role.name == "read":
                taken.append(self._call.read(path, *self._traits(role.traits)))
            elif role.name == "mount":
                from guard_gateway.programs.handlers.containers import report_mount

                report_mount(self._call, path)
        self._data += taken
        if not taken or any(value.text == "-" for _, value in self._values):
            taken.append(self._call.stdin or UNKNOWN)
        content = concatenate(taken) if copies else unknown(made_from=self._data)
        for role, path in paths:
            if role.name == "write":
                self._call.write(path, content, *self._traits(role.traits))
            elif role.name == "delete":
                self._call.delete(path, *self._traits(role.traits))
        return concatenate(taken)

    def _report_transfers(self) -> None:
        ends = [
            (role.name, self._expanded(value), self._traits(role.traits))
            for role, value in self._values
            if role.name in ("from", "to")
        ]
        if ends:
            from guard_gateway.programs.tables.transfers import report_transfer

            report_transfer(self._call, ends)

    def _report(self, outcome: FixedEffect, operands: Sequence[Value]) -> Value | None:
        kind, traits = outcome.kind, self._traits(outcome.traits)
        if kind in FILE_KINDS:
            return None
        if kind is Kind.RUN_PROJECT:
            if Trait.FOREIGN not in traits:
                report_project_run(self._placed(()), self._name, operands)
                return None
            kind = Kind.UNKNOWN
        if kind is Kind.INSTALL and installs_foreign_code(self._call, self._in_role("package")):
            traits.add(Trait.FOREIGN)
        if kind is Kind.INSTALL:
            from guard_gateway.programs.tasks import run_install_scripts

            run_install_scripts(self._call, operands)
        named = self._in_role("name", "package", "host") or operands
        subject = " ".join(each.text for each in named[:_TARGET_WORDS])
        if kind not in _NAMED_BY_OPERANDS or not subject:
            subject = f"{self._name} {subject}".rstrip()
        if kind is Kind.REVEAL:
            return self._reveal(subject, traits)
        if not all(each.known for each in named):
            traits.add(Trait.UNRESOLVED)
        data = [*self._data, *operands] if kind is Kind.SEND else []
        if kind is Kind.UNKNOWN and not self._runs:
            report_embedded(self._call, self._call.args)
        self._call.emit(kind, outcome.path or subject, *traits, data=data)
        return None

    def _reveal(self, subject: str, traits: set[Trait]) -> Value:
        """One token that is handed to another program is judged by where it ends up."""
        if self._call.command.captured and Trait.STORE not in traits:
            self._call.emit(Kind.UNKNOWN, subject, detail="hands a credential on")
        else:
            self._call.emit(Kind.REVEAL, subject, *traits)
        source = Source("store" if Trait.STORE in traits else "credential", self._name)
        return Value("", known=False, sources=frozenset({source}))

    def _run(self, role: Role, words: list[Value]) -> Value | None:
        call = self._placed(role.traits)
        if role.name == "command":
            if mounts := self._in_role("mount"):
                from guard_gateway.programs.handlers.containers import report_reach

                report_reach(self._call, mounts, words)
            assignments = [(each, each.text.partition("=")) for each in self._in_role("variable")]
            env = {name: with_text(each, text) for each, (name, _, text) in assignments}
            return call.run(words, env=env or None, stdin=self._call.stdin)
        if role.name == "script":
            return call.run_file(words[0], role.word or None, words[1:])
        if role.name in ("tool", "task"):
            from guard_gateway.programs.handlers.runners import run_task, run_tool

            return (run_tool if role.name == "tool" else run_task)(call, words)
        if [word.text for word in words] == ["-"]:
            words = [self._call.stdin or UNKNOWN]
        text = Value(
            " ".join(word.text for word in words),
            all(word.known for word in words),
            sources=sources_of(words),
        )
        if role.name == "sql":
            from guard_gateway.programs.languages.sql import explain_sql

            if not text.known:
                call.emit(Kind.UNKNOWN, self._name, detail="its SQL is not known until it runs")
            explain_sql(call, text.text, self._name, Trait.LOCAL in self._traits(role.traits))
            return None
        return call.run_code(text, role.word or "bash")


def _output(prints: str | None, content: Value) -> Value | None:
    if prints == "lines":
        return Value(content.text, known=False, sources=content.sources)
    return {"nothing": Value(""), "summary": UNKNOWN, "input": content}.get(prints or "")
