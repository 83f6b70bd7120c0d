"""Parameter expansion: `$name` and the forms of `${…}`."""

from typing import TYPE_CHECKING

from guard_gateway.datatypes.effects import Source
from guard_gateway.shell import patterns, zsh
from guard_gateway.shell.commands import Value
from guard_gateway.shell.fields import DEFAULT_SEPARATORS
from guard_gateway.shell.syntax import Parameter, Text, Word, plain_text
from guard_gateway.shell.values import EMPTY, sources_of, unknown, with_text

if TYPE_CHECKING:
    from guard_gateway.shell.expansion import Expander

_HOSTS_TMPDIR = frozenset({Source("variable", "TMPDIR")})
_EVERY = ((Text("@"),), (Text("*"),))


def expand_parameter(part: Parameter, expander: "Expander") -> list[Value] | Word:
    """The values of a parameter, or the word that is to be expanded in its place."""
    values = _lookup(part, expander)
    operator = part.operator
    if operator and part.prefix.startswith("("):
        return [unknown(part.written, [*values, expander.text(part.operand)])]
    if not operator:
        if part.operand:
            return [unknown(part.written, [*values, expander.text(part.operand)])]
        return values
    if operator[-1] in "-=+?":
        return _conditional(part, values, expander)
    if operator == ":":
        letters = plain_text(part.operand) or ""
        is_offset = letters in expander.state.variables
        if zsh.MODIFIERS.fullmatch(letters) and expander.as_zsh(only=not is_offset):
            return [zsh.modified(each, letters, part.written) for each in values]
        return _slice(part, values, expander)
    if operator == "@" and part.operand == (Text("P"),):
        return [expander.again(each.text) if each.known else each for each in values]
    return _edited(part, values, expander)


def _lookup(part: Parameter, expander: "Expander") -> list[Value]:
    values = _elements(part.name, part, expander)
    if part.prefix == "#":
        if not all(value.known and not value.glob for value in values):
            return [unknown(part.written)]
        counts = part.name in ("@", "*") or part.subscript in _EVERY
        return [Value(str(len(values) if counts else sum(len(each.text) for each in values)))]
    if "e" in part.prefix:
        values = [expander.again(each.text) if each.known else each for each in values]
    if part.prefix == "!" or "P" in part.prefix:
        if part.subscript in _EVERY or part.operator in ("@", "*"):
            return [unknown(part.written)]
        if len(values) == 1 and values[0].known and values[0].text.replace("_", "").isalnum():
            return _elements(values[0].text, part._replace(subscript=None), expander)
        for value in values:
            expander.subscripts(value.text)
        return [Value(part.written, False, False, sources_of(values) | {Source("environment")})]
    return zsh.flagged(values, part.prefix) if part.prefix else values


def _elements(name: str, part: Parameter, expander: "Expander") -> list[Value]:
    if name == "IFS":
        separators = expander.separators()
        return [Value(DEFAULT_SEPARATORS if separators is None else separators)]
    positional = name.isascii() and name.isdigit() and name != "0"
    content = expander.content("@" if positional or name in ("@", "*", "#") else name)
    exact = all(value.known and not value.glob for value in content)
    expander.budget.spend(len(content) >> 4)
    if name == "#":
        return [Value(str(len(content))) if exact else unknown("$#")]
    if name in ("@", "*") or part.subscript in _EVERY:
        return list(content)
    index: int | None = int(name[:9]) - 1 if positional else 0
    if part.subscript is not None:
        index = expander.calculate(expander.text(part.subscript, home=False))
        # zsh counts from 1.
        if index is not None and index >= 0 and name in expander.state.variables:
            index = (index - 1 if index else len(content)) if expander.as_zsh() else index
    elif len(content) > 1 and not positional and expander.as_zsh(only=part.prefix not in "#!"):
        return list(content)
    if index is not None and -len(content) <= index < len(content):
        return [content[index]]
    return [] if exact and index is not None else [unknown(part.written, content)]


def _conditional(part: Parameter, values: list[Value], expander: "Expander") -> list[Value] | Word:
    kind = part.operator[-1]
    if kind == "?":
        expander.text(part.operand)
        return values
    if all(value.known for value in values):
        missing = not values or (part.operator[0] == ":" and not any(v.text for v in values))
    elif part.name == "TMPDIR" and all(each.sources == _HOSTS_TMPDIR for each in values):
        # The host's value would be known, if it had one.
        missing = True
    else:
        missing = expander.choose((part.name, "unset"), 2) == 1
    if kind == "+":
        return [] if missing else part.operand
    if not missing:
        return values
    if kind == "=":
        value = expander.text(part.operand)
        expander.budget.spend(len(expander.state.variables) >> 4)
        expander.state = expander.state.assign(part.name, (value,))
        return [value]
    return part.operand


def _slice(part: Parameter, values: list[Value], expander: "Expander") -> list[Value]:
    bounds = expander.text(part.operand, home=False)
    numbers = [
        expander.calculate(with_text(bounds, each.strip() or "0"))
        for each in bounds.text.split(":", 1)
    ]
    start, length = numbers[0], numbers[1] if len(numbers) > 1 else None
    if start is None or None in numbers or not all(v.known and not v.glob for v in values):
        return [unknown(part.written, values)]
    if part.name in ("@", "*"):
        return [*expander.content("0"), *values][start:][:length]
    if part.subscript in _EVERY:
        return values[start:][:length]
    return [with_text(v, v.text[start:][:length] if -start <= len(v.text) else "") for v in values]


def _edited(part: Parameter, values: list[Value], expander: "Expander") -> list[Value]:
    replaces = part.operator[0] == "/"
    pattern_word, replacement_word = _at_slash(part.operand) if replaces else (part.operand, ())
    pieces = [expander.text((each,), home=False) for each in pattern_word]
    pattern = "".join(
        patterns.escape(piece.text) if getattr(each, "quoted", False) else piece.text
        for each, piece in zip(pattern_word, pieces, strict=True)
    )
    replacement = expander.text(replacement_word) if replacement_word else EMPTY
    results = []
    for value in values:
        inputs = [value, replacement, *pieces]
        text = None
        if part.operator != "*" and all(each.known for each in inputs):
            expander.budget.spend(1 + (min(len(value.text), 256) >> 2))
            text = patterns.edit(value.text, part.operator, pattern, replacement.text)
        # A wildcard stands for names that the pattern may match although the wildcard does not.
        if text is None or (value.glob and text == value.text):
            results.append(unknown(part.written, inputs))
        else:
            results.append(Value(text, True, value.glob, sources_of(inputs)))
    return results


def _at_slash(word: Word) -> tuple[Word, Word]:
    for index, part in enumerate(word):
        if isinstance(part, Text) and not part.quoted and "/" in part.text:
            before, _, after = part.text.partition("/")
            return (*word[:index], Text(before)), (Text(after), *word[index + 1 :])
    return word, ()
