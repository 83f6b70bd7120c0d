"""Code in languages other than the shell's."""

from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value


def explain_code(call: Call, code: str, language: str, args: Sequence[Value] = ()) -> Value | None:
    """Report what `code` does, and return what it prints.

    Code that is not wholly understood also gives an UNKNOWN effect. Each reader is imported only
    when it is needed.
    """
    match language:
        case "python" | "pypy":
            from guard_gateway.programs.languages.python import explain_python

            return explain_python(call, code, args)
        case "node" | "perl" | "ruby" | "php" | "lua" | "r":
            from guard_gateway.programs.languages.expressions import explain_expressions

            return explain_expressions(call, code, language, args)
        case "awk":
            from guard_gateway.programs.languages.awk import explain_awk

            return explain_awk(call, code, call.stdin)
        case "applescript" | "osascript":
            from guard_gateway.programs.languages.applescript import explain_applescript

            explain_applescript(call, code)
        case "powershell":
            from guard_gateway.programs.languages.powershell import explain_powershell

            return explain_powershell(call, code)
        case "cmd":
            from guard_gateway.programs.languages.batch import explain_batch

            explain_batch(call, code)
        case _:
            call.emit(Kind.UNKNOWN, language, detail="a language that guard does not read")
    return None
