"""Explains a command by its entry in a table."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from guard_gateway.effects import Kind
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call, Handler
from guard_gateway.programs.table_effects import Explanation
from guard_gateway.programs.table_entry import Entry, Selection, select
from guard_gateway.programs.table_meaning import TRAILING_ROLES, Meaning, Outcome, Role
from guard_gateway.shell.commands import Value

_UNKNOWN = Meaning((Outcome(Kind.UNKNOWN),))


def explain(entry: Entry, call: Call) -> Value | None:
    """Report what `call` does according to `entry`, and return what it prints."""
    selection = select(entry, call.args)
    if selection.entry.code:
        module, _, function = selection.entry.code.partition(":")
        handler: Handler = getattr(import_module(f"guard_gateway.programs.{module}"), function)
        return handler(call)
    if _asks_for_help(selection):
        call.emit(Kind.NOTHING)
        return None
    parsed = _parse(selection, selection.entry.meaning(bare=False))
    meaning = selection.entry.meaning(bare=not parsed.operands) or _UNKNOWN
    explanation = Explanation(call, selection.path)
    for option in parsed.options:
        if change := selection.entry.meaning_of(option):
            switched_off = not change.roles and option.value and option.value.text in _OFF
            if switched_off:
                continue
            explanation.add(change, list(zip(change.roles, option.values, strict=False)))
            meaning = change.instead or meaning
    if meaning.same_as:
        return explanation.hand_over([*map(Value, meaning.same_as), *selection.after])
    explanation.add(meaning, list(_assign(meaning.roles, parsed.operands)), own=True)
    return explanation.report(parsed.operands)


def describes(entry: Entry, words: Sequence[Value]) -> bool:
    """Whether `entry` has anything to say about a command with these words."""
    selection = select(entry, words)
    return selection.entry.meaning(bare=not _parse(selection, None).operands) is not None


# As in `--dry-run=false`.
_OFF = ("false", "False", "0", "no", "none", "off")


def _asks_for_help(selection: Selection) -> bool:
    """Only when nothing else is given: BSD's tools take a late `--help` for a file's name."""
    if selection.before or len(selection.after) != 1:
        return False
    word = selection.after[0].text
    return word == "--help" or (word == "--version" and not selection.path)


def _parse(selection: Selection, meaning: Meaning | None) -> Arguments:
    syntax = selection.entry.syntax
    early = syntax.parse(selection.before).options
    if meaning and meaning.same_as:
        return Arguments(early, list(selection.after), [], None)
    roles = meaning.roles if meaning else ()
    stop_at = next((index for index, role in enumerate(roles) if _ends_options(role)), None)
    if stop_at and roles[stop_at - 1].name == "variable":
        stop_at -= 1
    parsed = syntax.parse(selection.after, stop_at=stop_at)
    return parsed._replace(options=early + parsed.options)


def _ends_options(role: Role) -> bool:
    return role.name in (*TRAILING_ROLES, "script") or (role.name == "shell" and role.repeated)


def _assign(roles: Sequence[Role], operands: Sequence[Value]) -> Iterator[tuple[Role, Value]]:
    """Pair operands with roles. A repeated role leaves one operand for each role after it."""
    start = 0
    for index, role in enumerate(roles):
        end = start + 1
        if role.name == "variable":
            plain = (at for at in range(start, len(operands)) if "=" not in operands[at].text)
            end = next(plain, len(operands))
        elif role.repeated or role.name == "script":
            end = max(end, len(operands) - len(roles[index + 1 :]))
        taken = operands[start:end]
        if not taken and role.word[:1] in (".", "/", "~"):
            taken = [Value(role.word)]
        yield from ((role, operand) for operand in taken)
        start = end
