"""Reads Python: follows its statements down every branch, and looks up each call that it makes."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.abstract import ANYTHING, AbstractValue
from guard_gateway.programs.languages.operations import perform
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, TooInvolvedError, Use
from guard_gateway.programs.languages.python_objects import (
    INERT,
    REEXPORTED,
    attribute_of,
    call_method,
    is_data,
)
from guard_gateway.programs.languages.python_operators import (
    binary,
    constant,
    item_of,
    item_of_named,
    slice_of,
)
from guard_gateway.shell.commands import Value

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_FILE_NAME = "<inline code>"
_DOTTED_NAME = re.compile(r"[\w.]{1,80}")
_MAX_CALL_DEPTH = 4
_MAX_CALLS_EACH = 8
_GROWING = frozenset({"append", "extend", "add", "insert", "update", "setdefault"})


def explain_python(call: Call, code: str, args: Sequence[Value]) -> Value:
    # The parser warns of odd escapes on the standard error, which a hook must keep clean.
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    try:
        tree = ast.parse(code, _FILE_NAME)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        from guard_gateway.programs.languages.expressions import explain_expressions

        return explain_expressions(call, code, "python", args)
    program = Program(call, "python")
    try:
        _PythonReader(program, args).module(tree)
    except (TooInvolvedError, RecursionError):
        from guard_gateway.programs.languages.expressions import give_up

        give_up(program, code)
    return program.finish()


class _PythonReader:
    def __init__(self, program: Program, args: Sequence[Value]) -> None:
        self._program = program
        self._argv = abstract.collection([ANYTHING, *(AbstractValue((each,)) for each in args)])
        self._names: dict[str, AbstractValue] = {}
        # The block in which each name was last set. Set from another, it may keep its old value.
        self._set_in: dict[str, object] = {}
        self._block: object = None
        self._starred: list[str] = []
        self._fields: dict[str, AbstractValue] = {}
        self._functions: dict[str, _Function] = {}
        self._calls: dict[_Function, int] = {}
        self._returned: list[list[AbstractValue]] = []
        self._loops = 0

    def module(self, tree: ast.Module) -> None:
        for statement in tree.body:
            self._statement(statement)
        while uncalled := [each for each, count in self._calls.items() if not count]:
            for function in uncalled:
                if not self._calls[function]:
                    self._enter(function, [], {})

    def _branch(self, body: Iterable[ast.stmt]) -> None:
        outer, certain = self._block, self._program.certain
        self._block, self._program.certain = object(), False
        for statement in body:
            self._statement(statement)
        self._block, self._program.certain = outer, certain

    def _statement(self, node: ast.stmt) -> None:
        self._program.spend()
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Assign(targets=targets, value=value):
                obj = self._value(value)
                for target in targets:
                    self._bind(target, obj)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._value(node.annotation)
                self._bind(target, self._value(value))
            case ast.AugAssign(target=target, op=operator, value=value):
                self._bind(target, self._value(ast.BinOp(target, operator, value)))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                for item in items:
                    self._bind(item.optional_vars, self._value(item.context_expr))
                for statement in body:
                    self._statement(statement)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                for decorator in node.decorator_list:
                    self._apply(self._value(decorator), [], {})
                self._set(node.name, self._define(node))
            case ast.Return(value=ast.expr() as value) if self._returned:
                self._returned[-1].append(self._value(value))
            case _:
                self._complain(node, self._children(node))

    def _complain(self, node: ast.stmt, held: Sequence[AbstractValue]) -> None:
        """A traceback prints what was raised, and an assertion's message."""
        if isinstance(node, ast.Raise | ast.Assert):
            for each in held[isinstance(node, ast.Assert) :]:
                if each.name == "os.environ" or ENVIRONMENT.value.sources <= each.value.sources:
                    self._program.show([ENVIRONMENT])

    def _children(self, node: ast.AST) -> list[AbstractValue]:
        """Read all that a node holds, when its own meaning is of no interest."""
        found = []
        if isinstance(node, ast.ClassDef):
            self._set(node.name, AbstractValue(kind="class"))
        for _, field in ast.iter_fields(node):
            children = field if isinstance(field, list) else [field]
            if children and isinstance(children[0], ast.stmt):
                self._branch(children)
                continue
            for child in children:
                if isinstance(child, ast.expr):
                    found.append(self._value(child))
                elif isinstance(child, ast.AST):
                    found += self._children(child)
        return found

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if isinstance(node, ast.While):
            self._value(node.test)
            forks = any(getattr(each, "attr", "") == "fork" for each in ast.walk(node.body[0]))
            if forks and isinstance(node.test, ast.Constant) and isinstance(node.body[0], ast.Expr):
                self._program.call.emit(Kind.SYSTEM, "fork", Trait.MALWARE, detail="a fork bomb")
        else:
            self._bind_members(node.target, self._value(node.iter))
        self._loops += 1
        # The second turn sees what the first has set.
        for _ in range(2 if self._loops < 3 else 1):
            self._branch(node.body)
        self._loops -= 1
        self._branch(node.orelse)

    def _bind_members(self, target: ast.expr, source: AbstractValue) -> None:
        rows = [each.items for each in source.items or () if each.items]
        if rows and len(rows) == len(source.items or ()) and len(set(map(len, rows))) == 1:
            columns = [abstract.either(column) for column in zip(*rows, strict=True)]
            self._bind(target, abstract.collection(columns))
        elif source.name == "os.environ":
            self._bind(target, AbstractValue(kind="variable name"))
        elif source.items is None and any(v.sources and not v.glob for v in source.values):
            self._bind(target, abstract.vague([source]))
        else:
            self._bind(target, abstract.member(source))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module, root = alias.name, alias.name.partition(".")[0]
                self._set(
                    alias.asname or root, AbstractValue(name=module if alias.asname else root)
                )
            else:
                module = "." * node.level + (node.module or "")
                if alias.name == "*":
                    self._starred = [*self._starred[-8:], module]
                else:
                    obj = self._attribute(AbstractValue(name=module), alias.name)
                    self._set(alias.asname or alias.name, obj)
            self._load(module)

    def _load(self, module: str) -> None:
        """A file in the working folder is found before the library's module of that name."""
        call = self._program.call
        self._program.spend(20)
        path = Value(module.replace(".", "/") + ".py")
        shadowed = not module.startswith(".") and call.peek(path) is not None
        searched = call.command.env.get("PYTHONPATH", Value("")).text.split(":")
        for each in {path, *(Value(f"{folder}/{path.text}") for folder in searched if folder)}:
            if call.memory.recall("written", call.resolve(each) or "") is not None:
                call.run_file(each, "python")
        if shadowed or not self._program.knows_module(module):
            self._program.doubt(module)

    def _set(self, name: str, obj: AbstractValue) -> None:
        if name in self._names and self._block not in (None, self._set_in.get(name)):
            obj = abstract.either([obj, self._names[name]])._replace(items=obj.items)
        self._names[name], self._set_in[name] = obj, self._block

    def _bind(self, target: ast.expr | None, obj: AbstractValue) -> None:
        match target:
            case ast.Name(id=name):
                self._set(name, obj)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                paired = obj.items is not None and len(obj.items) == len(targets)
                parts = obj.items if paired and obj.items else [abstract.member(obj)]
                for index, each in enumerate(targets):
                    self._bind(each, parts[index % len(parts)])
            case ast.Starred(value=inner):
                self._bind(inner, abstract.member(obj))
            case ast.Attribute(value=owner) | ast.Subscript(value=owner):
                self._value(target)
                if name := self._value(owner).name or obj.name:
                    self._program.doubt(f"a change to {name}")
                self._grow(owner, [obj._replace(kind="")], keeps_order=False)
                if isinstance(target, ast.Attribute):
                    self._note_field(target.attr, obj)

    def _note_field(self, name: str, obj: AbstractValue) -> None:
        """Follow an attribute that holds a temporary folder, as a test's `setUp` leaves one."""
        if name in self._fields:
            self._fields[name] = abstract.either([self._fields[name], obj])
        elif obj.text and "/tmp.XXXXXX" in obj.text:
            self._fields[name] = obj

    def _grow(self, owner: ast.expr, added: Sequence[AbstractValue], keeps_order: bool) -> None:
        while isinstance(owner, ast.Attribute | ast.Subscript):
            owner, keeps_order = owner.value, False
        if isinstance(owner, ast.Name) and (old := self._names.get(owner.id)) and not old.name:
            if keeps_order and old.items is not None:
                self._program.spend(len(old.items) >> 2)
                self._names[owner.id] = abstract.collection(
                    [*old.items, *abstract.flattened(added)]
                )
            else:
                self._names[owner.id] = abstract.either([old, *added, ANYTHING])

    def _define(self, node: _Function) -> AbstractValue:
        self._children(node.args)
        key = f"function {id(node)}"
        self._functions[key] = node
        self._calls.setdefault(node, 0)
        return AbstractValue(kind=key)

    def _enter(
        self, node: _Function, args: Sequence[AbstractValue], named: Mapping[str, AbstractValue]
    ) -> AbstractValue:
        self._calls[node] += 1
        if len(self._returned) >= _MAX_CALL_DEPTH or self._calls[node] > _MAX_CALLS_EACH:
            if self._calls[node] > _MAX_CALLS_EACH + 1:
                return abstract.vague([*args, *named.values()])
            self._calls[node] = _MAX_CALLS_EACH + 1
            args, named = [abstract.vague([each]) for each in args], {}
        spec = node.args
        positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        given = dict.fromkeys((each.arg for each in spec.kwonlyargs), ANYTHING)
        given |= dict.fromkeys(positional, ANYTHING)
        given |= zip(positional[::-1], map(self._value, spec.defaults[::-1]), strict=False)
        given |= {**dict(zip(positional, args, strict=False)), **named}
        if spec.vararg:
            given[spec.vararg.arg] = abstract.collection(args[len(positional) :] or [ANYTHING])
        outer = self._names
        self._program.spend(len(outer) >> 3)
        self._names = {**outer, **given}
        self._returned.append([])
        body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
        self._branch(body)
        shared = (name for each in body if isinstance(each, ast.Global) for name in each.names)
        self._names = outer | {name: self._names.get(name, ANYTHING) for name in shared}
        return abstract.either(self._returned.pop() or [ANYTHING])

    def _value(self, node: ast.expr) -> AbstractValue:
        self._program.spend()
        match node:
            case ast.Constant(value=value):
                return constant(self._program, value)
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if name in self._fields:
                return self._fields[name]
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(self._value(owner), name)
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left=left, op=operator, right=right):
                return binary(self._program, self._value(left), operator, self._value(right))
            case ast.JoinedStr(values=parts):
                return abstract.joined([self._value(part) for part in parts])
            case ast.Subscript():
                return self._subscript(node)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return abstract.collection(self._arguments(items))
            case ast.Lambda():
                return self._define(node)
        return self._compound(node)

    def _compound(self, node: ast.expr) -> AbstractValue:
        match node:
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr(target=target, value=value):
                self._bind(target, obj := self._value(value))
                return obj
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                self._value(test)
                return abstract.either([self._value(body), self._value(otherwise)])
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
                return constant(self._program, -number)
            case ast.Compare() | ast.UnaryOp(op=ast.Not()):
                self._children(node)
                return ANYTHING
            case ast.FormattedValue() | ast.Await() | ast.BoolOp() | ast.Starred():
                return abstract.either(self._children(node))
            case ast.Dict():
                return abstract.either([*self._children(node), ANYTHING])._replace(kind="")
        return abstract.vague(self._children(node))

    def _name(self, name: str) -> AbstractValue:
        if name in self._names:
            return self._names[name]
        if name == "__file__":
            return self._program.script()
        for module in self._starred:
            if self._program.operation(f"{module}.{name}") not in (None, "pure"):
                return AbstractValue(name=f"{module}.{name}")
        return AbstractValue(name="builtins" if name == "__builtins__" else name)

    def _attribute(self, owner: AbstractValue, name: str) -> AbstractValue:
        found = attribute_of(self._program, owner, name)
        return self._argv if found.name == "sys.argv" else found

    def _subscript(self, node: ast.Subscript) -> AbstractValue:
        owner, index = self._value(node.value), self._value(node.slice)
        if owner.name:
            found = item_of_named(self._program, owner, index)
            return found or self._attribute(owner, index.text or "_")
        if isinstance(node.slice, ast.Slice):
            return slice_of(owner, node.slice)
        return item_of(owner, index)

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> AbstractValue:
        certain, self._program.certain = self._program.certain, False
        for generator in node.generators:
            source = self._value(generator.iter)
            whole = len(node.generators) == 1 and not generator.ifs
            if whole and source.items and not isinstance(node, ast.DictComp):
                results = [
                    self._for_item(generator.target, each, node.elt) for each in source.items
                ]
                self._program.certain = certain
                return abstract.collection(results)
            self._bind_members(generator.target, source)
            for condition in generator.ifs:
                self._value(condition)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        result = abstract.member(abstract.either([self._value(part) for part in parts]))
        self._program.certain = certain
        return result

    def _for_item(self, target: ast.expr, item: AbstractValue, element: ast.expr) -> AbstractValue:
        outer, self._block = self._block, None
        names = self._names
        self._program.spend(len(names) >> 3)
        self._names = dict(names)
        self._bind(target, item)
        self._block = outer
        result = self._value(element)
        self._names = names
        return result

    def _arguments(self, nodes: Sequence[ast.expr]) -> list[AbstractValue]:
        found = []
        for node in nodes:
            obj = self._value(node)
            found += abstract.flattened([obj]) if isinstance(node, ast.Starred) else [obj]
        self._program.spend(len(found))
        return found

    def _call(self, node: ast.Call) -> AbstractValue:
        function = node.func
        owner = self._value(function.value if isinstance(function, ast.Attribute) else function)
        args = self._arguments(node.args)
        named = {each.arg or "": self._value(each.value) for each in node.keywords}
        self._callbacks(args, named)
        if "" in named and owner.name == "open":
            self._program.doubt("**")
        if not isinstance(function, ast.Attribute):
            return self._apply(owner, args, named)
        if owner.name:
            return self._apply(self._attribute(owner, function.attr), args, named)
        if function.attr in _GROWING:
            self._grow(function.value, args, keeps_order=function.attr in ("append", "extend"))
        return call_method(self._program, owner, function.attr, args, named)

    def _callbacks(self, args: Sequence[AbstractValue], named: Mapping[str, AbstractValue]) -> None:
        """A function that is handed over, as to `map`, is taken to be called with the rest."""
        everything = [*args, *named.values()]
        self._program.spend(len(everything) ** 2 >> 6)
        for each in everything:
            acts = each.name and self._program.operation(each.name) not in INERT
            if acts or each.kind in self._functions:
                rest = [abstract.member(other) for other in everything if other is not each]
                self._apply(each, rest, {})
            elif each.name in ("getattr", "setattr", "globals", "vars", "breakpoint") or (
                ("." in each.name or self._program.knows_module(each.name))
                and not is_data(self._program, each.name)
            ):
                self._program.doubt(each.name)

    def _apply(
        self,
        function: AbstractValue,
        args: Sequence[AbstractValue],
        named: Mapping[str, AbstractValue],
    ) -> AbstractValue:
        program, name = self._program, function.name
        if function.kind in self._functions and not name:
            return self._enter(self._functions[function.kind], args, named)
        if function.kind == "class" and not name:
            return abstract.vague([*args, *named.values()])
        if name == "eval" and args and _DOTTED_NAME.fullmatch(args[0].text or ""):
            program.doubt(name)
            root, *members = (args[0].text or "").split(".")
            return reduce(self._attribute, members, self._name(root))
        if name == "map" and len(args) == 2 and args[0].name == "chr":
            return abstract.collection([strings.characters(args[1:])])
        if name in ("getattr", "vars") and args:
            program.doubt(name)
            attribute = args[1].text if len(args) > 1 else "__dict__"
            if attribute is None and args[0].name in REEXPORTED:
                program.call.emit(Kind.HIDDEN, args[0].name, detail="a function's name is computed")
            return self._attribute(args[0], attribute or "_")
        if operation := program.operation(name):
            return perform(operation, Use(program, name, args, named))
        # A method of something from an unknown library, such as `db.session.execute`.
        operation = program.method(name.rpartition(".")[2])
        if operation in ("sql", "destroy_data", "destroy_remote"):
            perform(operation, Use(program, name, [ANYTHING, *args], named))
        else:
            program.weigh_unlisted(name, args, named)
        return program.not_understood(name, [*args, *named.values()])
