"""sed, whose scripts can also run commands, and read and write other files."""

import re
from typing import NamedTuple

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import (
    inputs,
    joined,
    mixture,
    scrambled,
    without_values,
)
from guard_gateway.redaction.secrets import MARKER
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.text.patterns import lazy_pattern

_BETWEEN = re.compile(r"[\s;{}!,~+$0-9IM]*")
_LINE = re.compile(r"[^\n]*")
_TEXT = re.compile(r"(?:[^\\\n]|\\.)*+", re.DOTALL)
_LABEL = re.compile(r"[^\n;]*")
_FLAGS = re.compile(r"[gpiImMe0-9]*")
_BRACKETS = lazy_pattern(r"\[\^?\]?(?:\[:\w{1,9}:\]|[^\]\n]){0,200}+\]")
_SPECIAL = lazy_pattern(r"[\\.*\[\]^$+?(){}|&]")
_ERASES = lazy_pattern(r"(?:1,\$|/\^/|/\.\*?/)d|s(.)\^?\.\*\$?\1\1g?")
_VARIABLE = lazy_pattern(r"\$(?:\{\w{1,80}\}|\w+|\([^()]{0,200}\)|\(\([^()]{0,200}\)\))")


class _Step(NamedTuple):
    """One command of a script. `flags` and `new` are for `s` alone."""

    letter: str
    argument: str = ""
    new: str = ""
    flags: str = ""
    addressed: bool = False


def sed(call: Call) -> Value:
    parsed = call.parse()
    in_place = parsed.has("-i", "-I", "--in-place")
    operands = parsed.operands
    if in_place and operands and operands[0].text in ("", ".bak", ".orig"):
        operands = operands[1:]  # BSD's `-i` takes its suffix as a word of its own
    pieces = parsed.values("-e", "--expression")
    for path in parsed.values("-f", "--file"):
        text = call.peek(path)
        pieces.append(Value(text) if text is not None else UNKNOWN)
        # Its complaints quote a file that is no script.
        call.read(path)
    if not pieces:
        pieces, operands = operands[:1], operands[1:]
    script = joined(pieces, "\n")
    # A variable in a script is nearly always a line number or a word to look for.
    steps = _parse(script.text if script.known else _VARIABLE.sub("1", script.text))
    if steps is None or not (script.known or steps):
        call.emit(Kind.UNKNOWN, "sed", detail="its script could not be read")
    quiet = parsed.has("-n", "--quiet", "--silent")
    plain = steps if steps and script.known and not quiet else None
    if in_place:
        extra = _side_effects(call, steps or [], UNKNOWN)
        suffix = parsed.value("-i", "--in-place")
        erases = steps == [_Step("d")] or (quiet and not steps) or _ERASES.fullmatch(script.text)
        for path in operands:
            if suffix and suffix.text and path.known and not path.glob:
                call.write(Value(path.text + suffix.text))
            before = call.peek(path)
            after = _apply(plain, before) if plain and before is not None else None
            if erases or (before and after is not None and not after.strip()):
                call.write(path, Value(""), Trait.REPLACE)
            added = _inserted(steps or [])
            # What a redaction marker replaces may be the real value, so that cannot count as kept.
            kept = "" if MARKER.search(added) else before or ""
            text = f"{kept}\n{added}" if after is None else after
            call.write(
                path, Value(text, after is not None, sources=mixture(script, *extra).sources)
            )
        return Value("")
    masks = plain is not None and len(plain) == 1 and _masks_values(plain[0])
    content = without_values(call, operands) if masks else inputs(call, operands)
    result = mixture(content, script, *_side_effects(call, steps or [], content))
    after = _apply(plain, content.text) if plain and content.known else None
    if after is not None:
        return Value(after, sources=result.sources)
    return scrambled(result, "sed") if content.known else result


def _masks_values(step: _Step) -> bool:
    """Whether it replaces all that follows `=` on each line, as `s/=.*/=***/` does."""
    plain = step.letter == "s" and not step.addressed and step.flags in ("", "g")
    return plain and step.argument in ("=.*", "=.*$", "=.+") and not set(step.new) & set("&\\")


def _inserted(steps: list[_Step]) -> str:
    """The text that a script adds to a file."""
    added = (
        step.new if step.letter == "s" else step.argument for step in steps if step.letter in "saic"
    )
    return "\n".join(text.lstrip("\\\n").replace("\\n", "\n") for text in added)


def _side_effects(call: Call, steps: list[_Step], content: Value) -> list[Value]:
    """Report what a script does besides editing, and return the text that this brings in."""
    brought = []
    for step in steps:
        if step.letter == "e" or "e" in step.flags:
            call.emit(Kind.UNKNOWN, "sed", detail="its script runs a command")
            code = step.new if step.letter == "s" else step.argument
            brought.append(call.run_code(Value(code) if code else content))
        elif step.letter in "wW":
            call.emit(Kind.UNKNOWN, "sed", detail="its script writes a file")
            call.write(Value(step.argument), mixture(content), Trait.REPLACE)
        elif step.letter in "rR":
            brought.append(call.read(Value(step.argument)))
    return brought


def _apply(steps: list[_Step], text: str) -> str | None:
    """The result of a script that only replaces plain words, else None."""
    for step in steps:
        plain = step.letter == "s" and step.flags in ("", "g") and not step.addressed
        if not plain or not step.argument or _SPECIAL.search(step.argument + step.new):
            return None
        if len(steps) > 20 or len(text) + text.count(step.argument) * len(step.new) > 2 << 20:
            return None
        count = -1 if step.flags else 1
        text = "\n".join(line.replace(step.argument, step.new, count) for line in text.split("\n"))
    return text


def _parse(script: str) -> list[_Step] | None:
    """The commands of a script, or None if it is not one."""
    steps: list[_Step] = []
    addressed = False
    at = 0
    while True:
        gap, at = _take(_BETWEEN, script, at)
        addressed |= bool(gap.strip("; \n"))
        if at >= len(script):
            return steps
        letter, at = script[at], at + 1
        if letter in "/\\":
            at += letter == "\\"
            _, at = _delimited(script, at, script[at - 1 : at], pattern=True)
            addressed = True
        elif letter in "sy":
            mark = script[at : at + 1]
            old, at = _delimited(script, at + 1, mark, pattern=letter == "s")
            new, at = _delimited(script, at, mark, pattern=False)
            flags, end = _take(_FLAGS, script, min(at, len(script)))
            steps.append(_Step(letter, old, new, flags, addressed))
            at, addressed = max(at, end), False
        elif letter in "aicewWrR#:btTv":
            reader = _TEXT if letter in "aic" else _LABEL if letter in ":btTv" else _LINE
            argument, at = _take(reader, script, at)
            steps.append(_Step(letter, argument.strip()))
        elif letter in "dDgGhHlnNpPqQxzF=":
            steps.append(_Step(letter, addressed=addressed))
        else:
            return None
        if at > len(script):
            return None


def _take(pattern: re.Pattern[str], script: str, at: int) -> tuple[str, int]:
    found = pattern.match(script, at)
    return (found[0], found.end()) if found else ("", at)


def _delimited(script: str, start: int, mark: str, *, pattern: bool) -> tuple[str, int]:
    """The text up to `mark`, and the position after it, which is past the end if there is none."""
    at = start
    closes = pattern
    while at < len(script) and script[at] != mark:
        if closes and script[at] == "[":
            brackets = _BRACKETS.match(script, at)
            at, closes = (brackets.end(), True) if brackets else (at + 1, False)
        else:
            at += 2 if script[at] == "\\" else 1
    return script[start:at], at + 1
