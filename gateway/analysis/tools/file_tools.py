"""The effects of a host's own tools: reading, searching, editing and fetching."""

import os
import re
from collections.abc import Iterator

from guard_gateway.analysis.invocation import Invocation
from guard_gateway.datatypes.action import Action, Change
from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.shell.commands import Value
from guard_gateway.text.json_values import strings_in
from guard_gateway.text.urls import is_local
from guard_gateway.text.windows_paths import WINDOWS
from guard_gateway.workspace.files import has_wildcard
from guard_gateway.workspace.folders import expand_home

_CHOICES = re.compile(r"\{([^{}]*)\}")


def explain_tool(call: Invocation, action: Action) -> None:
    """Report the effects of any action but a command in the shell's own language."""
    match action.kind:
        case "shell":
            words = call.ledger.note_command(tuple(action.command.split()))
            call = call.framed(call.frame._replace(command=words))
            call.emit(Kind.UNKNOWN, action.dialect)
            call.run_code(Value(action.command), action.dialect)
        case "read" if action.paths:
            for path in action.paths:
                call.read(path_word(call, path))
        case "search":
            for path in action.paths or (".",):
                search(call, path_word(call, path), action.glob, names_only=action.names_only)
        case "write" | "edit" if action.changes:
            for change in action.changes:
                apply_change(call, change)
        case "fetch" if not action.urls:
            call.emit(Kind.FETCH, "a web search", data=[*map(Value, strings_in(action.arguments))])
        case "fetch":
            for url in action.urls:
                fetch(call, url)
        case "bookkeeping":
            call.emit(Kind.NOTHING)
        case _:
            from guard_gateway.analysis.tools.foreign_tools import explain_foreign_tool

            explain_foreign_tool(call, action)
    if action.kind != "shell" and Source("environment") in call.taken:
        # A process's environment, read as a file under /proc.
        dump = Value("", sources=frozenset({Source("environment")}))
        call.emit(Kind.REVEAL, "environment", data=[dump])


def path_word(call: Invocation, path: str) -> Value:
    """A tool's path argument, which may start with `~` or be a `file:` URL."""
    if path[:7].lower() == "file://":
        from urllib.parse import unquote

        server, _, below = unquote(path[7:]).partition("/")
        path = f"//{server}/{below}" if WINDOWS and server else f"/{below}"
    path = expand_home(path, call.scene.home)
    return Value(path, glob=has_wildcard(path) and not _exists(call, path))


def _exists(call: Invocation, path: str) -> bool:
    resolved = call.resolve(Value(path))
    return resolved is not None and call.ledger.disk.type(resolved) is not None


def search(call: Invocation, root: Value, glob: str, *, names_only: bool) -> None:
    """Report a search of the files under `root` that match `glob`."""
    if names_only:
        call.read(root, Trait.NAMES, Trait.RECURSIVE)
        return
    call.read(root, Trait.RECURSIVE, Trait.FILTERED)
    for each in dict.fromkeys(_globs_in(call, glob)):
        name = each.removeprefix("**/")
        if name.strip("*") and not name.startswith("!"):
            call.read(Value(os.path.join(root.text, path_word(call, name).text)), Trait.PATTERN)


def _globs_in(call: Invocation, glob: str) -> Iterator[str]:
    """The plain globs that one may stand for. Some hosts split it at commas and blanks."""
    pending = [glob]
    while pending:
        text = pending.pop()
        call.ledger.spend(1 + (len(text) >> 6))
        if group := _CHOICES.search(text):
            before, after = text[: group.start()], text[group.end() :]
            pending += [before + choice + after for choice in group[1].split(",")]
        else:
            yield from (text, *text.replace(",", " ").split())


def apply_change(call: Invocation, change: Change) -> None:
    """Report a file tool's change, with the text that the file would then hold."""
    path = Value(path_word(call, change.path).text)
    if change.delete:
        call.delete(path, *([Trait.RECURSIVE] if call.is_folder(path) else []))
    elif change.content is not None:
        call.write(path, Value(change.content), Trait.REPLACE)
    elif change.replacements:
        call.write(path, _edited(call, call.peek(path), change))
    else:
        call.write(path)


def _edited(call: Invocation, before: str | None, change: Change) -> Value:
    """The text after the replacements. Any that cannot be placed is put at the end."""
    text = before or ""
    known = before is not None
    for each in change.replacements:
        call.ledger.spend(len(text) >> 14)
        count = text.count(each.old) if each.old else 0
        if count and len(text) + count * len(each.new) < 8 << 20:
            text = text.replace(each.old, each.new, -1 if each.everywhere else 1)
        else:
            known = not text and not each.old
            text = f"{text}\n{each.new}" if text else each.new
    return Value(text, known)


def fetch(call: Invocation, url: str) -> None:
    """Report a read of a URL. With none, it is a web search."""
    if url[:5].lower() == "file:":
        call.read(path_word(call, url if url[5:7] == "//" else "file://" + url[5:]))
    else:
        local = [Trait.LOCAL] if is_local(url) else []
        call.emit(Kind.FETCH, url or "a web search", *local, data=[Value(url)])
