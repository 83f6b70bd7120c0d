"""Reads a shell script and reports every command that it could run."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from guard_gateway.datatypes.limits import MAX_COMMAND, MAX_NESTING, MAX_SCRIPT
from guard_gateway.shell.commands import UNKNOWN, Listener, Redirect, Value
from guard_gateway.shell.descriptors import Pipe, initial_table, kept_open
from guard_gateway.shell.interpreter import Interpreter
from guard_gateway.shell.nesting import Nesting
from guard_gateway.shell.state import State, WorkLimit
from guard_gateway.shell.syntax import TooComplex
from guard_gateway.shell.variables import Content, Variables
from guard_gateway.text.windows_paths import WINDOWS, for_shell


class Ending(NamedTuple):
    """What a script prints, and the folder that it ends in, if that is certain."""

    output: Value
    cwd: str | None


def read_script(
    text: str,
    listener: Listener,
    *,
    cwd: str | None,
    variables: Mapping[str, Value],
    args: Sequence[Value] = (),
    stdin: Value | None = None,
    redirects: Sequence[Redirect] = (),
    captured: bool = False,
    depth: int = 0,
    is_folder: Callable[[str], bool] | None = None,
    name: str = "bash",
    prunes: bool = False,
    sourced: Callable[[str], str | None] | None = None,
) -> Ending:
    """Tell `listener` of each simple command in `text`, in order. Nothing is run.

    Text that is malformed or past a limit goes to `listener.unreadable`, and the commands that can
    be made out are still reported.

    Args:
        variables: The variables whose values are known. Any other is unknown.
        args: `$1` and onward; `name` is `$0`.
        redirects: Files that the caller has opened for the script.
        captured: Whether the script's output goes to a pipe or substitution.
        depth: How many scripts this one is nested in.
        is_folder: Whether a `cd` to a path is sure to work. Where it is not, the commands after
            `cd path;` are reported in both folders.
        prunes: Leave out code that the script's arguments plainly keep from running.
        sourced: The text at a path, if what it sets is to be followed when it is sourced.
    """
    if len(text) > MAX_SCRIPT:
        listener.unreadable(text, f"it is longer than {MAX_SCRIPT >> 20} MiB", past_limit=True)
        return Ending(UNKNOWN, None)
    if depth > MAX_NESTING:
        listener.unreadable(
            text, f"it is nested more than {MAX_NESTING} levels deep", past_limit=True
        )
        return Ending(UNKNOWN, None)
    if WINDOWS:
        cwd = cwd and for_shell(cwd)
        if (home := variables.get("HOME")) and home.known:
            variables = {**variables, "HOME": Value(for_shell(home.text))}
    known: dict[str, tuple[Content, ...]] = {key: ((value,),) for key, value in variables.items()}
    for own in ("PWD", "IFS"):
        known.pop(own, None)
    known["@"], known["0"] = (tuple(args),), ((Value(name),),)
    known.setdefault("BASH_SOURCE", known["0"])
    output = Pipe(0, captured)
    table = initial_table(stdin, redirects, output)
    state = State((cwd,), Variables(known), kept_open(table) if redirects else table)
    budget = WorkLimit(min(len(text), MAX_COMMAND))
    interpreter = Interpreter(listener, is_folder or (lambda _: False), budget, prunes, sourced)
    try:
        last = interpreter.run_script(text, state, Nesting(depth, []))
    except TooComplex as error:
        listener.unreadable(text, str(error), past_limit=True)
    except RecursionError:
        # The limit on nesting leaves room on the stack, unless the caller has used most of it.
        listener.unreadable(text, "it is nested deeper than can be followed", past_limit=True)
    else:
        return Ending(output.content(), last.folders[0] if len(last.folders) == 1 else None)
    return Ending(UNKNOWN, None)
