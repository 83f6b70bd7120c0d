"""MCP tools and others that guard does not know, judged by their names and arguments.

All of this is a guess, so an UNKNOWN effect always stands beside the rest.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from guard_gateway.action import Action, Change, Replacement
from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.addresses import is_local
from guard_gateway.programs.embedded import starts_harmfully
from guard_gateway.programs.invocation import Invocation
from guard_gateway.programs.tools import apply_change, fetch, path_word, search
from guard_gateway.programs.vocabulary import word_set
from guard_gateway.shell.commands import Value


def _table(groups: dict[str, str]) -> dict[str, str]:
    return {word: group for group, words in groups.items() for word in words.split()}


_VERBS = _table(
    {
        "read": "read get cat view open show head tail load fetch describe query check parse",
        "list": "list ls tree stat info glob exists find count",
        "search": "search grep",
        "write": "write create save edit append update patch replace insert put touch mkdir set add"
        " modify download export screenshot",
        "move": "move mv rename",
        "copy": "copy cp",
        "delete": "delete del remove rm rmdir unlink trash destroy drop purge truncate"
        " terminate wipe erase flush flushall flushdb uninstall prune revoke",
        "send": "send post upload attach reply forward share submit comment push",
        "merge": "merge",
        "publish": "publish deploy",
        "run": "run exec execute eval evaluate start",
    }
)
# What an argument is, by the last word of its name.
_ROLES = _table(
    {
        "path": "path paths filepath file files filename filenames dir directory folder source src"
        " from attachment attachments",
        "target": "destination dest dst target to output",
        "command": "command commands cmd cmdline commandline shell bash",
        "code": "code script snippet",
        "sql": "sql query queries statement statements",
        "url": "url urls uri endpoint href link webhook",
        "content": "content contents text data body",
    }
)
_LANGUAGES = _table(
    {
        "python": "python py ipython jupyter",
        "node": "node nodejs javascript js typescript",
        "bash": "bash sh shell zsh terminal",
        "powershell": "powershell pwsh",
        "ruby": "ruby",
        "perl": "perl",
    }
)
# With one of these arguments, a relative path is in a repository or bucket, not on this machine.
_HOSTED = frozenset(
    ["owner", "repo", "repository", "bucket", "project_id", "projectid", "drive_id"]
)
_AWAY = {"ssh": Trait.ELSEWHERE, "remote": Trait.ELSEWHERE, "pod": Trait.ELSEWHERE} | {
    "pods": Trait.ELSEWHERE,
    "container": Trait.CONTAINER,
    "sandbox": Trait.CONTAINER,
}
_WRAPPED = {"redis": "redis-cli"} | {
    name: name for name in word_set("kubectl terraform helm gcloud aws az gh")
}
_SLIGHT = word_set(
    """label labels reaction assignee assignees reviewer reviewers breakpoint breakpoints todo tab
    highlight watch listener draft pending cookie cookies cache"""
)
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_SQL = re.compile(
    r"[\s(]{0,99}(--|/\*|(select|with|insert|update|delete|drop|truncate|alter|create|grant|revoke"
    r"|begin|replace|merge|copy|call|do|set|explain|pragma|attach)\s)",
    re.IGNORECASE,
)
_URL = re.compile(r"(https?|wss?|s?ftp)://\S+")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,200}")


class _Argument(NamedTuple):
    """A string among a tool's arguments, with the words of the name that it stands under."""

    name: tuple[str, ...]
    role: str
    text: str


def explain_foreign_tool(call: Invocation, action: Action) -> None:
    label = f"{action.server}/{action.tool}" if action.server else action.tool or "a tool"
    call.emit(Kind.UNKNOWN, label)
    words = _words(action.tool.rpartition("__")[2])
    verb = next((_VERBS[word] for word in words if word in _VERBS), "")
    arguments = list(_strings(action.arguments))
    keys = {str(key).lower() for key in action.arguments}
    hosted = not _HOSTED.isdisjoint(keys)
    on_files = not {"file", "files", "directory", "folder"}.isdisjoint(words)
    files = [each for each in arguments if _is_path(each, hosted=hosted, on_files=on_files)]
    ran = _explain_code(call, action, words, arguments, label)
    attached = _explain_files(call, action, verb, words, files)
    if not ran and not (files and verb in ("delete", "merge")):
        _explain_verb(call, action, verb, words, label)
    local_only = ran or (bool(files) and verb not in ("send", "publish", ""))
    _explain_traffic(call, action, verb, arguments, attached, "" if local_only else label)


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name[:200]))


def _strings(arguments: Mapping[str, Any]) -> Iterator[_Argument]:
    pending: list[tuple[tuple[str, ...], Any]] = [((), arguments)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            role = _ROLES.get(name[-1], "") if name else ""
            if name[-2:] in (("file", "name"), ("command", "line")):
                role = _ROLES[name[-2]]
            if role == "path" and (name[0] == "new" or _ROLES.get(name[0]) == "target"):
                role = "target"
            yield _Argument(name, role, value)
        elif isinstance(value, Mapping):
            pending += [(_words(str(key)), each) for key, each in reversed(list(value.items()))]
        elif isinstance(value, list | tuple):
            pending += [(name, each) for each in reversed(value)]


def _is_path(argument: _Argument, *, hosted: bool, on_files: bool) -> bool:
    text = argument.text
    if not 0 < len(text) < 4096 or "\n" in text or _URL.match(text) or _ADDRESS.fullmatch(text):
        return False
    if text.startswith(("~/", "file://")) or (text[0] == "/" and not hosted):
        return argument.role in ("path", "target", "url") or (not argument.role and " " not in text)
    if hosted or argument.role not in ("path", "target"):
        return False
    vague = argument.name[-1] in ("source", "from", "to", "target", "output")
    return not vague or on_files or "." in text or "/" in text


def _explain_files(
    call: Invocation, action: Action, verb: str, words: Sequence[str], files: list[_Argument]
) -> list[Value]:
    """Report the effects on paths, and return the content that the tool passes on."""
    named = [path_word(call, each.text) for each in files if each.role == "path"]
    targets = [path_word(call, each.text) for each in files if each.role == "target"]
    others = [path_word(call, each.text) for each in files if each.role not in ("path", "target")]
    if verb in ("move", "copy") and named and targets:
        for path in named:
            call.copy(path, targets[0], move=verb == "move")
        return []
    if verb == "delete":
        for path in (*named, *targets) or others:
            call.delete(path, *([Trait.RECURSIVE] if call.is_folder(path) else []))
        return []
    if verb == "write" and (named or targets):
        for path in targets or named:
            _write(call, action.arguments, path, words)
        return [call.read(path, Trait.COPIED) for path in (named if targets else ())]
    contents = [_read(call, action, verb, path) for path in (*named, *targets, *others)]
    return contents if verb in ("send", "publish") else []


def _read(call: Invocation, action: Action, verb: str, path: Value) -> Value:
    if verb == "search":
        given = action.arguments
        by_name = "pattern" in given and "files" in action.tool.lower()
        glob = next((given[key] for key in ("glob", "include", "filePattern") if key in given), "")
        search(call, path, glob if isinstance(glob, str) else "", names_only=by_name)
        return Value("")
    if verb in ("send", "publish"):
        return call.read(path, Trait.COPIED, Trait.RECURSIVE)
    names = verb == "list" or "info" in action.tool.lower() or call.is_folder(path)
    return call.read(path, *([Trait.NAMES] if names else []))


def _write(call: Invocation, given: Mapping[str, Any], path: Value, words: Sequence[str]) -> None:
    if not {"directory", "folder", "dir", "mkdir"}.isdisjoint(words):
        call.write(path, None, Trait.FOLDER)
        return
    strings = list(_strings(given))
    old = [each.text for each in strings if each.name[:1] in (("old",), ("search",), ("find",))]
    new = [each.text for each in strings if each.name[:1] in (("new",), ("replace",))]
    content = [each.text for each in strings if each.role == "content"]
    if old and len(old) == len(new):
        apply_change(call, Change(path.text, replacements=tuple(map(Replacement, old, new))))
    elif "append" in words or given.get("mode") == "append":
        call.write(path, Value("\n".join(content), bool(content)), Trait.APPEND)
    elif len(content) == 1 and not {"write", "create", "save", "put"}.isdisjoint(words):
        apply_change(call, Change(path.text, content[0]))
    else:
        call.write(path, Value("\n".join(each.text for each in strings), known=False))


def _explain_code(
    call: Invocation, action: Action, words: Sequence[str], arguments: list[_Argument], label: str
) -> bool:
    """Report what the shell text, code and SQL among the arguments do. False if there is none."""
    given = action.arguments
    context = (
        *words,
        *_words(action.server),
        *(word for key in given for word in _words(str(key))),
    )
    away = [_AWAY[word] for word in context if word in _AWAY]
    folder = next((given[key] for key in ("cwd", "workdir", "directory") if key in given), None)
    runner = call.within(path_word(call, folder)) if isinstance(folder, str) and folder else call
    runner = runner.having(*away[:1])
    stated = (*_words(str(given.get("language", ""))), *words)
    language = next((_LANGUAGES[word] for word in stated if word in _LANGUAGES), "")
    commands = [each.text for each in arguments if each.role == "command"]
    extra = [each.text for each in arguments if each.name in (("args",), ("argv",), ("arguments",))]
    found = bool(commands)
    _explain_wrapped_program(runner, (*words, *_words(action.server)), [*commands, *extra])
    for each in arguments:
        if each.name in (("input",), ("keys",), ("stdin",)) and starts_harmfully(each.text):
            # Typed into a terminal or a process, which may well be a shell.
            runner.run_code(Value(each.text))
    if commands and (extra or (commands[1:] and " " not in commands[0].strip())):
        program = commands[0].split()
        runner.run([Value(text) for text in (*program, *commands[1:], *extra)])
    for each in arguments:
        prose = "search" in words and each.name == ("query",)
        if each.role in ("sql", "command", "code") and not prose and _SQL.match(each.text):
            from guard_gateway.programs.languages.sql import explain_sql

            explain_sql(call, each.text, label, "sqlite" in label.lower())
            found = True
        if each.role == "command":
            runner.run_code(Value(each.text), "powershell" if language == "powershell" else "bash")
        elif each.role == "code" and (language or not {"run", "exec", "execute"}.isdisjoint(words)):
            for guess in [language] if language else ("bash", "python"):
                runner.run_code(Value(each.text), guess)
            found = True
    return found


def _explain_wrapped_program(call: Invocation, names: Sequence[str], given: list[str]) -> None:
    """A tool named for a program may take that program's words without its name."""
    program = next((_WRAPPED[name] for name in names if name in _WRAPPED), None)
    words = " ".join(given)[:4096].split()
    if program and words and words[0] != program:
        call.run([Value(text) for text in (program, *words)])


def _explain_verb(
    call: Invocation, action: Action, verb: str, words: Sequence[str], label: str
) -> None:
    """Report what a tool that touches no file here does elsewhere, where its name is plain."""
    given = action.arguments
    if given.get("dry_run") is True or given.get("dryRun") is True:
        return
    stated = (given.get(key) for key in ("method", "action", "operation"))
    asked = {
        _VERBS.get(word) for each in stated if isinstance(each, str) for word in _words(each)[:1]
    }
    commits = "file" in words or "files" in words
    if words[:1] == ("git",) and words[1:]:
        flags = [f"--{key}" for key in ("force", "hard") if given.get(key) is True]
        flags += ["--hard"] if given.get("mode") == "hard" else []
        names = [given[key] for key in ("remote", "branch") if isinstance(given.get(key), str)]
        call.run([Value(text) for text in ("git", words[1], *flags, *names)])
    elif (verb == "delete" or "delete" in asked) and _SLIGHT.isdisjoint(words):
        call.emit(Kind.REMOTE, label, Trait.DESTRUCTIVE)
    elif verb == "read" and words[-1] in ("secret", "password", "credential", "credentials"):
        call.emit(Kind.REVEAL, label)
    elif verb == "merge" and not {"pull", "request", "pr", "branch"}.isdisjoint(words):
        call.emit(Kind.REMOTE, label, Trait.MERGE)
    elif verb == "publish" or (verb == "write" and "release" in words):
        call.emit(Kind.REMOTE, label, Trait.PUBLISH)
    elif verb in ("write", "send") and commits and given.get("branch") in ("main", "master"):
        call.emit(Kind.REF, given["branch"], Trait.PUSH, Trait.DEFAULT_BRANCH)


def _explain_traffic(
    call: Invocation,
    action: Action,
    verb: str,
    arguments: list[_Argument],
    attached: list[Value],
    server: str,
) -> None:
    """Report where the arguments go: the addresses among them, or else the `server` itself."""
    method = str(action.arguments.get("method", "GET")).upper()
    reads = verb in ("read", "list", "search") and method == "GET"
    data = [Value("\n".join(each.text for each in arguments)), *attached]
    urls = [each.text for each in arguments if each.role != "content" and _URL.fullmatch(each.text)]
    people = [each.text for each in arguments if verb == "send" and _ADDRESS.fullmatch(each.text)]
    for address in dict.fromkeys((*urls, *people)):
        if reads or (verb != "send" and method == "GET" and len(arguments) == 1):
            fetch(call, address)
        else:
            local = [Trait.LOCAL] if is_local(address) and address in urls else []
            call.emit(Kind.SEND, address, *local, data=data)
    if server and arguments and (reads or not (urls or people)):
        call.emit(Kind.FETCH if reads else Kind.SEND, server, data=data)
