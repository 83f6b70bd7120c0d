"""What Python's literals, subscripts and operators give, once their operands have been read."""

import ast
import re

from guard_gateway.programs.languages import strings, things
from guard_gateway.programs.languages.operations import perform
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, Use
from guard_gateway.programs.languages.python_objects import INERT
from guard_gateway.programs.languages.things import ANYTHING, Thing

_BOUNDS = re.compile(r"(-?[0-9]{1,6})?:(-?[0-9]{1,6})?(?::(-?[1-9][0-9]{0,5}))?")


def constant(program: Program, value: object) -> Thing:
    if isinstance(value, int) and value.bit_length() > 64:
        return ANYTHING
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    if isinstance(value, str | bytes):
        program.literals[text] = None
    return things.literal(text)


def item_of_named(program: Program, owner: Thing, index: Thing) -> Thing | None:
    """A subscript of a module's object. None if it stands for an attribute, as with `__dict__`."""
    if owner.name == "os.environ":
        every = index.kind == "variable name"
        return ENVIRONMENT if every else program.environment_variable(index)
    if owner.name == "sys.modules":
        return perform("load", Use(program, owner.name, [index]))
    # A function may have been kept in a list or dictionary.
    return owner if program.operation(owner.name) not in INERT else None


def item_of(owner: Thing, index: Thing) -> Thing:
    if owner.items is None:
        return things.vague([owner])
    position = index.text or ""
    if position.isdecimal() and int(position[:9]) < len(owner.items):
        return owner.items[int(position[:9])]
    return things.member(owner)


def slice_of(owner: Thing, node: ast.Slice) -> Thing:
    written = ast.unparse(node)
    if written == "::-1":
        return strings.string_method("reverse", owner, []) or owner
    if owner.text is not None and not owner.value.sources and (found := _BOUNDS.fullmatch(written)):
        bounds = slice(*(int(each) if each else None for each in found.groups()))
        return things.changed(owner, lambda text: text[bounds])
    return things.vague([owner]) if owner.items is None else things.member(owner)


def binary(program: Program, left: Thing, operator: ast.operator, right: Thing) -> Thing:
    program.spend(len(left.values) * len(left.values[0].text) >> 10)
    if isinstance(operator, ast.Add):
        if left.items is None and right.items is None:
            return things.joined([left, right])
        program.spend(len(left.items or ()) + len(right.items or ()))
        return things.collection(things.flattened([left, right]))
    if isinstance(operator, ast.Div):
        return perform("path", Use(program, "/", [left, right]))
    if isinstance(operator, ast.Mod):
        return strings.formatted(left, things.flattened([right]))
    return things.vague([left, right])
