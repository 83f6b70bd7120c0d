"""Explains a command by its entry in a table."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from guard_gateway.datatypes.effects import FILE_KINDS, Kind, Trait
from guard_gateway.programs.arguments import Arguments, Option
from guard_gateway.programs.call import Call, Handler
from guard_gateway.programs.tables.effects import Explanation
from guard_gateway.programs.tables.entry import Entry, Selection, select
from guard_gateway.programs.tables.meaning import (
    TRAILING_ROLES,
    FixedEffect,
    Meaning,
    Role,
    read_meaning,
)
from guard_gateway.programs.tables.reading import Reading
from guard_gateway.programs.tables.shipped import shipped_entry
from guard_gateway.shell.commands import Value

_UNKNOWN = Meaning((FixedEffect(Kind.UNKNOWN),))
_COMMAND = Role("command")
_MAX_HAND_OVERS = 4
_OF_NO_INTEREST = (Meaning(), read_meaning("<text>"), read_meaning("<text?>"))
# The operands of the other effects name what is acted on.
_NEED_ROLES = frozenset({Kind.NOTHING, Kind.RUN_PROJECT, Kind.INSTALL, *FILE_KINDS})
# These hand a script only the options that follow `--`.
_KEEP_OPTIONS = ("npm",)
_OFF = ("false", "f", "0", "no", "none", "off")


def explain(entry: Entry, call: Call) -> Value | None:
    """Report what `call` does according to `entry`, and return what it prints."""
    selection = select(entry, call.args)
    _follow_other_reading(entry, call, selection)
    if selection.entry.code:
        return _run_handler(selection.entry, selection.entry.code, call)
    return _follow(call, selection, Explanation(call), _MAX_HAND_OVERS)


def _run_handler(entry: Entry, code: str, call: Call) -> Value | None:
    module, _, function = code.partition(":")
    handler: Handler = getattr(import_module(f"guard_gateway.programs.{module}"), function)
    # This empty reading tells `call.parse` which entry to go by.
    call.readings.append(Reading(entry, entry.syntax.parse(())))
    count = len(call.readings)
    printed = handler(call)
    if len(call.readings) == count:
        call.parse()
    return printed


def parse_for_handler(
    entry: Entry, call: Call, words: Sequence[Value], stop_at: int | None
) -> Arguments:
    """Parse words for a handler, and report what the table says of the options among them."""
    parsed = entry.syntax.parse(words, stop_at=stop_at)
    if not any(each.entry is entry and each.parsed == parsed for each in call.readings[-4:]):
        _report_options(entry, call, parsed.options)
    call.readings.append(Reading(entry, parsed))
    return parsed


def _report_options(entry: Entry, call: Call, options: Sequence[Option]) -> None:
    explanation = None
    for option in options:
        change = entry.meaning_of(option)
        if change and change not in _OF_NO_INTEREST and not _is_switched_off(option, change):
            explanation = explanation or Explanation(call)
            explanation.add(change, list(zip(change.roles, option.values, strict=False)))
            if change.instead:
                # The handler goes on regardless, so this can only add to what it reports.
                explanation.add(_UNKNOWN if change.instead.roles else change.instead, ())
    if explanation:
        explanation.report(())


def _follow_other_reading(entry: Entry, call: Call, selection: Selection) -> None:
    """In `tool --unlisted get delete`, the seeming subcommand may be the option's value."""
    option = selection.before[-1].text if selection.before and selection.path else ""
    if not option.startswith("--") or "=" in option or entry.syntax.declares(option):
        return
    other = select(entry, selection.after)
    meaning = other.entry.meaning(bare=False) if other.path and not other.entry.code else None
    if meaning and any(Trait.DESTRUCTIVE in each.traits for each in meaning.outcomes):
        _follow(call, other, Explanation(call), 0)


def _follow(
    call: Call, selection: Selection, explanation: Explanation, hand_overs: int
) -> Value | None:
    entry = selection.entry
    explanation.name(selection.path)
    if selection.unread:
        call.readings.append(Reading(entry, entry.syntax.parse(()), selection.unread))
    if _asks_for_help(selection):
        return explanation.report(())
    parsed = _parse(selection, entry.meaning(bare=False), call.program)
    meaning = entry.meaning(bare=not parsed.operands) or _UNKNOWN
    for option in parsed.options:
        change = entry.meaning_of(option)
        if change and not _is_switched_off(option, change):
            explanation.add(change, list(zip(change.roles, option.values, strict=False)))
            meaning = change.instead or meaning
    if not meaning.same_as:
        assigned = list(_assign(meaning.roles, parsed.operands))
        explanation.add(meaning, assigned, own=True)
        _note_reading(call, entry, parsed, meaning, assigned)
        return explanation.report(parsed.operands, entry.prints)
    call.readings.append(Reading(entry, parsed))
    words = [*map(Value, meaning.same_as), *selection.after]
    other = shipped_entry(words[0].text)
    following = select(other, words[1:]) if other and hand_overs else None
    if following and not following.entry.code:
        # It stays one command, so that a user's rule about `pip` leaves `uv pip` alone.
        return _follow(call, following, explanation, hand_overs - 1)
    explanation.add(Meaning(), [(_COMMAND, word) for word in words], own=True)
    return explanation.report(())


def _note_reading(
    call: Call,
    entry: Entry,
    parsed: Arguments,
    meaning: Meaning,
    assigned: Sequence[tuple[Role, Value]],
) -> None:
    """Record the operands that have no role, and check the options that a build hands on."""
    kinds = {each.kind for each in meaning.outcomes}
    placed = {id(word) for _, word in assigned}
    operands = parsed.operands
    has_goals = any(role.name == "goal" for role in meaning.roles)
    builds = Kind.RUN_PROJECT in kinds and not any(map(_ends_options, meaning.roles))
    if (builds or has_goals) and parsed.dashes is not None:
        words = operands[parsed.dashes :]
        if has_goals and not entry.is_open:
            handed = call.parse(words, like="task-arguments")
        else:
            handed = parse_for_handler(entry, call, words, None)
        operands = [*operands[: parsed.dashes], *handed.operands]
    spare = [each for each in operands if id(each) not in placed] if kinds <= _NEED_ROLES else []
    call.readings.append(Reading(entry, parsed, spare))


def describes(entry: Entry, words: Sequence[Value]) -> bool:
    """Whether `entry` has anything to say about a command with these words."""
    selection = select(entry, words)
    bare = not _parse(selection, None, "").operands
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


def _parse(selection: Selection, meaning: Meaning | None, program: str) -> Arguments:
    syntax = selection.entry.syntax
    early = syntax.parse(selection.before).options
    if meaning and meaning.same_as:
        return Arguments(early, list(selection.after), [], None)
    roles = meaning.roles if meaning else ()
    stop_at = next((index for index, role in enumerate(roles) if _ends_options(role)), None)
    if stop_at and roles[stop_at - 1].name == "variable":
        stop_at -= 1
    if stop_at == 0 and roles[0].name == "task" and program in _KEEP_OPTIONS:
        stop_at = None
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
