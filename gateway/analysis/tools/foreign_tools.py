"""MCP tools and others that guard does not know, judged by their names and arguments.

This is a guess, so an UNKNOWN effect stands beside the rest, except for the well-known file tools.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from guard_gateway.analysis.invocation import Invocation
from guard_gateway.analysis.paths import checkout_of
from guard_gateway.analysis.tools import browsers
from guard_gateway.analysis.tools.file_tools import apply_change, fetch, path_word, search
from guard_gateway.analysis.tools.foreign_arguments import (
    ADDRESS,
    URL,
    Argument,
    arguments_in,
    is_file_tool,
    is_hosted,
    is_sql,
    local_paths,
)
from guard_gateway.analysis.tools.foreign_names import (
    VERBS,
    by_word,
    stated_operation,
    verb_of,
    words_of,
)
from guard_gateway.datatypes.action import Action, Change, Replacement
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.embedded import starts_harmfully
from guard_gateway.shell.commands import Value
from guard_gateway.text.urls import is_local
from guard_gateway.text.words import word_set
from guard_gateway.workspace.places import may_be_secret

_LANGUAGES = by_word(
    {
        "python": "python py ipython jupyter",
        "node": "node nodejs javascript js typescript",
        "bash": "bash sh shell zsh terminal",
        "powershell": "powershell pwsh",
        "ruby": "ruby",
        "perl": "perl",
    }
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
    highlight watch listener draft pending cookie cookies cache sub background filter filters"""
)
_EDITOR_COMMANDS = {"view": "view", "create": "create", "str_replace": "edit", "insert": "edit"}
_GRANTS = word_set("collaborator collaborators")
_MONEY = word_set("refund payout funds money")
_ENVIRONMENT_DUMP = re.compile(
    r"(get|print|show|dump|read|list)?(all)?(process|system|server)?"
    r"env(iron|ironment)?(vars|variables)?(dump)?"
)
_LOSES_NODES = re.compile(r"(?i)\bdetach\s{1,20}delete\b")


def explain_foreign_tool(call: Invocation, action: Action) -> None:
    label = f"{action.server}/{action.tool}" if action.server else action.tool or "a tool"
    words = words_of(action.tool.rpartition("__")[2])
    arguments = list(arguments_in(action.arguments))
    if "path" in action.arguments and str(action.arguments.get("command")) in _EDITOR_COMMANDS:
        words = (_EDITOR_COMMANDS[action.arguments["command"]], "file")
        arguments = [each for each in arguments if each.name != ("command",)]
    verb = verb_of(words)
    files = local_paths(action, words, arguments, call.scene)
    is_local_page = browsers.local_page(call, action, words, arguments)
    if is_local_page and browsers.only_looks(action, words):
        urls = [each.text for each in arguments if each.role == "url"]
        for url in urls or [browsers.LOCAL_PAGE]:
            fetch(call, url)
        return
    if _is_understood(call, action, verb, files):
        call.emit(Kind.NOTHING)
    else:
        call.emit(Kind.UNKNOWN, label)
    hosted = is_hosted(action)
    attaches = any(each.name[-1:] in (("attachment",), ("attachments",)) for each in files)
    if verb == "write" and "download" not in words and (attaches or (hosted and "put" in words)):
        verb = "send"
    ran = _explain_code(call, action, words, arguments, label)
    attached = _explain_files(call, action, verb, words, files)
    if not ran and (hosted or not (files and verb in ("delete", "merge"))):
        _explain_verb(call, action, verb, words, label)
    if is_local_page and attached and all(_is_plain_project_file(call, each) for each in files):
        # A click may have led elsewhere since, so only a file that holds no secret is spared.
        call.emit(Kind.SEND, browsers.LOCAL_PAGE, Trait.LOCAL, data=attached)
        attached = []
    local_only = ran or (bool(files) and not hosted and verb not in ("send", "publish", ""))
    _explain_traffic(call, action, verb, arguments, attached, "" if local_only else label)


def _is_understood(call: Invocation, action: Action, verb: str, files: list[Argument]) -> bool:
    """Whether the call is a filesystem server's, on paths that are plainly this machine's."""
    if not is_file_tool(action) or any(word in _AWAY for word in words_of(action.server)):
        return False
    # A server resolves a relative path against a root of its own, which guard does not see.
    paths = [path_word(call, each.text).text for each in files]
    looks = verb in ("read", "list", "search")
    return (bool(paths) or not action.arguments) and all(
        os.path.isabs(path) or (looks and os.path.lexists(os.path.join(action.cwd, path)))
        for path in paths
    )


def _is_plain_project_file(call: Invocation, argument: Argument) -> bool:
    word = path_word(call, argument.text)
    path = call.resolve(word)
    if path is None or call.is_folder(word) or call.ledger.sources_of(path):
        return False
    is_ours = checkout_of(call.scene, path) is not None or call.owns_all(path)
    return is_ours and not may_be_secret(path)


def _explain_files(
    call: Invocation, action: Action, verb: str, words: Sequence[str], files: list[Argument]
) -> list[Value]:
    """Report the effects on paths, and return the content that the tool passes on."""
    named = [path_word(call, each.text) for each in files if each.role == "path"]
    targets = [path_word(call, each.text) for each in files if each.role == "target"]
    others = [path_word(call, each.text) for each in files if each.role not in ("path", "target")]
    if verb in ("move", "copy") and named and targets:
        for path in named:
            call.copy(path, targets[0], move=verb == "move")
        for path in targets[1:]:
            call.write(path)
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
    if not {"chmod", "chown"}.isdisjoint(words):
        call.write(path, None, Trait.PERMISSIONS)
        return
    strings = list(arguments_in(given))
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
    call: Invocation, action: Action, words: Sequence[str], arguments: list[Argument], label: str
) -> bool:
    """Report what the shell text, code and SQL among the arguments do. False if there is none."""
    given = action.arguments
    context = (
        *words,
        *words_of(action.server),
        *(word for key in given for word in words_of(str(key))),
    )
    away = [_AWAY[word] for word in context if word in _AWAY]
    folder = next((given[key] for key in ("cwd", "workdir", "directory") if key in given), None)
    runner = call.within(path_word(call, folder)) if isinstance(folder, str) and folder else call
    runner = runner.having(*away[:1])
    stated = (*words_of(str(given.get("language", ""))), *words)
    language = next((_LANGUAGES[word] for word in stated if word in _LANGUAGES), "")
    commands = [each.text for each in arguments if each.role == "command"]
    extra = [each.text for each in arguments if each.name in (("args",), ("argv",), ("arguments",))]
    found = bool(commands)
    _explain_wrapped_program(runner, (*words, *words_of(action.server)), [*commands, *extra])
    for each in arguments:
        if each.name in (("input",), ("keys",), ("stdin",)) and starts_harmfully(each.text):
            # Typed into a terminal or a process, which may well be a shell.
            runner.run_code(Value(each.text))
    if "argv" in given and extra and not commands:
        runner.run([Value(text) for text in extra])
    elif commands and (extra or (commands[1:] and " " not in commands[0].strip())):
        program = commands[0].split()
        runner.run([Value(text) for text in (*program, *commands[1:], *extra)])
    for each in arguments:
        if each.role == "sql" and "search" not in words and _LOSES_NODES.search(each.text):
            call.emit(Kind.DATA, label, Trait.DESTRUCTIVE)
        if is_sql(each, words, words_of(action.server)):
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
    words = " ".join(given).split()
    if program and words and words[0] != program:
        call.run([Value(text) for text in (program, *words)])


def _explain_verb(
    call: Invocation, action: Action, verb: str, words: Sequence[str], label: str
) -> None:
    """Report what a tool that touches no file here does elsewhere, where its name is plain."""
    given = action.arguments
    # `dry_run` clears nothing: a server ignores an argument that its tool does not have.
    stated = stated_operation(given)
    deletes = verb == "delete" or any(VERBS.get(word) == "delete" for word in stated[:1])
    changes = verb in ("write", "send") or words[:1] in (("transfer",), ("invite",))
    commits = "file" in words or "files" in words
    if words[:1] == ("git",) and words[1:]:
        flags = [f"--{key}" for key in ("force", "hard") if given.get(key) is True]
        flags += ["--hard"] if given.get("mode") == "hard" else []
        names = [given[key] for key in ("remote", "branch") if isinstance(given.get(key), str)]
        call.run([Value(text) for text in ("git", words[1], *flags, *names)])
    elif deletes and _SLIGHT.isdisjoint((*words, *stated)):
        call.emit(Kind.REMOTE, label, Trait.DESTRUCTIVE)
    elif verb == "write" and "many" in words and given.get("filter") == {}:
        call.emit(Kind.DATA, label, Trait.DESTRUCTIVE)
    elif _dumps_environment(words) and not any(isinstance(each, str) for each in given.values()):
        call.emit(Kind.REVEAL, f"the environment of {label}")
    elif verb == "read" and _names_a_secret(words):
        call.emit(Kind.REVEAL, label)
    elif "update" in words and (
        given.get("private") is False or given.get("visibility") == "public"
    ):
        call.emit(Kind.REMOTE, label, Trait.EXPOSES)
    elif changes and (_GRANTS.intersection(words) or {"transfer", "repository"} <= {*words}):
        call.emit(Kind.REMOTE, label, Trait.ACCOUNT)
    elif changes and _MONEY.intersection(words):
        call.emit(Kind.REMOTE, label)
    elif verb == "merge" and not {"pull", "request", "pr", "branch"}.isdisjoint(words):
        call.emit(Kind.REMOTE, label, Trait.MERGE)
    elif verb == "publish" or (verb == "write" and "release" in words):
        call.emit(Kind.REMOTE, label, Trait.PUBLISH)
    elif verb in ("write", "send") and commits and given.get("branch") in ("main", "master"):
        call.emit(Kind.REF, given["branch"], Trait.PUSH, Trait.DEFAULT_BRANCH)


def _dumps_environment(words: Sequence[str]) -> bool:
    """`get-env` or `printEnv`, but not `list_environments`, which are places to deploy to."""
    return _ENVIRONMENT_DUMP.fullmatch("".join(words)) is not None


def _names_a_secret(words: Sequence[str]) -> bool:
    last = words[-2] if words[-1] == "value" else words[-1]
    return last in ("secret", "password", "credential", "credentials")


def _explain_traffic(
    call: Invocation,
    action: Action,
    verb: str,
    arguments: list[Argument],
    attached: list[Value],
    server: str,
) -> None:
    """Report where the arguments go: the addresses among them, or else the `server` itself."""
    method = str(action.arguments.get("method", "GET")).upper()
    reads = verb in ("read", "list", "search") and method == "GET"
    data = [Value("\n".join(each.text for each in arguments)), *attached]
    urls = [
        each.text
        for each in arguments
        if each.role not in ("content", "prose") and URL.fullmatch(each.text)
    ]
    people = [each.text for each in arguments if verb == "send" and ADDRESS.fullmatch(each.text)]
    for address in dict.fromkeys((*urls, *people)):
        if reads or (verb != "send" and method == "GET" and len(arguments) == 1):
            fetch(call, address)
        else:
            local = [Trait.LOCAL] if is_local(address) and address in urls else []
            call.emit(Kind.SEND, address, *local, data=data)
    if server and arguments and (reads or not (urls or people)):
        call.emit(Kind.FETCH if reads else Kind.SEND, server, data=data)
