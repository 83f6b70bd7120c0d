"""Assignments: `a=b`, `a+=b`, `a[1]=b` and `a=(b c)`."""

import re
from typing import NamedTuple

from guard_gateway.shell.expansion import Expander
from guard_gateway.shell.state import State, blurred
from guard_gateway.shell.syntax import Array, Text, Word
from guard_gateway.shell.values import concatenate
from guard_gateway.shell.variables import Content
from guard_gateway.text.patterns import lazy_pattern

_START = lazy_pattern(r"([A-Za-z_]\w*+)(\+?=|\[)", re.A)
_SUBSCRIPT_END = lazy_pattern(r"\]\+?=")
# Usually exported already, so that a plain assignment reaches the programs that follow. The last
# two are not, but change what those commands are.
_INHERITED = lazy_pattern(
    r"PATH|HOME|SHELL|PAGER|EDITOR|VISUAL|ENV|BASH_ENV|KUBECONFIG|PYTHON(?:PATH|STARTUP)"
    r"|(?:LD|DYLD|GIT|XDG|AWS|NODE|DOCKER|GUARD)_\w+|HIST(?:FILE|SIZE|FILESIZE)"
    r"|(?i:(?:https?|all)_proxy)|BASH_CMDS|BASH_ALIASES"
)


class Assignment(NamedTuple):
    name: str
    appends: bool
    subscript: Word | None
    value: Word


def as_assignment(word: Word) -> Assignment | None:
    first = word[0]
    if not isinstance(first, Text) or first.quoted or not (match := _START.match(first.text)):
        return None
    rest = _after(first, match.end()) + word[1:]
    if match[2] != "[":
        return Assignment(match[1], match[2] == "+=", None, rest)
    for index, part in enumerate(rest):
        if isinstance(part, Text) and not part.quoted and (end := _SUBSCRIPT_END.search(part.text)):
            subscript = (*rest[:index], Text(part.text[: end.start()]))
            value = _after(part, end.end()) + rest[index + 1 :]
            return Assignment(match[1], "+" in end[0], subscript, value)
    return None


def _after(part: Text, offset: int) -> Word:
    return (Text(part.text[offset:]),) if offset < len(part.text) else ()


def evaluate(assignment: Assignment, expander: Expander) -> Content:
    """What the variable holds afterwards."""
    name, appends, subscript, word = assignment
    old = expander.content(name) if appends or subscript else ()
    expander.budget.spend(len(old) >> 2)
    if word and isinstance(word[0], Array):
        items = (*old, *expander.fields(word[0].items))
        keyed = any(item.text.startswith("[") and "]=" in item.text for item in items)
        return blurred(name, [items]) if keyed else items
    value = expander.text(expander.reading(word))
    if subscript is None and not appends:
        return (value,)
    index = 0 if subscript is None else expander.calculate(expander.text(subscript, home=False))
    if index is None or not 0 <= index <= len(old):
        return blurred(name, [old, (value,)])
    if appends:
        value = concatenate([*old[index : index + 1], value])
        expander.budget.spend(len(value.text) >> 6)
    return (*old[:index], value, *old[index + 1 :])


def assign(state: State, name: str, content: Content) -> State:
    # An assignment to a read-only variable fails, and the script may go on.
    kept = state.possible(name) if "readonly " + name in state.variables else ()
    state = state.assign(name, content, *kept)
    if name == "path" and len(content) > 1:
        # zsh ties this array to PATH.
        return assign(state, "PATH", (concatenate(content, ":"),))
    if name not in state.exported and _INHERITED.fullmatch(name):
        return state._replace(exported=state.exported | {name})
    return state
