"""Runs one simple command: its assignments and redirects, then a function, builtin or program."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from guard_gateway.shell import descriptors
from guard_gateway.shell.assignments import as_assignment, assign, evaluate
from guard_gateway.shell.builtins import BUILTINS, DECLARATIONS
from guard_gateway.shell.commands import SimpleCommand, Value
from guard_gateway.shell.descriptors import File, Pipe, Table, Target
from guard_gateway.shell.expansion import Expander
from guard_gateway.shell.nesting import Nesting
from guard_gateway.shell.state import Branches, State, distinct, merge_all
from guard_gateway.shell.syntax import Array, Redirection, Simple, Word, plain_text
from guard_gateway.shell.values import EMPTY, concatenate, join_words, unknown
from guard_gateway.shell.variables import Content

if TYPE_CHECKING:
    from guard_gateway.shell.interpreter import Interpreter

_CAT = Value("cat")
_MAX_REDIRECTS = 16
_ZSH_MODIFIERS = ("noglob", "nocorrect", "-")


class ExpandedCommand:
    """A simple command with its words expanded, for one choice of what its variables hold.

    Attributes:
        env: The assignments in front of it.
        arrays: The arrays among the words of `declare` and its kin.
        output: All that the listener said it prints.
    """

    def __init__(self, shell: "Interpreter", node: Simple, expander: Expander, nesting: Nesting):
        self.nesting = nesting
        self.expander = expander
        self.is_folder = shell.is_folder
        self.sourced = shell.sourced
        self.env: dict[str, Value] = {}
        self.arrays: dict[str, Content] = {}
        self.output: list[Value] = []
        self._shell = shell
        self._opened: list[File] = []
        self._reported = False
        self._replaced: list[tuple[int, Target]] = []
        assignments = []
        for word in node.words:
            if not (assignment := as_assignment(word)):
                break
            assignments.append(assignment)
        self.words = self._expand(node.words[len(assignments) :])
        self._table = self._redirected(node.redirections)
        if node.redirections and expander.may_be_zsh:
            self._table = self._multiplied(node)
        self.state = expander.state
        for assignment in assignments:
            self.spend_on_copy()
            content = evaluate(assignment, expander)
            expander.state = assign(expander.state, assignment.name, content)
            self.env[assignment.name] = content[0] if content else EMPTY
            if assignment.name == "PS4" and self.env["PS4"].known:
                expander.again(self.env["PS4"].text)  # as `set -x` does before each command
        if self.words:
            expander.state = self.state
        else:
            self._assigned()

    def _assigned(self) -> None:
        self.state = self.expander.state
        if any(self.state.possible("export all")):
            self.state = self.state._replace(exported=self.state.exported | self.env.keys())

    def _expand(self, words: Sequence[Word]) -> list[Value]:
        if not words or plain_text(words[0]) not in DECLARATIONS:
            return self.expander.fields(words)
        values = []
        for word in words:
            assignment = as_assignment(word)
            if assignment is None:
                values += self.expander.fields([word])
            elif assignment.value and isinstance(assignment.value[0], Array):
                self.arrays[assignment.name] = evaluate(assignment, self.expander)
                values.append(Value(assignment.name + "="))
            else:
                values.append(self.expander.text(word))
        return values

    def _redirected(self, redirections: Sequence[Redirection]) -> Table:
        expander = self.expander
        if not redirections:
            return expander.state.table
        table = dict(expander.state.table)
        for each in redirections:
            expander.budget.spend(1 + len(table) // 8)
            number = int(each.descriptor) if each.descriptor.isdigit() else None
            if each.descriptor.startswith("{"):
                number = max(descriptors.FIRST_NAMED, max(table) + 1)
                expander.state = expander.state.assign(each.descriptor[1:-1], (Value(str(number)),))
            operator = each.operator
            if operator.startswith("<<"):
                targets = [expander.text(each.target, home=operator == "<<<")]
            else:
                targets = expander.fields([each.target])
            for target in targets:
                standard = number if number is not None else int(operator[0] != "<")
                if standard < 2:
                    self._replaced.append((standard, table.get(standard)))
                if target.text in expander.pipes and operator == "<":
                    descriptors.redirect(table, number, "<<", expander.pipes[target.text])
                elif target.text in expander.consumers:
                    for each_number in (1, 2) if operator[0] == "&" else (number or 1,):
                        table[each_number] = Pipe(self.nesting.guards)
                elif file := descriptors.redirect(table, number, operator, target):
                    self._opened.append(file)
        return table

    def _multiplied(self, node: Simple) -> Table:
        """zsh uses every redirect of a descriptor, and the pipe too. Each pass takes one."""
        opened = set(self._opened)
        others = [
            (number, target)
            for number, target in self._replaced
            if (isinstance(target, File) and target in opened)
            or (isinstance(target, Pipe) and target.stage is node)
        ]
        if len(others) > _MAX_REDIRECTS:
            why = f"a command sends one stream to more than {_MAX_REDIRECTS} places"
            self._shell.listener.unreadable(join_words(self.words).text, why, past_limit=True)
            return self._table
        pick = self.expander.choose("redirect", len(others) + 1) if others else 0
        return {**self._table, **dict(others[pick - 1 : pick] if pick else ())}

    def run(self) -> Branches:
        state = self.state
        if not self.words:
            outcome = Branches(state, state if self.expander.captured or self._opened else None)
        else:
            name = self.words[0].text
            self._expand_alias(name)
            definitions = state.functions.get(name)
            if definitions is None:
                outcome = self._builtin_or_program()
            else:
                outcomes = [
                    self._restored(self._shell.call(each, self.words, self._inner(), self.nesting))
                    if each
                    else self._builtin_or_program()
                    for each in definitions
                ]
                outcome = Branches(*map(merge_all, zip(*outcomes, strict=True)))
        if self._opened:
            self.open_files()
            # A redirect that fails keeps the command from running.
            if outcome.failed is None and any(f.path.text != "/dev/null" for f in self._opened):
                return Branches(
                    outcome.passed, state if self.words[:1] != [Value("exec")] else None
                )
        return outcome

    def _builtin_or_program(self) -> Branches:
        while len(self.words) > 1 and self.words[0].text in _ZSH_MODIFIERS:
            self.expander.budget.spend(len(self.words) >> 4)
            self.words = self.words[1:]
        start = 0
        while start < len(self.words) - 1 and self.words[start].text in ("builtin", "command"):
            start += 1
        builtin = BUILTINS.get(self.words[start].text)
        if builtin is None:
            self.report()
            return Branches(self.state, self.state)
        self.words = self.words[start:]
        self.spend_on_copy()
        return builtin(self)

    def _expand_alias(self, name: str) -> None:
        """Whether aliases are on is not known, so the command is read both with and without."""
        if "alias " + name not in self.state.variables or name in self.nesting.aliases:
            return
        nesting = self.nesting
        self.nesting = nesting._replace(aliases=nesting.aliases | {name})
        quoted = [
            Value(shlex.quote(word.text)) if word.known and not word.glob else word
            for word in self.words[1:]
        ]
        for content in self.state.possible("alias " + name):
            if content:
                self.evaluate(join_words([*content, *quoted]))
        self.nesting = nesting

    def spend_on_copy(self, more: int = 0) -> None:
        self.expander.budget.spend(more + (len(self.expander.state.variables) >> 4))

    def report(self) -> None:
        """Hand the command to the listener, and send what it prints where its output leads."""
        self._reported = True
        outputs = self._send(self.words, self._table, self._opened)
        self.output += outputs
        if isinstance(pipe := self._table.get(1), Pipe):
            certain = len(outputs) == 1 and pipe.guards == self.nesting.guards
            for output in outputs:
                pipe.write(output, certain)

    def report_exports(self) -> None:
        """Report a command with no words, if the last one did not see all that is exported."""
        seen = self._shell.exports.last
        if self._shell.exports.of(self.state) != seen:
            self._send((), {}, ())

    def output_of(self, words: Sequence[Value], stdin: Target = None) -> Value:
        """What another command would print, for this one's own use."""
        outputs = self._send(words, {0: stdin, 1: Pipe(0)}, ())
        return outputs[0] if len(outputs) == 1 else unknown("", outputs)

    def input(self, descriptor: Value | None) -> Value:
        """What there is to read. A file is read by asking the listener about `cat`."""
        number = self.expander.calculate(descriptor) if descriptor else 0
        source = self._table.get(number or 0)
        if isinstance(source, File):
            self._opened = [file for file in self._opened if file.modes != ("read",)]
            return self.output_of([_CAT], source)
        return source if isinstance(source, Value) else unknown()

    def open_files(self) -> Table:
        """Report the files that are opened, once, and return the table for commands under them."""
        if self._opened and not self._reported:
            self._reported = True
            own = {n: target for n, target in self._table.items() if target in self._opened}
            self._send((), own, self._opened)
        return descriptors.kept_open(self._table) if self._opened else self._table

    def is_plain(self, code: Value) -> bool:
        """Whether text can be run as if it stood in the script. If not, the listener weighs it."""
        return code.known and not any(s.origin in ("download", "decoded") for s in code.sources)

    def evaluate(self, code: Value) -> Branches:
        if self.is_plain(code):
            return self._restored(self._shell.run_text(code.text, self._inner(), self.nesting))
        words, self.words = self.words, [Value("eval"), code]
        self.report()
        self.words = words
        return Branches(self.state, self.state)

    def _inner(self) -> State:
        """The state for commands that run under this one's redirects and assignments."""
        state = self.state._replace(table=self.open_files())
        for name, value in self.env.items():
            self.spend_on_copy()
            state = state.assign(name, (value,))._replace(exported=state.exported | {name})
        return state

    def _restored(self, outcome: Branches) -> Branches:
        if self._table is self.state.table and not self.env:
            return outcome
        return Branches(*(state and self._restore(state) for state in outcome))

    def _restore(self, state: State) -> State:
        for name in self.env:
            state = state.assign(name, *self.state.possible(name))
        return state._replace(table=self.state.table, exported=self.state.exported)

    def _send(self, words: Sequence[Value], table: Table, opened: Sequence[File]) -> Content:
        state = self.state
        env = self._shell.exports.of(state) | self.env
        stdin, stdout = table.get(0), table.get(1)
        redirects = descriptors.open_files(table, opened)
        captured = isinstance(stdout, Pipe) and stdout.captured
        given = stdin if isinstance(stdin, Value) else None
        pipes = self.expander.pipes
        if len(table) > 2:
            held = {f"/dev/fd/{n}": v for n, v in table.items() if n > 2 and isinstance(v, Value)}
            pipes = pipes | held
        self.expander.budget.spend(len(state.folders) * (4 + len(env) // 4))
        conditions = self.nesting.missing, self.nesting.follows
        outputs = [
            self._shell.listener.command(
                SimpleCommand(
                    tuple(words), folder, env, given, redirects, captured, pipes, *conditions
                )
            )
            for folder in state.folders
        ]
        self.expander.budget.spend(len(outputs[0].text) >> 8)
        return distinct(outputs) if len(outputs) > 1 else (outputs[0],)

    def consumed(self) -> Value:
        """What a `>(…)` among the words or redirects may be given."""
        pipes = [each for each in self._table.values() if isinstance(each, Pipe)]
        own = [each.content() for each in pipes if each not in self.state.table.values()]
        if own:
            return concatenate(own)
        stdin = self._table.get(0)
        if self.words[:1] == [Value("tee")] and isinstance(stdin, Value):
            return stdin
        return unknown("", self.output)
