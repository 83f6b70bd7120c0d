"""Wraps an entry whose `command` is a list of words, as OpenCode's are, or whose type is `remote`.

As in `entry`, the wrapped text holds all that is needed to give back the same bytes.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from guard_gateway.adapters.mcp.entry import HEADER_VARIABLE, EntryText, Unsuitable, literal
from guard_gateway.adapters.mcp.naming import is_url
from guard_gateway.hosts.wrapping import find_wrapping


def is_one(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    return kind == "remote" or (kind == "local" and isinstance(value.get("command"), list))


def wrap(source: str, name: str, launch: Sequence[str], keep: Iterable[str]) -> str:
    """Raises Unsuitable."""
    entry = EntryText(source)
    if _target(entry):
        is_setups = "--folders" in entry.value["command"][: len(launch)]
        return wrap(unwrap(source), name, launch, keep) if is_setups else source
    words = [*launch, *((f"--server={name}",) if name.startswith("-") else ("--server", name))]
    if entry.value["type"] == "remote":
        return _wrap_url(entry, words)
    if not entry.value["command"]:
        raise Unsuitable("its `command` is empty")
    words += (word for variable in keep for word in ("--keep-env", variable))
    at = entry.span(["command", 0])[1]
    return entry.spliced([(at, at, "".join(f"{literal(word)}, " for word in (*words, "--")))])


def unwrap(source: str) -> str:
    """Raises Unsuitable."""
    entry = EntryText(source)
    if not (target := _target(entry)):
        return source
    words = entry.value["command"]
    if "--transport" not in words[:target] and not is_url(str(words[target])):
        return entry.spliced(
            [(entry.span(["command", 0])[1], entry.span(["command", target])[1], "")]
        )
    pairs = (words[n + 1] for n in range(target - 1) if str(words[n]).startswith("--header"))
    headers = {y: x for x, _, y in (str(pair).partition(":") for pair in pairs)}
    given = entry.value.get("environment", {})
    if not isinstance(given, dict) or headers.keys() != given.keys():
        raise Unsuitable("its `environment` no longer holds just its headers; unwrap it by hand")
    cuts = [
        entry.put(["type"], '"remote"'),
        entry.rename(["command"], '"url"'),
        entry.put(["command"], entry.source(["command", target])),
        *([entry.rename(["environment"], '"headers"')] if "environment" in entry.value else ()),
        *(entry.rename(["environment", key], literal(name)) for key, name in headers.items()),
    ]
    return entry.spliced(cuts)


def _target(entry: EntryText) -> int:
    """Where the server's own command starts in a wrapped one, else 0."""
    words = entry.value.get("command")
    if not (isinstance(words, list) and words):
        return 0
    wrapped = find_wrapping({"command": words[0], "args": words[1:]})
    return wrapped.target + 1 if wrapped else 0


def _wrap_url(entry: EntryText, words: list[str]) -> str:
    url, headers = entry.value.get("url"), entry.value.get("headers", {})
    if entry.value.get("oauth") not in (None, False):
        raise Unsuitable("it signs in by `oauth`, which only the host can do")
    if not isinstance(url, str) or not (is_url(url) or url.startswith("{")):
        raise Unsuitable("its `url` is not an HTTP URL")
    if not isinstance(headers, dict) or {"environment", "command"} & entry.value.keys():
        raise Unsuitable("its `headers` is not an object, or it has a command beside `url`")
    cuts = [entry.put(["type"], '"local"'), entry.rename(["url"], '"command"')]
    if "headers" in entry.value:
        cuts.append(entry.rename(["headers"], '"environment"'))
    for number, header in enumerate(headers, 1):
        words += ("--header-env", f"{header}:{HEADER_VARIABLE}{number}")
        cuts.append(entry.rename(["headers", header], json.dumps(f"{HEADER_VARIABLE}{number}")))
    ours = ", ".join(map(literal, (*words, "--transport", "auto", "--")))
    return entry.spliced([*cuts, entry.put(["url"], f"[{ours}, {entry.source(['url'])}]")])
