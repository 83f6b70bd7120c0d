"""What a call does, once `expressions` has found its function and its arguments."""

from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.abstract import ANYTHING, GAP, AbstractValue
from guard_gateway.programs.languages.handles import use_handle
from guard_gateway.programs.languages.operations import perform
from guard_gateway.programs.languages.program import Program, Use

INERT = ("pure", "opaque", "same", "print", "input", "character", None)
_ACTING_ON_PROCESS = frozenset({"abort", "binding", "dlopen", "execve", "setuid", "umask"})


class Calls:
    """The calls of one program. It shares `names` with the reader, since Perl's `open` sets one.

    Attributes:
        runs_unknown: Whether any runs text of which nothing is known.
    """

    def __init__(self, program: Program, names: dict[str, AbstractValue]) -> None:
        self.runs_unknown = False
        self._program = program
        self._language = program.language
        self._names = names

    def apply(
        self,
        function: AbstractValue,
        owner: AbstractValue | None,
        method: str,
        args: list[AbstractValue],
    ) -> AbstractValue:
        program, name = self._program, function.name
        if self._language == "php":
            # In PHP a string can stand for the function of that name.
            name = function.text or name
            if name in ("array_map", "call_user_func") and args and args[0].text:
                return self._perform(args[0].text, [abstract.member(each) for each in args[1:]])
        for each in args:
            if each.name and program.operation(each.name) not in INERT:
                self._perform(
                    each.name, [abstract.member(owner or abstract.either(args[1:] or args))]
                )
            elif self._is_unlisted(each.name):
                program.doubt(each.name)
        if method in ("send", "public_send", "__send__") and name and args and args[0].text:
            return self._perform(f"{name.rpartition('.')[0]}.{args[0].text}", args[1:])
        if name and program.operation(name):
            return self._perform(name, args)
        if program.method(method) != "destroy_data":
            program.weigh_unlisted(name or method, args)
        if owner is None:
            local = function.kind == "function" and not name
            return (
                abstract.vague([function, *args]) if local else program.not_understood(name, args)
            )
        return self._method(owner, method, args)

    def _is_unlisted(self, name: str) -> bool:
        """Whether a name belongs to a library, and so may be a function with an effect."""
        module = name.partition(".")[0]
        if module == "process":
            return name.partition(".")[2] in _ACTING_ON_PROCESS
        known = self._program.knows_module(module)
        return known and not self._program.operation(name)

    def _perform(self, name: str, args: list[AbstractValue]) -> AbstractValue:
        program = self._program
        operation = program.operation(name)
        if operation is None:
            return program.not_understood(name, args)
        if operation == "evaluate" and not args and self._language == "perl":
            args = [abstract.vague([program.input()])]
        if operation in ("evaluate", "shell") and args:
            self.runs_unknown |= any(each.text == GAP for each in args[0].values)
        if self._language == "perl" and operation == "print" and args and args[0].kind == "w":
            return use_handle(Use(program, "", args[1:]), args[0]) or ANYTHING
        result = perform(operation, Use(program, name, args))
        if self._language == "perl" and operation in ("open", "socket") and args and args[0].name:
            self._names[args[0].name] = result
        return result

    def _method(
        self, owner: AbstractValue, method: str, args: list[AbstractValue]
    ) -> AbstractValue:
        program = self._program
        if result := use_handle(Use(program, method, args), owner):
            return result
        for each in args:
            if method == "pipe" and (result := use_handle(Use(program, method, [owner]), each)):
                return result
        operation = program.method(method)
        if operation in ("pure", "opaque") or operation is None:
            if owner.name and program.knows_module(owner.name):
                return program.not_understood(f"{owner.name}.{method}", args)
            if result := strings.string_method(method, owner, args):
                return result
        if operation is None:
            return program.not_understood(method, [owner, *args])
        # Where the receiver is a module or a client, it is no argument.
        counted = operation in ("pure", "sql", "decode") or not args
        if operation not in INERT:
            program.doubt(method)
        return perform(operation, Use(program, method, [owner, *args] if counted else args))
