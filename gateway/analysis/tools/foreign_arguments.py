"""What the arguments of a tool that guard does not know are: paths, commands, SQL or prose."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guard_gateway.analysis.tools.foreign_names import by_word, words_of
from guard_gateway.datatypes.action import Action
from guard_gateway.text.windows_paths import WINDOWS, has_drive, is_absolute, standard
from guard_gateway.text.words import word_set
from guard_gateway.workspace.folders import Scene

URL = re.compile(r"(https?|wss?|s?ftp)://\S+")
ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,200}")

# What an argument is, by the last word of its name.
_ROLES = by_word(
    {
        "path": "path paths filepath file files filename filenames dir directory folder source src"
        " from attachment attachments",
        "target": "destination dest dst target to output",
        "command": "command commands cmd cmdline commandline shell bash",
        "code": "code script snippet",
        "sql": "sql query queries statement statements q cypher",
        "url": "url urls uri endpoint href link webhook",
        "content": "content contents text data body",
        "prose": "observations observation message title description note notes thought summary",
    }
)
# The tools of the reference filesystem server, whose names and arguments many others copy.
_FILE_TOOLS = {
    name: word_set(keys)
    for names, keys in (
        ("read_file read_text_file read_media_file", "path head tail"),
        ("read_multiple_files", "paths"),
        ("list_directory list_directory_with_sizes get_file_info", "path sortBy"),
        ("directory_tree search_files", "path pattern excludePatterns"),
        ("list_allowed_directories", ""),
        ("create_directory", "path"),
        ("write_file", "path content"),
        ("edit_file", "path edits dryRun"),
        ("move_file", "source destination"),
    )
    for name in names.split()
}
# With one of these arguments, a path is in a repository or bucket, not on this machine.
_HOSTED = word_set("owner repo repository bucket project_id projectid drive_id")
_ON_FILES = word_set("file files directory folder")
_DATABASES = word_set(
    """sql db database table migration pg postgres postgresql mysql mariadb sqlite duckdb mssql
    oracle clickhouse snowflake bigquery supabase neon"""
)
_SQL = re.compile(
    r"[\s(;]{0,99}(--|/\*|(select|with|insert|update|delete|drop|truncate|alter|create|grant|revoke"
    r"|begin|start|commit|rollback|end|use|show|replace|merge|copy|call|do|set|explain|pragma"
    r"|attach|exec|execute|declare|lock|vacuum|analyze)[\s;/])",
    re.IGNORECASE,
)
_LONGEST_PATH = 4096


class Argument(NamedTuple):
    """A string among a tool's arguments, with the words of the name that it stands under."""

    name: tuple[str, ...]
    role: str
    text: str


def arguments_in(given: Mapping[str, Any]) -> Iterator[Argument]:
    pending: list[tuple[tuple[str, ...], Any]] = [((), given)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield Argument(name, _role(name), value)
        elif isinstance(value, Mapping):
            pending += [(words_of(str(key)), each) for key, each in reversed(list(value.items()))]
        elif isinstance(value, list | tuple):
            pending += [(name, each) for each in reversed(value)]


def _role(name: tuple[str, ...]) -> str:
    if not name:
        return ""
    if name[0] == "sql" or name == ("query", "string"):
        return "sql"
    leads = name[-2:] in (("file", "name"), ("command", "line"))
    role = "path" if name[:2] == ("path", "in") else _ROLES.get(name[-2 if leads else -1], "")
    is_target = role == "path" and (name[0] == "new" or _ROLES.get(name[0]) == "target")
    return "target" if is_target else role


def is_hosted(action: Action) -> bool:
    return not _HOSTED.isdisjoint(str(key).lower() for key in action.arguments)


def is_file_tool(action: Action) -> bool:
    """Whether the call has a filesystem tool's name, and no argument but that tool's."""
    keys = _FILE_TOOLS.get(action.tool)
    return action.kind == "mcp" and keys is not None and keys.issuperset(action.arguments)


def local_paths(
    action: Action, words: Sequence[str], arguments: Sequence[Argument], scene: Scene
) -> list[Argument]:
    """The arguments that name paths on this machine."""
    spelt = "_".join(("", *words))
    own = next((keys for name, keys in _FILE_TOOLS.items() if spelt.endswith(f"_{name}")), ())
    if not {"path", "paths", "source"}.isdisjoint(key for key in own if key in action.arguments):
        # Such a tool ignores any other argument, so none may change how its own are read.
        return [
            path if "_".join(each.name) in own else path._replace(role="path")
            for each in arguments
            if each.role in ("path", "target")
            for path in _spellings(each)
        ]
    hosted = is_hosted(action)
    uploads = not {"upload", "put", "attach"}.isdisjoint(words)
    is_relation = {("from",), ("to",)} <= {each.name for each in arguments} and "create" in words
    found = []
    for each in arguments:
        if is_relation and each.name in (("from",), ("to",)):
            continue
        is_file = "file" in words and len(arguments) == 1 and each.name in (("name",), ("uri",))
        spellings = _spellings(each._replace(role="path") if is_file else each)
        is_here = not hosted or "local" in each.name or (uploads and "file" in each.name)
        found += [path for path in spellings if _is_path(path, words, scene, here=is_here)]
    return found


def _spellings(argument: Argument) -> list[Argument]:
    """Servers trim blanks and quotes, and fold `..` before the system follows links."""
    text = argument.text
    spellings = [text]
    if argument.role in ("path", "target") and "://" not in text and text.strip():
        trimmed = text.strip().strip("'\"")
        if trimmed != text or ".." in text or len(text) >= _LONGEST_PATH:
            spellings.insert(0, os.path.normpath(trimmed))
    fit = (x for x in dict.fromkeys(spellings) if 0 < len(x) < _LONGEST_PATH)
    return [argument._replace(text=each) for each in fit]


def _is_path(argument: Argument, words: Sequence[str], scene: Scene, *, here: bool) -> bool:
    text = argument.text
    if "\n" in text or URL.match(text) or ADDRESS.fullmatch(text):
        return False
    if WINDOWS and is_absolute(text) and standard(text)[1:3] == ":/":
        return argument.role in ("path", "target", "url") or (not argument.role and has_drive(text))
    if text.startswith(("/", "~/", "file://")):
        is_users = text[0] != "/" or text.startswith(scene.home + "/")
        # Routes, pages and cloud folders look like paths too, but start in no folder that is here.
        if not (is_users or (here and ("file" in words or _starts_here(text)))):
            return False
        return argument.role in ("path", "target", "url") or (not argument.role and " " not in text)
    if not here or argument.role not in ("path", "target"):
        return False
    vague = argument.name[-1] in ("source", "from", "to", "target", "output")
    return not vague or not _ON_FILES.isdisjoint(words) or "." in text or "/" in text


def _starts_here(path: str) -> bool:
    return os.path.lexists("/" + os.path.normpath(path).lstrip("/").partition("/")[0])


def is_sql(argument: Argument, words: Sequence[str], server: Sequence[str]) -> bool:
    """A `query` is as often a question, which may well start with "delete from"."""
    start = _SQL.match(argument.text)
    if argument.role not in ("sql", "command", "code") or not start:
        return False
    if argument.name not in (("query",), ("q",), ("queries",)):
        return True
    if not {"search", "docs", "documentation"}.isdisjoint(words):
        return False
    runs = not {"query", "execute", "exec", "run"}.isdisjoint(words)
    return runs or start[0].isupper() or not _DATABASES.isdisjoint((*words, *server))
