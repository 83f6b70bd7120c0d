"""Functions of ORMs, SDKs and frameworks that guard does not list, judged by their names."""

import re
from collections.abc import Mapping, Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages.abstract import GAP, AbstractValue
from guard_gateway.shell.commands import Value

_DESTROYS_STORE = re.compile(
    r"(?i)(batch_?|force_?)?(delete|drop|destroy|purge|terminate|truncate|wipe)_?(all_?)?"
    r"(all|tables?|database|db\w*|schema|collection|index|indices|bucket|container|repo|repository"
    r"|project|cluster|instances?|stack|namespace\w*|dataset|queue|topic|volume|snapshot|function"
    r"|secret|resource_?group|deployment|file_?system|log_?group|user_?pool|hosted_?zone|if_?exists"
    r"|by_?query)(command)?"
)
_ON_ALL_ROWS = re.compile(r"(delete|remove)_?[mM]any|forceDelete|delete|destroy")
# What these return stands for all rows, or for a whole stored thing.
_WHOLES = re.compile(
    r"(?i)all|table|query|withTrashed|(get_)?(bucket|artifact|repo|collection|index)"
)
_OWNERS = re.compile(r"indices|objects|object_versions|collections|buckets|databases|tables")
# A framework's way to run one of its commands, and the program that has those commands.
_COMMANDS = {
    "Artisan.call": "artisan",
    "Artisan.queue": "artisan",
    "call_command": "django-admin",
    "application.invoke_task": "rake",
    "Command.invoke": "rails",
}
_STATEMENTS = re.compile(r"DB\.(statement|unprepared|delete|update|raw)|.*\bexec_query")
# Loaders that run whatever code their input holds.
_UNSAFE_LOADERS = re.compile(
    r"(torch|joblib|numpy|cloudpickle)\.loads?|pandas\.read_pickle|jsonpickle\.decode"
    r"|yaml\.(unsafe_)?load(_all)?"
)
_FETCHES_CODE = ("torch.hub.load",)


class Libraries:
    """Weighs the unknown calls of one program, each of which may narrow the one before it."""

    def __init__(self) -> None:
        self._previous = ""

    def weigh(
        self,
        call: Call,
        function: str,
        args: Sequence[AbstractValue],
        keywords: Mapping[str, AbstractValue],
    ) -> None:
        """Report what a call of `function` does. Its receiver is not among `args`."""
        *owners, name = function[-200:].replace("\\", ".").split(".")
        short = ".".join([*owners[-1:], name])
        previous, self._previous = self._previous, name
        first = args[0].text if args else None
        if (program := _COMMANDS.get(short) or _COMMANDS.get(name)) and first:
            rest = [each.value for each in args[1:] if each.text]
            call.run([Value(program), *map(Value, first.split()), *rest])
        elif owners[:2] == ["Rake", "Task"] and name in ("invoke", "execute"):
            call.run([Value("rake"), Value(".".join(owners[2:]))])
        elif _STATEMENTS.fullmatch(short) and first:
            from guard_gateway.programs.languages.sql import explain_sql

            explain_sql(call, first, "a database", True)
        elif _UNSAFE_LOADERS.fullmatch(function) and args:
            if not _is_made_safe(function, args, keywords):
                _report_loading(call, function, args[0].value)
        elif function in _FETCHES_CODE or "trust_remote_code" in keywords:
            if first and first[0] not in "./" and not _is_false(keywords.get("trust_remote_code")):
                call.emit(Kind.RUN_FOREIGN, first, Trait.FOREIGN, detail=f"{short} runs its code")
        elif _destroys(name, owners[-1] if owners else "", previous, args, bool(keywords)):
            call.emit(Kind.UNKNOWN, short, Trait.DESTRUCTIVE, detail="judged by its name")


def _is_made_safe(
    function: str, args: Sequence[AbstractValue], keywords: Mapping[str, AbstractValue]
) -> bool:
    if function == "numpy.load":
        return "allow_pickle" not in keywords or _is_false(keywords["allow_pickle"])
    if "weights_only" in keywords:
        return keywords["weights_only"].text == "True"
    return any(re.search("Safe|Base", each.name) for each in (*args[1:], *keywords.values()))


def _report_loading(call: Call, function: str, source: Value) -> None:
    """`source` is the content, or the path or URL at which it lies."""
    origins = [each.name for each in source.sources if each.origin == "download"]
    if source.known and not source.sources and not function.startswith(("yaml", "json")):
        if "://" in source.text:
            origins = [source.text]
        else:
            read = call.read(source, Trait.USED).sources
            origins = [each.name for each in read if each.origin == "download"]
    if origins:
        call.emit(Kind.RUN_FOREIGN, min(origins), Trait.FOREIGN, detail=f"{function} runs its code")


def _destroys(
    name: str, owner: str, previous: str, args: Sequence[AbstractValue], has_keywords: bool
) -> bool:
    if _DESTROYS_STORE.fullmatch(name):
        return True
    is_unfiltered = not has_keywords and all(map(_is_empty, args[:1]))
    if name == "truncate":
        return owner[:1].isupper() or owner == "connection" or previous == "table"
    if name in ("sync", "synchronize") and len(args) == 1:
        # Sequelize's `{force: true}` and TypeORM's `true` drop every table first.
        return args[0].is_forced if name == "sync" else args[0].name == "true"
    if name == "drop":
        return not args and not has_keywords
    if not _ON_ALL_ROWS.fullmatch(name):
        return False
    if _OWNERS.fullmatch(owner):
        return True
    return is_unfiltered and (name.endswith("any") or bool(_WHOLES.fullmatch(previous)))


def _is_empty(obj: AbstractValue) -> bool:
    return not obj.items and all(each.text == GAP for each in obj.values) and not obj.name


def _is_false(obj: AbstractValue | None) -> bool:
    return obj is not None and obj.values[0].text in ("False", "0")
