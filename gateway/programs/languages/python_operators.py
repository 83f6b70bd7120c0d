"""What Python's literals, subscripts and operators give, once their operands have been read."""

import ast
import re

from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.abstract import ANYTHING, AbstractValue
from guard_gateway.programs.languages.operations import perform
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, Use
from guard_gateway.programs.languages.python_objects import INERT

_BOUNDS = re.compile(r"(-?[0-9]{1,6})?:(-?[0-9]{1,6})?(?::(-?[1-9][0-9]{0,5}))?")


def constant(program: Program, value: object) -> AbstractValue:
    if isinstance(value, int) and value.bit_length() > 64:
        return ANYTHING
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    if isinstance(value, str | bytes):
        program.literals[text] = None
    return abstract.literal(text)


def item_of_named(
    program: Program, owner: AbstractValue, index: AbstractValue
) -> AbstractValue | None:
    """A subscript of a module's object. None if it stands for an attribute, as with `__dict__`."""
    if owner.name == "os.environ":
        every = index.kind == "variable name"
        return ENVIRONMENT if every else program.environment_variable(index)
    if owner.name == "sys.modules":
        return perform("load", Use(program, owner.name, [index]))
    # A function may have been kept in a list or dictionary.
    return owner if program.operation(owner.name) not in INERT else None


def item_of(owner: AbstractValue, index: AbstractValue) -> AbstractValue:
    if owner.items is None:
        return abstract.vague([owner])
    position = index.text or ""
    if position.isdecimal() and int(position[:9]) < len(owner.items):
        return owner.items[int(position[:9])]
    return abstract.member(owner)


def slice_of(owner: AbstractValue, node: ast.Slice) -> AbstractValue:
    written = ast.unparse(node)
    if written == "::-1":
        return strings.string_method("reverse", owner, []) or owner
    if owner.text is not None and not owner.value.sources and (found := _BOUNDS.fullmatch(written)):
        bounds = slice(*(int(each) if each else None for each in found.groups()))
        return abstract.changed(owner, lambda text: text[bounds])
    return abstract.vague([owner]) if owner.items is None else abstract.member(owner)


def binary(
    program: Program, left: AbstractValue, operator: ast.operator, right: AbstractValue
) -> AbstractValue:
    program.spend(len(left.values) * len(left.values[0].text) >> 10)
    if isinstance(operator, ast.Add):
        if left.items is None and right.items is None:
            return abstract.joined([left, right])
        program.spend(len(left.items or ()) + len(right.items or ()))
        return abstract.collection(abstract.flattened([left, right]))
    if isinstance(operator, ast.Div):
        return perform("path", Use(program, "/", [left, right]))
    if isinstance(operator, ast.Mod):
        return strings.formatted(left, abstract.flattened([right]))
    return abstract.vague([left, right])
