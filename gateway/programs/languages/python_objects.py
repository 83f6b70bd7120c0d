"""The attributes and methods of Python's modules and objects."""

from collections.abc import Mapping, Sequence

from guard_gateway.datatypes.effects import Trait
from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.abstract import AbstractValue
from guard_gateway.programs.languages.handles import use_handle
from guard_gateway.programs.languages.operations import parent_of, perform
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, Use

_HARMLESS_DUNDERS = frozenset({"__name__", "__version__", "__file__", "__doc__", "__init__"})
# Modules that others import and so hand on, as in `random._os` or `uuid.os`.
REEXPORTED = frozenset({"os", "sys", "subprocess", "shutil", "builtins", "bltns", "io", "codecs"})
INERT = ("pure", "opaque", "same", "input", "path", "character", "print", None)
# Methods that change files, or reach attributes by name.
_DOUBTFUL = frozenset({"lchmod", "copy_into", "move", "move_into", "write_c14n", "get_field"})
_TAKES_PATH = frozenset({"read", "add", "put", "upload_file"})
_VIEWS = frozenset({"items", "values", "copy", "get", "pop"})


def attribute_of(program: Program, owner: AbstractValue, name: str) -> AbstractValue:
    private = name.startswith("_") and name not in _HARMLESS_DUNDERS
    if (private and (owner.name or name.startswith("__"))) or name.startswith(("f_", "gi_")):
        program.doubt(name)
    if not owner.name:
        if program.method(name) not in INERT:
            program.doubt(name)
        if name == "parent":
            return parent_of(owner)
        keeps = name in ("path", "stdout") or owner.kind in ("socket", "connection")
        return owner if keeps else abstract.vague([owner])
    if name == "__dict__":
        return owner
    reexported = owner.name == "builtins" or name.lstrip("_") in REEXPORTED
    full = name.lstrip("_") if reexported and "__" not in name else f"{owner.name}.{name}"
    full = full.removeprefix("builtins.")
    if full.startswith("sys.stdin"):
        return program.input()
    if full in ("sys.stdout", "sys.stderr"):
        return AbstractValue(name=full, kind="output")
    if full in ("os.environ", "os.environb"):
        return ENVIRONMENT._replace(name="os.environ")
    return abstract.literal("/") if full == "os.sep" else AbstractValue(name=full[:200])


def call_method(
    program: Program,
    owner: AbstractValue,
    name: str,
    args: Sequence[AbstractValue],
    named: Mapping[str, AbstractValue],
) -> AbstractValue:
    if result := use_handle(Use(program, name, args, named), owner):
        return result
    operation = "move" if name == "replace" and len(args) == 1 else program.method(name)
    if operation == "move" and not _may_be_path(owner):
        # Tables, dates and expressions have these methods too.
        program.doubt(name)
    elif operation:
        return perform(operation, Use(program, name, [owner, *args], named))
    program.weigh_unlisted(name, args, named)
    if name.startswith("__") or name.endswith("link_to") or name in _DOUBTFUL:
        program.doubt(name)
    if name in ("system", "popen") and args:
        return program.shell(args[0])
    if name in _TAKES_PATH and owner.text is None:
        _hand_over(program, args)
    if name == "write":
        program.show(args)
    if name in _VIEWS and owner.items is None:
        picks_one = name in ("get", "pop") and owner.values == ENVIRONMENT.values and args
        return program.environment_variable(args[0]) if picks_one else abstract.vague([owner])
    program.spend(len(owner.values[0].text) >> 10)
    return strings.string_method(name, owner, args) or abstract.vague([owner, *args])


def _may_be_path(obj: AbstractValue) -> bool:
    listed = any(source.origin == "listing" for each in obj.values for source in each.sources)
    return listed or obj.kind == "path" or any(each.text != abstract.GAP for each in obj.values)


def _hand_over(program: Program, args: Sequence[AbstractValue]) -> None:
    """A library that is given one of the home's hidden files by name is taken to read it."""
    call = program.call
    for path in args[0].values if args else ():
        if path.text.startswith(call.scene.home + "/."):
            call.read(path, Trait.RECURSIVE)


def is_data(program: Program, name: str) -> bool:
    """Whether a library's name is a constant, a stream or a harmless function."""
    plain = name.startswith("sys.") and not name.startswith("sys.modules")
    return plain or name == "os.environ" or name.isupper() or program.operation(name) is not None
