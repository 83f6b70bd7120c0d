"""Walks a script as bash would, but down every branch, and runs nothing."""

from collections.abc import Callable, Sequence

from guard_gateway.shell import zsh
from guard_gateway.shell.commands import Listener, Value
from guard_gateway.shell.conditions import following, knowing, matches, result_of
from guard_gateway.shell.descriptors import Pipe
from guard_gateway.shell.expansion import Expander
from guard_gateway.shell.exports import Exports
from guard_gateway.shell.grammar import parse
from guard_gateway.shell.invocation import ExpandedCommand
from guard_gateway.shell.nesting import Activation, Nesting
from guard_gateway.shell.state import (
    Branches,
    State,
    WorkLimit,
    blurred,
    distinct,
    gather,
    join,
    merge,
    merge_all,
    widen,
)
from guard_gateway.shell.syntax import (
    Block,
    Case,
    Chain,
    For,
    Function,
    If,
    Negated,
    Node,
    PipedCommands,
    Redirected,
    Simple,
    Subshell,
    Test,
    Text,
    While,
    plain_text,
)
from guard_gateway.shell.values import unknown
from guard_gateway.shell.variables import Content

# Past this many turns, over all the loops around it, a loop's numbers are one unknown value.
_MAX_TURNS = 256
_MAX_RECURSION = 2
_MAX_FOLLOWED = 4
_EVALUATING_TESTS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"})
_ENDED = Branches(None, None)


class Interpreter:
    """Tells a listener of every command. Unless it `prunes`, even of one that cannot be reached."""

    def __init__(
        self,
        listener: Listener,
        is_folder: Callable[[str], bool],
        budget: WorkLimit,
        prunes: bool,
        sourced: Callable[[str], str | None] | None = None,
    ):
        self._exists: Callable[[str], bool] | None = None
        self.sourced = sourced
        self._prunes = prunes
        # Whether a function may be called in a way that is not followed.
        self._calls_unseen = not prunes
        self.listener = listener
        self.is_folder = is_folder
        self.exports = Exports()
        self._budget = budget
        self._uncalled: dict[int, tuple[Function, State]] = {}
        self._called: dict[int, Function] = {}

    def run_script(self, text: str, state: State, nesting: Nesting) -> State:
        """Run a whole script, then its traps and the functions that it never called."""
        if zsh.may_read(text, state.possible("0")[0][0].text, is_committed=self._prunes):
            self._exists = self.listener.exists
        script = parse(text, nesting.depth)
        if script.problems:
            self.listener.unreadable(text, script.problems[0], past_limit=script.past_limit)
        last = self._finish(self.run(script.body, state, nesting), state, nesting)
        if last.exported and not nesting.depth:
            # Some hosts keep their shell, so what is exported reaches the calls that follow.
            ExpandedCommand(
                self, Simple(()), self._expander(last, nesting), nesting
            ).report_exports()
        while self._uncalled and self._calls_unseen:
            function, defined = self._uncalled.pop(next(iter(self._uncalled)))
            # The outer functions are defined first, so theirs are the calls that are followed.
            self._budget.spend(len(last.variables) >> 2)
            scope = last._replace(
                variables=defined.variables.updated(last.variables),
                functions={**defined.functions, **last.functions},
                table={1: Pipe(0, captured=False)},
            )
            self.call(function, [Value(function.name), unknown("$@")], scope, nesting)
        return last

    def run_text(self, text: str, state: State, nesting: Nesting) -> Branches:
        """Run text in the current shell, as `eval` does."""
        nesting = nesting.deeper()
        self._budget.spend(len(text) >> 1)
        script = parse(text, nesting.depth)
        if script.problems:
            self.listener.unreadable(text, script.problems[0], past_limit=script.past_limit)
        return self.run(script.body, state, nesting)

    def run(self, node: Node, state: State, nesting: Nesting) -> Branches:
        self._budget.spend(1 + (len(state.variables) + len(state.functions)) // 64)
        if isinstance(node, Simple):
            return self._simple(node, state, nesting)
        if isinstance(node, Chain):
            return self._chain(node, state, nesting)
        if isinstance(node, PipedCommands):
            return self._pipeline(node, state, nesting)
        if isinstance(node, Block):
            return self._block(node, state, nesting)
        if isinstance(node, Negated):
            passed, failed = self.run(node.body, state, nesting._replace(tested=True))
            return Branches(failed, passed)
        if isinstance(node, Redirected):
            return self._redirected(node, state, nesting)
        if isinstance(node, Function):
            if id(node) not in self._called:
                self._uncalled[id(node)] = node, state
            return Branches(state._replace(functions={**state.functions, node.name: (node,)}), None)
        after = self._compound(node, state, nesting.deeper())
        return Branches(after, after)

    def _compound(
        self, node: Test | Subshell | If | While | For | Case, state: State, nesting: Nesting
    ) -> State | None:
        match node:
            case Test():
                return self._test(node, state, nesting)
            case Subshell():
                self._subshell(
                    node.body, state, nesting._replace(forks=nesting.forks + node.background)
                )
                return state
            case If():
                return self._if(node, state, nesting)
            case While():
                return self._repeat(node.condition, node.body, state, nesting)
            case For():
                return self._for(node, state, nesting)
            case Case():
                return self._case(node, state, nesting)

    def call(
        self, function: Function, words: Sequence[Value], state: State, nesting: Nesting
    ) -> Branches:
        self._called[id(function)] = function
        self._uncalled.pop(id(function), None)
        arguments = tuple(words[1:])
        earlier = [each for each in nesting.calls if each.name == function.name]
        if earlier and earlier[-1].forks < nesting.forks and earlier[-1].guards == nesting.guards:
            self.listener.fork_bomb(function.name)
            return Branches(state, state)
        if len(earlier) > _MAX_RECURSION or any(each.arguments == arguments for each in earlier):
            return Branches(state, state)
        if len(earlier) == _MAX_RECURSION:
            arguments = blurred("@", [arguments])
        returns: list[State] = []
        shadowed = {"@": state.possible("@")}
        activation = Activation(function.name, arguments, nesting.guards, nesting.forks)
        inner = nesting.deeper()._replace(
            returns=returns, loops=(), shadowed=shadowed, calls=(*nesting.calls, activation)
        )
        outcome = self.run(function.body, state.assign("@", arguments), inner)
        after = merge_all([*outcome, *returns])
        after = after and after._replace(variables=after.variables.updated(shadowed))
        return Branches(after, after)

    def _expander(self, state: State, nesting: Nesting) -> Expander:
        return Expander(
            state,
            lambda body, now: self._capture(body, now, nesting),
            self._budget,
            nesting.depth,
            self._exists,
        )

    def _capture(self, body: Node, state: State, nesting: Nesting) -> Value:
        if isinstance(body, Simple) and not body.words and body.redirections:
            body = body._replace(words=((Text("cat"),),))  # `$(<file)`
        pipe = Pipe(nesting.guards)
        inner = state._replace(table={**state.table, 1: pipe}, exits_on_error=False)
        self._subshell(body, inner, nesting.deeper())
        return pipe.content()

    def _subshell(self, body: Node, state: State, nesting: Nesting) -> State:
        returns: list[State] | None = None if nesting.returns is None else []
        nesting = nesting._replace(exits=[], returns=returns, loops=(), shadowed=None)
        state = state._replace(traps=()) if state.traps else state
        return self._finish(self.run(body, state, nesting), state, nesting)

    def _finish(self, outcome: Branches, start: State, nesting: Nesting) -> State:
        """Leave a shell: run the traps that it set."""
        last = merge_all([*outcome, *nesting.exits, *(nesting.returns or ())]) or start
        for trap in last.traps:
            # An early exit may come before the variables of a trap are set, but also before the
            # trap itself is.
            states = [each for each in (*outcome, *nesting.exits) if each and trap in each.traps]
            state = (merge_all(states) or last)._replace(traps=())
            inner = nesting.deeper()._replace(exits=[], guards=nesting.guards + 1)
            self._finish(self.run_text(trap, state, inner), state, inner)
        return last

    def _simple(self, node: Simple, state: State, nesting: Nesting) -> Branches:
        expander = self._expander(state, nesting)
        calls = [ExpandedCommand(self, node, expander, nesting) for _ in expander.passes()]
        outcomes = []
        for call in calls:
            if len(calls) > 1:
                call.nesting = nesting.guarded()
            expander.state = call.state
            if call.words and not self._calls_unseen:
                self._calls_unseen = _may_call_unseen(call.words)
            outcomes.append(call.run())
            self._feed_consumers(call, state, nesting)
        if len(outcomes) == 1:
            return outcomes[0]
        return Branches(*map(gather, zip(*outcomes, strict=True)))

    def _feed_consumers(self, call: ExpandedCommand, state: State, nesting: Nesting) -> None:
        for body in call.expander.consumers.values():
            table = {**state.table, 0: call.consumed()}
            self._subshell(body, state._replace(table=table), nesting.deeper())

    def _redirected(self, node: Redirected, state: State, nesting: Nesting) -> Branches:
        expander = self._expander(state, nesting)
        bare = Simple((), node.redirections)
        ends = [state]
        for call in [ExpandedCommand(self, bare, expander, nesting) for _ in expander.passes()]:
            inner = call.state._replace(table=call.open_files())
            ends += filter(None, self.run(node.body, inner, nesting))
            self._feed_consumers(call, state, nesting)
        after = (merge_all(ends[1:]) or state)._replace(table=state.table)
        return Branches(after, after)

    def _block(self, node: Block, state: State, nesting: Nesting) -> Branches:
        outcome, reachable = Branches(state, None), True
        for index, statement in enumerate(node.statements):
            if index:
                after = outcome.either
                reachable = reachable and after is not None
                if self._prunes and not reachable:
                    break
                state = after or state
                if state.exits_on_error and not nesting.tested and outcome.passed:
                    previous = node.statements[index - 1]
                    state = outcome.passed if isinstance(previous, Simple) else state
            exits = len(nesting.exits)
            outcome = self.run(statement, state, nesting)
            if len(nesting.exits) > exits and not nesting.guards:
                nesting = nesting.guarded()
        return outcome if reachable else _ENDED

    def _chain(self, node: Chain, state: State, nesting: Nesting) -> Branches:
        tested = nesting._replace(tested=True)
        guarded = tested.guarded()
        passed, failed = self.run(node.first, state, tested)
        # Each link that follows another kind of operator may run whatever the first one found.
        sure, start = True, state
        certain = self._result(node.first, state, nesting)
        earlier = [node.first]
        for on_success, statement in node.links:
            taken, skipped = (passed, failed) if on_success else (failed, passed)
            state = taken or skipped or state
            inner = guarded if skipped else tested
            if sure := sure and on_success == node.links[0][0]:
                if certain is (not on_success):
                    continue
                inner = knowing(inner, node.first, start, passed=on_success)
                inner = following(inner, earlier[-_MAX_FOLLOWED:]) if on_success else inner
                earlier.append(statement)
            outcome = self.run(statement, state, inner)
            if taken is None:
                continue
            if on_success:
                passed, failed = outcome.passed, merge(failed, outcome.failed)
            else:
                passed, failed = merge(passed, outcome.passed), outcome.failed
        return Branches(passed, failed)

    def _pipeline(self, node: PipedCommands, state: State, nesting: Nesting) -> Branches:
        nesting = nesting._replace(forks=nesting.forks + 1)
        table = state.table
        for stage in node.stages[:-1]:
            pipe = Pipe(nesting.guards)
            pipe.stage = stage
            self._subshell(stage, state._replace(table={**table, 1: pipe}), nesting)
            table = {**state.table, 0: pipe.content()}
        inner = state._replace(table=table)
        last = self._subshell(node.stages[-1], inner, nesting)
        # zsh, and bash with `lastpipe`, run the last stage in the current shell.
        if last is not inner:
            state = join(state, last._replace(table=state.table, traps=()))
        return Branches(state, state)

    def _test(self, node: Test, state: State, nesting: Nesting) -> State:
        expander = self._expander(state, nesting)
        texts = [plain_text(word) for word in node.words]
        ends = []
        for _ in expander.passes():
            values = [expander.text(word) for word in node.words]
            if not _EVALUATING_TESTS.isdisjoint(texts):
                for value in values:
                    expander.subscripts(value.text if value.known else "")
            ends.append(expander.state)
        for body in expander.consumers.values():
            self._subshell(body, state, nesting)
        state = merge_all(ends) or state
        if "=~" in texts:
            state = state.assign("BASH_REMATCH", (unknown("$BASH_REMATCH", values),))
        return state

    def _if(self, node: If, state: State, nesting: Nesting) -> State | None:
        ends: list[State | None] = []
        guarded = nesting.guarded()
        for condition, body in node.branches:
            passed, failed = self.run(condition, state, nesting._replace(tested=True))
            certain = self._result(condition, state, nesting)
            if certain is not False:
                inner = knowing(guarded, condition, state, passed=True)
                ends += self.run(body, passed or failed or state, inner)
            if certain:
                return merge_all(ends)
            guarded = knowing(guarded, condition, state, passed=False)
            state, nesting = failed or passed or state, guarded
        return merge_all([*ends, *self.run(node.otherwise, state, guarded)])

    def _case(self, node: Case, state: State, nesting: Nesting) -> State | None:
        state = self._test(node.subject, state, nesting)
        ends = []
        for patterns, body in node.items:
            state = self._test(patterns, state, nesting)
            chosen = None
            if self._prunes and not node.falls_through:
                chosen = matches(node.subject, patterns, self._expander(state, nesting))
            if chosen is False:
                continue
            end = self.run(body, state, nesting.guarded()).either
            ends.append(end)
            if chosen:
                return merge_all(ends)
            if node.falls_through and end:
                state = join(state, end)
        has_default = any((Text("*"),) in patterns.words for patterns, _ in node.items)
        return merge_all(ends if has_default else [state, *ends])

    def _result(self, condition: Node, state: State, nesting: Nesting) -> bool | None:
        return result_of(condition, self._expander(state, nesting)) if self._prunes else None

    def _repeat(self, condition: Node, body: Node, state: State, nesting: Nesting) -> State | None:
        """Go round until the state stops changing: thrice at most, the last time widened."""
        leaving: list[State] = []
        nesting = nesting.guarded()._replace(loops=(*nesting.loops, leaving))
        ends = []
        for turn in range(3):
            passed, failed = self.run(condition, state, nesting._replace(tested=True))
            if not turn and self._result(condition, state, nesting) is False:
                return failed or state
            entered = passed or failed or state
            after = merge_all([state, *self.run(body, entered, nesting), *leaving]) or state
            ends += [failed, after]
            # What the condition alone changes, as in `while read line`, is changed on every turn.
            stable = after in (state, join(state, entered))
            if stable and (turn or entered is state or _only_reads(condition)):
                break
            state = widen(state, after) if turn else after
        return merge_all(ends)

    def _for(self, node: For, state: State, nesting: Nesting) -> State | None:
        expander = self._expander(state, nesting)
        lists: list[Content] = [tuple(expander.fields(node.words)) for _ in expander.passes()]
        state = expander.state
        for body in expander.consumers.values():
            self._subshell(body, state, nesting)
        values = lists[0] if len(lists) == 1 else distinct(v for each in lists for v in each)
        if len(values) * nesting.turns > _MAX_TURNS:
            numbers = tuple(each for each in values if each.text.isdigit())
            names = distinct(each for each in values if not each.text.isdigit())
            values = names + blurred(node.name, [numbers]) if numbers and names else names
        if not values:
            entered = state.assign(node.name, blurred(node.name, lists))
            return merge(state, self._repeat(Block(()), node.body, entered, nesting))
        leaving: list[State] = []
        inner = nesting._replace(loops=(*nesting.loops, leaving), turns=nesting.turns * len(values))
        for value in values:
            entered = state.assign(node.name, (value,))
            if value.known and not value.glob and len(lists) == 1:
                outcome = self.run(node.body, entered, inner.guarded() if leaving else inner)
                state = merge_all([*outcome, *leaving]) or entered
                leaving[:] = [state] if leaving else []
            else:
                state = merge(state, self._repeat(Block(()), node.body, entered, inner)) or state
        return state


def _may_call_unseen(words: Sequence[Value]) -> bool:
    program = words[0]
    exports = program.text in ("export", "declare") and Value("-f") in words
    return not program.known or program.text in ("source", ".", "eval") or exports


def _only_reads(condition: Node) -> bool:
    return isinstance(condition, Simple) and (Text("read"),) in condition.words[:2]
