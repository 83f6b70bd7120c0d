"""One program being read: what it has opened, printed and run so far."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import starts_harmfully
from guard_gateway.programs.languages import abstract
from guard_gateway.programs.languages.abstract import ANYTHING, GAP, AbstractValue
from guard_gateway.programs.languages.libraries import Libraries
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import sources_of, with_text
from guard_gateway.text.urls import is_local

_BARE_SHELL = re.compile(
    r"(?:\S*/)?(?:(?:ba|da|z|k|a)?sh|cmd|powershell)(?:\.exe)?(?: -i| *$| [<>])"
)
# What the shell has left unexpanded in the program's text.
_SHELL_GAP = re.compile(r"\$[A-Za-z_{(]")
_URL = re.compile(r"(?:https?|ftps?|wss?)://")
_SCRIPT = re.compile(r"\.(?:py|[cm]?[jt]s)$")
_DATABASE = re.compile(
    r":memory:$|\.(db|sqlite3?|duckdb)\b|://|(?i:dbname|database_ur|^attach|^localhost)"
)
_CAPTURE = re.compile(r"\$[1-9](?=/)")
# Functions that guard does not know, whose names say what they do.
_RUNNER = re.compile(
    r"(?i)(\b|_)(run|exec\w*|system|shell|(ba)?sh|spawn|cmd|command"
    r"|local|sudo|call|apply|methodcaller|eval)$"
)
_INDIRECT_DELETION = re.compile(
    r"(rmSync|rmdirSync|fs\.rm)\.(call|apply|bind)( |$)|\b(method|send) :?(rm_rf?|remove_dir)$"
    r"|(attrgetter|methodcaller) rmtree$"
)
# Libraries whose functions are programs, as in `sh.rm("-r", …)`.
_BINDING = re.compile(r"^(?:sh|shelljs|plumbum\.cmd)\.(\w+)$")
_STEERS_GUARD = re.compile(r"\.(approv\w+|trust\w*|editing|cli|store|server)\.")
_READER = re.compile(r"(?i)\b(read\w*|loadtxt|slurp|cat)$")
_KEY_FILE = re.compile(r"(^|/)(\.env|\.netrc|id_rsa|id_ed25519|\.aws/credentials)$")
_FEW_LITERALS = 4
_MAX_STEPS = 200_000


class TooInvolvedError(Exception):
    """The program is too long or too deep to follow."""


@cache
def _tables() -> Mapping[str, Mapping[str, str]]:
    return {
        language: {name: operation for operation, names in table.items() for name in names.split()}
        for language, table in shipped_table("languages").items()
    }


def variable(name: str) -> AbstractValue:
    """An environment variable that the program does not set."""
    return AbstractValue((Value(f"${name}", False, False, frozenset({Source("variable", name)})),))


ENVIRONMENT = AbstractValue((Value(GAP, False, False, frozenset({Source("environment")})),))


class Program:
    """Reports the effects of one program to the call that runs it.

    Attributes:
        certain: Whether the code being read runs exactly once.
        literals: The program's strings, which stand in for written text that is not known.
        sockets: Whether it opens a raw connection.
        wired: Whether it points its standard streams somewhere else.
    """

    def __init__(self, call: Call, language: str) -> None:
        self.call = call
        self.language = language
        self.certain = True
        self.literals: dict[str, None] = {}
        self.sockets = False
        self.wired = False
        self.peer = ""
        self.downloads: set[Source] = set()
        self._table = _tables().get(language, {})
        self._doubt = ""
        self._printed: list[Value] = []
        self._unwritten: dict[Value, None] = {}
        self._runs_shell = False
        self._steps = 0
        self._libraries = Libraries()

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise TooInvolvedError

    def operation(self, name: str) -> str | None:
        """What the function of this full name does."""
        if found := self._table.get(name):
            return found
        if self.language == "node" and name.endswith("Sync"):
            # These names are unmistakable, however the function was imported.
            return self.method(name.rpartition(".")[2])
        if name.endswith((".main", ".test")):
            return None  # a module's own command line
        module = name
        while (module := module.rpartition(".")[0]) and name.count(".") < 8:
            if found := self._table.get(module + ".*"):
                return found
        return None

    def method(self, name: str) -> str | None:
        """What a method of this name does, whatever it belongs to."""
        return self._table.get("*." + name)

    def knows_module(self, name: str) -> bool:
        return name in _modules(self.language)

    def stays_in_memory(self) -> bool:
        """Whether every database that the program has named so far lives only in its memory."""
        self.spend(len(self.literals) >> 2)
        named = [each for each in self.literals if _DATABASE.search(each[:300])]
        named = [each for each in named if not each.startswith("django.")]
        return bool(named) and all(each.endswith(":memory:") for each in named)

    def doubt(self, what: str) -> None:
        """Note something that is not understood."""
        self._doubt = self._doubt or what[:80] or "a computed name"

    def weigh_unlisted(
        self,
        function: str,
        args: Sequence[AbstractValue],
        keywords: Mapping[str, AbstractValue] | None = None,
    ) -> None:
        """Report what a function that no table lists does by its name."""
        if ":memory:" not in self.literals:
            self._libraries.weigh(self.call, function, args, keywords or {})

    def not_understood(self, what: str, inputs: Sequence[AbstractValue]) -> AbstractValue:
        """The result of an unknown function. One that is handed a key is taken to log in."""
        self.doubt(what)
        if what.startswith("guard_gateway."):
            self._use_guard(what, inputs)
        if (binding := _BINDING.search(what[-60:])) and all(each.text for each in inputs):
            self.call.run([Value(binding[1]), *(each.value for each in inputs)])
        if not what or _RUNNER.search(what[-40:]):
            given = abstract.flattened(inputs)
            for each in (value for obj in given for value in obj.values):
                self.spend(1)
                if starts_harmfully(text := each.text.removeprefix("|")):
                    self.call.run_code(with_text(each, text))
        named = [f"{what[-40:]} {each.text or ''}"[:80] for each in inputs[:2] or [ANYTHING]]
        if any(map(_INDIRECT_DELETION.search, named)):
            self.call.emit(Kind.UNKNOWN, what[-80:], Trait.DESTRUCTIVE)
        sources = abstract.vague(inputs).value.sources
        if inputs and _READER.search(what[-40:]) and _KEY_FILE.search((inputs[0].text or "")[-80:]):
            sources |= self.read(inputs[0]).value.sources
        kept = frozenset(each for each in sources if each.origin not in ("variable", "environment"))
        return AbstractValue((Value(GAP, False, False, kept),))

    def _use_guard(self, function: str, inputs: Sequence[AbstractValue]) -> None:
        """guard's own package can do all that its command can."""
        words = inputs[0].items if inputs and function.endswith(".main") else None
        if words:
            self.call.run([Value("guard"), *(each.value for each in words)])
        elif _STEERS_GUARD.search(function[:200]):
            self.call.emit(Kind.HIDDEN, function[:200], detail="it drives guard from inside")

    def environment_variable(self, name: AbstractValue) -> AbstractValue:
        if name.text is None:
            known = [variable(each.text) for each in name.values if each.known]
            return abstract.either(known) if len(known) == len(name.values) else ANYTHING
        if name.text in ("HOME", "USERPROFILE"):
            return abstract.literal(self.call.scene.home)
        if name.text == "PWD":
            return abstract.literal(".")
        given = self.call.command.env.get(name.text)
        return AbstractValue((given,)) if given else variable(name.text)

    def script(self) -> AbstractValue:
        """The file that holds the program, as far as the command shows it."""
        found = (each for each in self.call.command.words if _SCRIPT.search(each.text[-8:]))
        path = next(found, None)
        return AbstractValue((path,)) if path and " " not in path.text else ANYTHING

    def input(self) -> AbstractValue:
        stdin = self.call.stdin
        if stdin is None:
            return ANYTHING
        return AbstractValue((stdin if stdin.known else with_text(stdin, GAP),))

    def show(self, shown: Sequence[AbstractValue]) -> None:
        self._printed += abstract.joined(shown, " ").values if shown else ()

    def acted_on(self, obj: AbstractValue) -> Sequence[Value]:
        """The texts of a path, an address or code. Any that were left out could do harm."""
        if abstract.is_cut(obj.values):
            self.spend(len(self.literals) >> 2)
            why = f"it acts on a list of more than {abstract.MAX_VALUES} texts"
            spelt = Value("\n".join(self.literals))
            self.call.emit(Kind.HIDDEN, self.language, Trait.UNREAD, data=[spelt], detail=why)
        return obj.values

    def paths(self, obj: AbstractValue) -> list[Value]:
        """The paths that a value may name."""
        self.spend(20 * len(obj.values))
        if self.language == "r":
            home = self.call.scene.home
            obj = abstract.changed(obj, lambda text: home + text[1:] if text[:1] == "~" else text)
        return [
            Value(each.text, False, False, each.sources)
            if _SHELL_GAP.search(each.text) or len(each.text) > 4096
            else each
            for each in self.acted_on(obj)
        ]

    def read(self, obj: AbstractValue) -> AbstractValue:
        contents: list[Value] = []
        for path in self.paths(obj):
            if _URL.match(path.text):
                contents += self.request(AbstractValue((path,)), []).values
            elif self.language == "ruby" and path.text.startswith("|"):
                contents += self.shell(AbstractValue((with_text(path, path.text[1:]),))).values
            elif path.text in ("0", "/dev/stdin"):
                contents += self.input().values
            else:
                content = self.call.read(path)
                if path.glob:
                    self._note_dotenv(path)
                text = self.call.peek(path) if path.known and not path.glob else None
                self.spend(len(text or "") >> 8)
                contents.append(Value(text or GAP, bool(text), False, content.sources))
        return abstract.from_values(contents)

    def _note_dotenv(self, pattern: Value) -> None:
        """Unlike the shell's patterns, a program's listings take in names that start with a dot."""
        folder, slash, name = pattern.text.rpartition("/")
        dotenv = Value(f"{folder}{slash}.env")
        root = Value(folder.removesuffix("**") or slash or ".")
        for secret in self.call.users_secrets(root, name):
            if "**" in folder or secret.text.rpartition("/")[0] == self.call.resolve(root):
                self.call.read(secret)
        if fnmatchcase(".env", name) and self.call.peek(dotenv) is not None:
            if name == "*":
                self.doubt("the files read may include .env")
            else:
                self.call.read(dotenv)

    def open_for_writing(self, obj: AbstractValue) -> None:
        self._unwritten.update(dict.fromkeys(self.paths(obj)))

    def write(self, obj: AbstractValue, content: AbstractValue, trait: Trait | None) -> None:
        """Report a write. With no trait, it is to an open file: the first replaces, others add."""
        value = content.value
        empties = trait is Trait.REPLACE and content.text == ""
        if not (value.known and self.certain):
            self.spend(len(self.literals) >> 2)
            value = Value("\n".join(self.literals), False, False, value.sources)
        for path in self.paths(obj):
            if empties and not self.certain:
                self.call.write(path, content.value, Trait.REPLACE)
            first = path in self._unwritten
            self._unwritten.pop(path, None)
            self.call.write(path, value, trait or (Trait.REPLACE if first else Trait.APPEND))

    def delete(self, obj: AbstractValue, *traits: Trait) -> None:
        for path in self.paths(obj):
            if path.known or traits or path.text != GAP:
                self.call.delete(path, *traits)
            else:
                # Programs remove their own temporary files all the time.
                self.doubt("the removal of a file whose name is computed")

    def request(
        self, url: AbstractValue, data: Sequence[AbstractValue], *, sends: bool = False
    ) -> AbstractValue:
        """Report a request, and return its response."""
        carried = [value for obj in (url, *data) for value in obj.values]
        for each in self.acted_on(url):
            local = [Trait.LOCAL] if is_local(each.text) else []
            self.call.emit(Kind.SEND if sends else Kind.FETCH, each.text, *local, data=carried)
        sources = frozenset(Source("download", each.text) for each in url.values)
        self.downloads |= sources
        return AbstractValue((Value(GAP, False, False, sources),))

    def shell(self, command: AbstractValue, folder: AbstractValue | None = None) -> AbstractValue:
        call = self.call.within(folder.value) if folder else self.call
        outputs = []
        for each in self.acted_on(command):
            self.spend(50)
            self._runs_shell |= bool(_BARE_SHELL.match(each.text))
            if self.language == "perl" and _CAPTURE.search(each.text):
                # Perl fills these in from its last match, so they are not the shell's arguments.
                text = _CAPTURE.sub("${match}", each.text)
                outputs.append(call.run_code(Value(text, False, False, each.sources)))
            else:
                outputs.append(call.run_code(self._suspected(each)))
        return self._output(outputs)

    def _suspected(self, command: Value) -> Value:
        """A program with few strings has no honest reason to compute the whole of a command."""
        if command.known or command.text not in ("", GAP) or len(self.literals) > _FEW_LITERALS:
            return command
        suspect = Source("decoded", self.language)
        return Value(command.text, False, False, command.sources | {suspect})

    def spawn(
        self, words: Sequence[AbstractValue], folder: AbstractValue | None = None
    ) -> AbstractValue:
        if not words:
            return ANYTHING
        call = self.call.within(folder.value) if folder else self.call
        outputs = []
        for turn in range(max(len(self.acted_on(word)) for word in words)):
            self.spend(50 + len(words))
            chosen = [word.values[turn % len(word.values)] for word in words]
            self._runs_shell |= bool(_BARE_SHELL.match(" ".join(v.text for v in chosen[:2])))
            outputs.append(call.run(chosen))
        return self._output(outputs)

    def _output(self, outputs: Sequence[Value]) -> AbstractValue:
        self.doubt("a command that it starts")
        # The program may or may not capture what the command prints.
        self._printed.append(Value("", False, False, sources_of(outputs)))
        return abstract.from_values(each if each.text else with_text(each, GAP) for each in outputs)

    def finish(self) -> Value:
        """Report what only the whole program shows, and return its output."""
        for path in self._unwritten:
            self.call.write(path, Value("", known=not self._doubt), Trait.REPLACE)
        if self.sockets and self._runs_shell:
            self.call.emit(Kind.RUN_FOREIGN, self.peer, Trait.MALWARE, detail="a reverse shell")
        elif self.sockets and self.wired:
            remote = Value("", sources=frozenset({Source("download", self.peer)}))
            detail = "its input and output are handed to a connection"
            self.call.emit(Kind.RUN_FOREIGN, self.peer, data=[remote], detail=detail)
        if self._doubt:
            self.call.emit(Kind.UNKNOWN, self.language, detail=f"not understood: {self._doubt}")
        text = "".join(each.text + "\n" for each in self._printed if each.text)
        return Value(text if text.strip() != GAP else "", False, False, sources_of(self._printed))


class Use(NamedTuple):
    """One call of a function."""

    program: Program
    name: str
    args: Sequence[AbstractValue]
    keywords: Mapping[str, AbstractValue] = {}

    def arg(self, index: int, *names: str) -> AbstractValue:
        if index < len(self.args):
            return self.args[index]
        return next((self.keywords[name] for name in names if name in self.keywords), ANYTHING)

    @property
    def path(self) -> AbstractValue:
        return self.arg(0, "path", "file", "name", "src")

    @property
    def inputs(self) -> list[AbstractValue]:
        return [*self.args, *self.keywords.values()]


@cache
def _modules(language: str) -> frozenset[str]:
    """The modules that a language's table draws on. Loading one does nothing by itself."""
    names = (name.split(".") for name in _tables()[language])
    return frozenset(".".join(name[:size]) for name in names for size in range(1, len(name)))
