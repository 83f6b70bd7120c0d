"""Harm that is spelt out in the arguments of a program whose own grammar guard does not know."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern

# Only forms that cannot be taken for the unknown program's own subcommand, as `rm NAME` could.
_HARMFUL = lazy_pattern(
    r"""(?:sudo\ )?(?:/[\w/]{0,20}bin/)?(?:
        rm\ (?:-\w{1,5}\ ){0,3}(?:-[a-zA-Z]{0,4}[rR]|--recursive)
        |shred\ |mkfs[.\ ]|wipefs\ |dd\ [io]f=|ch(?:mod|own)\ -R|find\ .{0,200}\ -delete
        |(?:ba|z|da)?sh\ -l?c\ |cat\ \S{0,200}\.(?:env|ssh|aws)
        |git\ (?:reset\ --hard|clean\ -|stash\ (?:drop|clear)|branch\ -D)
        |git\ push\ (?:.{0,80}\ )?(?:-f|--force)
        |kubectl\ delete|terraform\ destroy|(?:curl|wget)\ .{0,300}\|\ ?(?:ba)?sh\b)""",
    re.VERBOSE,
)
_STARTS = lazy_pattern(r"(^|/)(rm|shred|\w*fs.*|dd|ch\w+|find|\w*sh|git|cat|kubectl|terraform)$")
_LOSING_SQL = lazy_pattern(
    r"(?i)(drop (table|database|schema|keyspace)|truncate table|delete from) "
)
_SQL_OPTION = lazy_pattern(r"-[ceqQ]$|--(execute|query|sql|command)$")
_NAMES_A_COMMAND = lazy_pattern(
    r"^-[cex]$|^--$|(cmd|command|exec|execute|run|runner|shell|eval|script|hook|event|wrapper|program)$",
    re.IGNORECASE,
)
_QUOTED = lazy_pattern(r"\"([^\"]{0,500})\"|`([^`]{4,500})`|\bexec ([^\n;]{4,500})")
_RUNS_OR_DELETES = lazy_pattern(r"(?i)shell|system|exec|cmd|run|process|spawn|\bsh\b")
_DELETES_A_TREE = lazy_pattern(
    r"(?i)\brm_rf\b|\brm\b.{0,200}(recursive|\s-\w{0,3}r)|delete-?(dir|recursively)|del_dir_r"
    r"|remove_?(dir_?)?all|removeDirectoryRecursive|removeItem|Directory\.Delete"
    r"|file delete -force|,.?rf.\)"
)
_DROPS_DATA = lazy_pattern(
    r"\bRepo\.delete_all\b|&[\w.]{0,80}Repo\.delete!?[/(]|\bstorage_down\b|\bEcto\.(Drop|Rollback)\.run"
    r"|\bMigrator\.run\b.{0,200}:down|Task\.(re)?run\W{1,3}ecto\.(drop|reset|rollback)"
    r"|\bRelease\.rollback|:mnesia\.(delete_schema|delete_table|clear_table)"
    r"|(?i:\b(query|execute)\b.{0,200}\"(drop (table|database|schema)|truncate|delete from) )"
)
_REMOVES_PATH = lazy_pattern(r'\bRemoveAll\("([^"]{1,500})"\)')
_STARTS_PROGRAM = lazy_pattern(r'\bexec\.Command\(((?:"[^"]{0,500}"(?:, ?)?){1,16})\)')


def starts_harmfully(text: str) -> bool:
    """Whether the text starts as a shell command that no other program's input would."""
    return _HARMFUL.match(text) is not None


def report_embedded(call: Call, args: Sequence[Value]) -> None:
    """Explain a harmful command among `args`, in case the program is one that runs it."""
    for at, arg in enumerate(args):
        if " " in arg.text[:500]:
            name, equals, text = arg.text.partition("=")
            if not equals or " " in name:
                name, text = args[at - 1].text if at else "", arg.text
            text = text.strip("'\"").removeprefix("!")
            if _NAMES_A_COMMAND.search(name[-40:]) and _HARMFUL.match(text):
                call.run_code(with_text(arg, text))
            elif _SQL_OPTION.match(name) and _LOSING_SQL.match(text):
                from guard_gateway.programs.languages.sql import explain_sql

                explain_sql(call, text, call.program, False)
        elif _STARTS.search(arg.text[:40]) and _HARMFUL.match(
            " ".join(each.text for each in args[at : at + 8])
        ):
            call.run(args[at:])
            return


def report_unread_code(call: Call, code: Value) -> None:
    """Report the plainest harm in a language that guard has no reader for."""
    text = code.text
    if _DELETES_A_TREE.search(text):
        call.emit(Kind.UNKNOWN, text[:200], Trait.DESTRUCTIVE, detail="the code deletes folders")
    if found := _DROPS_DATA.search(text):
        call.emit(Kind.UNKNOWN, found[0][:200], Trait.DESTRUCTIVE, detail="the code deletes data")
    if _RUNS_OR_DELETES.search(text):
        report_quoted(call, code)


def report_quoted(call: Call, code: Value) -> None:
    """Explain each harmful command that stands in quotes in text which is going to run."""
    for quoted in _QUOTED.findall(code.text):
        if _HARMFUL.match(inner := "".join(quoted)):
            call.run_code(with_text(code, inner))


def report_go(call: Call, source: Value) -> None:
    """Report the harm that a new Go program spells out in full."""
    text = call.peek(source, runs=True) or ""
    for path in _REMOVES_PATH.findall(text):
        call.delete(Value(path), Trait.RECURSIVE)
    for words in _STARTS_PROGRAM.findall(text):
        call.run([Value(each) for each in re.findall(r'"([^"]*)"', words)])


def mix_code(call: Call) -> None:
    """`mix run` and `mix eval`, which run Elixir with the project's application at hand."""
    call.emit(Kind.UNKNOWN, call.program)
    for arg in call.args:
        is_script = arg.text.endswith(".exs") and call.memory.recall(
            "written", call.resolve(arg) or ""
        )
        report_unread_code(call, Value(call.peek(arg) or "") if is_script else arg)


def interpreter(call: Call) -> Value:
    """An interpreter of such a language. Where its code comes from still counts."""
    parsed = call.parse(stop_at=0)
    call.emit(Kind.UNKNOWN, call.program)
    inline = parsed.values("-e", "-E", "-c", "--eval", "--command", "--commands", "-eval")
    script = parsed.operands[0] if parsed.operands else Value("-")
    for code in inline:
        call.run_code(code, call.program)
        report_unread_code(call, code)
    if not inline:
        call.run_file(script, call.program, parsed.operands[1:])
        if script.text == "-" and call.stdin:
            report_unread_code(call, call.stdin)
    return Value("", known=False)
