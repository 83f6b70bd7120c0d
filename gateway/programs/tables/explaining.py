"""Explains a command by its entry in a table."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments, Option
from guard_gateway.programs.call import Call, Handler
from guard_gateway.programs.tables.effects import Explanation
from guard_gateway.programs.tables.entry import Entry, Selection, select
from guard_gateway.programs.tables.meaning import TRAILING_ROLES, Meaning, Outcome, Role
from guard_gateway.programs.tables.shipped import shipped_entry
from guard_gateway.shell.commands import Value

_UNKNOWN = Meaning((Outcome(Kind.UNKNOWN),))
_COMMAND = Role("command")
_MAX_HAND_OVERS = 4
_OFF = ("false", "f", "0", "no", "none", "off")


def explain(entry: Entry, call: Call) -> Value | None:
    """Report what `call` does according to `entry`, and return what it prints."""
    selection = select(entry, call.args)
    _follow_other_reading(entry, call, selection)
    if selection.entry.code:
        module, _, function = selection.entry.code.partition(":")
        handler: Handler = getattr(import_module(f"guard_gateway.programs.{module}"), function)
        return handler(call)
    return _follow(selection, Explanation(call), _MAX_HAND_OVERS)


def _follow_other_reading(entry: Entry, call: Call, selection: Selection) -> None:
    """In `tool --unlisted get delete`, the seeming subcommand may be the option's value."""
    option = selection.before[-1].text if selection.before and selection.path else ""
    if not option.startswith("--") or "=" in option or entry.syntax.declares(option):
        return
    other = select(entry, selection.after)
    meaning = other.entry.meaning(bare=False) if other.path and not other.entry.code else None
    if meaning and any(Trait.DESTRUCTIVE in each.traits for each in meaning.outcomes):
        _follow(other, Explanation(call), 0)


def _follow(selection: Selection, explanation: Explanation, hand_overs: int) -> Value | None:
    explanation.name(selection.path)
    if _asks_for_help(selection):
        return explanation.report(())
    parsed = _parse(selection, selection.entry.meaning(bare=False))
    meaning = selection.entry.meaning(bare=not parsed.operands) or _UNKNOWN
    for option in parsed.options:
        change = selection.entry.meaning_of(option)
        if change and not _is_switched_off(option, change):
            explanation.add(change, list(zip(change.roles, option.values, strict=False)))
            meaning = change.instead or meaning
    if not meaning.same_as:
        explanation.add(meaning, list(_assign(meaning.roles, parsed.operands)), own=True)
        return explanation.report(parsed.operands)
    words = [*map(Value, meaning.same_as), *selection.after]
    other = shipped_entry(words[0].text)
    following = select(other, words[1:]) if other and hand_overs else None
    if following and not following.entry.code:
        # It stays one command, so that a user's rule about `pip` leaves `uv pip` alone.
        return _follow(following, explanation, hand_overs - 1)
    explanation.add(Meaning(), [(_COMMAND, word) for word in words], own=True)
    return explanation.report(())


def describes(entry: Entry, words: Sequence[Value]) -> bool:
    """Whether `entry` has anything to say about a command with these words."""
    selection = select(entry, words)
    bare = not _parse(selection, None).operands
    return bool(selection.entry.code or selection.entry.meaning(bare=bare))


def _is_switched_off(option: Option, meaning: Meaning) -> bool:
    """Whether a flag is given as in `--dry-run=false`."""
    is_flag = not meaning.roles or meaning.roles[0].optional
    return is_flag and option.value is not None and option.value.text.lower() in _OFF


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
        elif not taken and role.name in ("code", "script", "sql"):
            taken = [Value("-")]
        yield from ((role, operand) for operand in taken)
        start = end
