"""One command being explained: the `Call` that handlers are given."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from guard_gateway.analysis import files, paths, scripts
from guard_gateway.analysis.ledger import Frame
from guard_gateway.analysis.users_secrets import users_secrets
from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Source, Trait
from guard_gateway.datatypes.facts import Fact, Memory
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.tables.entry import Entry
from guard_gateway.programs.tables.explaining import parse_for_handler
from guard_gateway.programs.tables.reading import Reading
from guard_gateway.shell.commands import SimpleCommand, Value
from guard_gateway.shell.values import sources_of
from guard_gateway.workspace.files import has_wildcard
from guard_gateway.workspace.folders import Scene

if TYPE_CHECKING:
    from guard_gateway.analysis.engine import Engine

_LISTS_NOTHING = Entry({})


class Invocation:
    """Implements `Call`, which documents the methods.

    Attributes:
        taken: The sources of all that the command has read.
    """

    def __init__(
        self,
        engine: "Engine",
        frame: Frame,
        command: SimpleCommand,
        same: "Invocation | None" = None,
    ) -> None:
        self.engine = engine
        self.ledger = engine.ledger
        self.frame = frame
        self.command = command
        self.program = command.words[0].text.rpartition("/")[2] if command.words else ""
        self.args: Sequence[Value] = command.words[1:]
        self.stdin = command.stdin
        self.scene: Scene = engine.ledger.scene
        self.memory: Memory = engine.ledger
        self.variable_names: Sequence[str] = engine.variable_names
        self.notes = engine.ledger.notes
        self.earlier: Iterable[tuple[str, ...]] = engine.ledger.commands
        self.effects: Sequence[Effect] = engine.ledger.effects
        self.taken: set[Source] = same.taken if same else set()
        self.readings: list[Reading] = same.readings if same else []

    def parse(
        self, words: Sequence[Value] | None = None, *, stop_at: int | None = None, like: str = ""
    ) -> Arguments:
        entry = self.engine.catalogue.entry(like) if like else self.readings[-1].entry
        given = self.args if words is None else words
        return parse_for_handler(entry or _LISTS_NOTHING, self, given, stop_at)

    def emit(
        self,
        kind: Kind,
        target: str = "",
        *traits: Trait,
        data: Iterable[Value] = (),
        detail: str = "",
    ) -> None:
        values = list(data)
        self.ledger.spend(sum(len(value.text) + 256 for value in values) >> 12)
        sources = sources_of(values)
        text = "\n".join(value.text for value in values) or None
        self.ledger.report(
            self.frame, kind, target, traits, sources=sources, detail=detail, text=text
        )

    def resolve(self, path: Value) -> str | None:
        if path.known and path.glob and has_wildcard(path.text):
            return None
        place = paths.locate(self.ledger, self.frame, path)[0]
        return place.path if place.exact else None

    def read(self, path: Value, *traits: Trait) -> Value:
        if path.text.rpartition("/")[2].startswith(".env") and self.engine.only_filters(self):
            settings = files.read(self.ledger, self.frame, path, (*traits, Trait.USED))
            self.emit(Kind.UNKNOWN, path.text, detail="its lines become variables")
            self.engine.loaded |= settings.sources
            return settings
        if path.known and path.text.startswith("@") and self.is_absent(path):
            # Compilers and binutils take their arguments from `@FILE`, and quote them.
            listed = Value(path.text[1:])
            if listed.text and not (self.is_absent(listed) or self.is_folder(listed)):
                return self.read(listed)
        content = self.command.pipes.get(path.text) or files.read(
            self.ledger, self.frame, path, traits
        )
        if path.text in ("/dev/stdin", "/dev/fd/0") and self.stdin:
            content = self.stdin
        self.ledger.spend(len(content.text) >> 10)
        if Trait.USED not in traits and Trait.COPIED not in traits:
            self.taken |= content.sources
        return content

    def users_secrets(self, folder: Value, name: str) -> list[Value]:
        path = self.resolve(folder)
        return [*map(Value, users_secrets(self.ledger, self.frame, path, name))] if path else []

    def peek(self, path: Value, *, runs: bool = False) -> str | None:
        return files.peek(self.ledger, self.frame, path, runs=runs)

    def write(self, path: Value, content: Value | None = None, *traits: Trait) -> None:
        if content and path.text != "/dev/null" and files.is_stream(path):
            self.taken |= content.sources
            dump = Source("environment")
            if dump in content.sources and path.text in ("/dev/stderr", "/dev/tty"):
                # These reach the agent wherever the command's output goes.
                self.emit(Kind.REVEAL, dump.origin, data=[Value("", sources=frozenset({dump}))])
        files.write(self.ledger, self.frame, path, content, traits)

    def delete(self, path: Value, *traits: Trait) -> None:
        files.delete(self.ledger, self.frame, path, traits)

    def copy(self, source: Value, target: Value, *traits: Trait, move: bool = False) -> None:
        if files.is_stream(source) or files.is_stream(target):
            self.write(target, self.read(source), Trait.REPLACE, *traits)
            if move:
                self.delete(source, Trait.RECURSIVE)
        else:
            files.copy(self.ledger, self.frame, source, target, traits, move)

    def link(self, target: Value, name: Value, *, symbolic: bool = True) -> None:
        files.link(self.ledger, self.frame, target, name, symbolic=symbolic)

    def is_folder(self, path: Value) -> bool:
        resolved = self.resolve(path)
        return resolved is not None and self.ledger.disk.type(resolved) == "folder"

    def is_absent(self, path: Value) -> bool:
        resolved = self.resolve(path)
        return resolved is not None and self.ledger.disk.type(resolved) is None

    def make_scratch(self, *, folder: bool) -> Value:
        return Value(files.make_scratch(self.ledger, folder=folder))

    def run(
        self,
        words: Sequence[Value],
        *,
        env: Mapping[str, Value] | None = None,
        stdin: Value | None = None,
    ) -> Value:
        if not words:
            return Value("")
        inner = SimpleCommand(
            tuple(words),
            self.frame.cwd,
            {**self.command.env, **(env or {})},
            stdin or self.stdin,
            captured=self.command.captured,
            pipes=self.command.pipes,
        )
        return self.engine.explain(self.beneath(), inner)

    def run_code(self, code: Value, language: str = "bash", args: Sequence[Value] = ()) -> Value:
        return scripts.run_code(self, code, language, args)

    def run_file(
        self, path: Value, language: str | None = None, args: Sequence[Value] = ()
    ) -> Value:
        return scripts.run_file(self, path, language, args)

    def skim_file(self, path: Value) -> None:
        scripts.skim_file(self, path)

    def run_task(self, manifest: Value, name: str, code: str, args: Sequence[Value] = ()) -> None:
        with self.engine.unexplained.handing_on(self.frame, args):
            scripts.run_task(self, manifest, name, code, args)

    def within(self, folder: Value) -> "Invocation":
        return self.framed(self.frame._replace(cwd=self.resolve(folder)))

    def having(self, *traits: Trait) -> "Invocation":
        cwd = self.frame.cwd if AWAY.isdisjoint(traits) else None
        return self.framed(self.frame._replace(cwd=cwd, traits=self.frame.traits.union(traits)))

    def owns_all(self, path: str) -> bool:
        return self.ledger.owns_all(path)

    def remember(self, fact: Fact) -> None:
        if not self.frame.away:
            self.ledger.remember(fact)

    def framed(self, frame: Frame) -> "Invocation":
        """This command in other circumstances."""
        return Invocation(self.engine, frame, replace(self.command, cwd=frame.cwd), self)

    @property
    def streamed(self) -> Value:
        """What the command may write to a descriptor other than its output."""
        return Value("", known=False, sources=frozenset(self.taken))

    def fed(self, stdin: Value | None) -> "Invocation":
        """This command with another input."""
        return Invocation(self.engine, self.frame, replace(self.command, stdin=stdin), self)

    def beneath(self) -> Frame:
        """The frame of the commands that this one runs."""
        frame = self.frame
        return frame._replace(via=(*frame.via, frame.command))

    def named(self, program: str) -> "Invocation":
        """This command, with its program under the name that the tables know."""
        words = (Value(os.path.basename(program)), *self.args)
        return Invocation(self.engine, self.frame, replace(self.command, words=words), self)
