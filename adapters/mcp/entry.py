"""Rewrites one server's entry to start the proxy, and back.

Wrapping only moves and adds text, and the result holds all that is needed to undo it. So unwrapping
needs no saved copy, gives back the same bytes, and keeps what the user has changed in between.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from guard_gateway.adapters.mcp.naming import is_url
from guard_gateway.hosts.jsonc import Document, Place
from guard_gateway.hosts.wrapping import Wrapped, find_wrapping

Cut = tuple[int, int, str]

HEADER_VARIABLE = "GUARD_HEADER_"
# Gemini CLI and Qwen Code take this key for `url`. As the transport, it tells `unwrap` so.
_STREAMING_URL = "httpUrl"
_SIGN_IN_KEYS = ("oauth", "auth", "authProviderType", "headersHelper")
_BARE_GAP = re.compile(r"\s*,\s*")
_LIST_TAIL = re.compile(r"\s*,| ")
_COMMENT = re.compile(r"//[^\r\n]*\r?\n?|/\*.*?(?:\*/|\Z)", re.DOTALL)


class Unsuitable(Exception):
    """The entry is left as it is. The text says why."""


def wrap(source: str, name: str, launch: Sequence[str], keep: Iterable[str]) -> str:
    """`launch` starts `guard mcp`; `keep` are variables for the server. Raises Unsuitable."""
    entry = EntryText(source)
    program = literal(launch[0])
    words = [literal(word) for word in launch[1:]]
    if wrapped := find_wrapping(entry.value):
        return _repointed(entry, wrapped, launch)
    named = (f"--server={name}",) if name.startswith("-") else ("--server", name)
    words += map(literal, named)
    if "command" in entry.value:
        words += (literal(word) for variable in keep for word in ("--keep-env", variable))
        return _wrap_command(entry, program, words)
    if _STREAMING_URL in entry.value and entry.value.keys().isdisjoint(("url", "type")):
        plain = EntryText(entry.spliced([entry.rename([_STREAMING_URL], '"url"')]))
        return _wrap_url(plain, program, [*words, '"--transport"', literal(_STREAMING_URL)])
    if "url" in entry.value:
        return _wrap_url(entry, program, words)
    raise Unsuitable("it has neither `command` nor `url`")


def unwrap(source: str) -> str:
    """Raises Unsuitable."""
    entry = EntryText(source)
    wrapped = find_wrapping(entry.value)
    if wrapped is None:
        return source
    args = entry.value["args"]
    target = args[wrapped.target]
    if "--transport" in args[: wrapped.target] or (isinstance(target, str) and is_url(target)):
        return _unwrap_url(entry, wrapped)
    cuts = [entry.put(["command"], entry.source(["args", wrapped.target]))]
    first, end = entry.span(["args", 0])[1], entry.span(["args", wrapped.target])[2]
    if wrapped.target + 1 < len(args):
        end = entry.span(["args", wrapped.target + 1])[1]
    elif source[end] == "]":
        return _without_args(EntryText(entry.spliced(cuts)))
    elif tail := _LIST_TAIL.match(source, end):
        end = tail.end()
    return entry.spliced([*cuts, (first, end, entry.comments_among(wrapped.target, end))])


def _wrap_command(entry: "EntryText", program: str, words: list[str]) -> str:
    command, args = entry.value["command"], entry.value.get("args", [])
    if not (isinstance(command, str) and command and isinstance(args, list)):
        raise Unsuitable("its `command` is not a string, or its `args` is not a list")
    if "url" in entry.value or is_url(command):
        raise Unsuitable("it has both a command and a URL")
    if re.match(r"[\w.-]+\s", command):
        raise Unsuitable("its `command` holds arguments too; move them to `args`")
    ours = ", ".join((*words, '"--"', entry.source(["command"])))
    if "args" not in entry.value:
        return entry.spliced([entry.put(["command"], entry.with_args("command", program, ours))])
    at = entry.span(["args", 0])[1] if args else entry.span(["args"])[1] + 1
    # In an empty list, the space tells `unwrap` that the list itself was the user's.
    ours += "," + entry.space_before(at) if args else " "
    return entry.spliced([entry.put(["command"], program), (at, at, ours)])


def _wrap_url(entry: "EntryText", program: str, words: list[str]) -> str:
    url, headers = entry.value["url"], entry.value.get("headers", {})
    kind = entry.value.get("type", "http")
    if key := next((key for key in _SIGN_IN_KEYS if entry.value.get(key)), None):
        raise Unsuitable(f"it signs in by `{key}`, which only the host can do")
    if not isinstance(url, str) or not (is_url(url) or url.startswith("${")):
        raise Unsuitable("its `url` is not an HTTP URL")
    if not isinstance(kind, str) or not ("http" in kind.lower() or kind == "sse"):
        raise Unsuitable("its `type` is neither `http` nor `sse`")
    if not isinstance(headers, dict) or "env" in entry.value or "args" in entry.value:
        raise Unsuitable("its `headers` is not an object, or it has `env` or `args` beside `url`")
    cuts = [entry.rename(["url"], '"command"')]
    if "type" in entry.value:
        cuts.append(entry.put(["type"], '"stdio"'))
    # This also tells `unwrap` that a target such as `${env:URL}` is no command.
    if "type" in entry.value or not (is_url(url) or '"--transport"' in words[-2:]):
        words += ('"--transport"', entry.source(["type"]) if "type" in entry.value else '"auto"')
    if "headers" in entry.value:
        cuts.append(entry.rename(["headers"], '"env"'))
    for number, header in enumerate(headers, 1):
        variable = f"{HEADER_VARIABLE}{number}"
        words += ('"--header-env"', f'{entry.key(["headers", header])[:-1]}:{variable}"')
        cuts.append(entry.rename(["headers", header], literal(variable)))
    ours = ", ".join((*words, '"--"', entry.source(["url"])))
    return entry.spliced([*cuts, entry.put(["url"], entry.with_args("url", program, ours))])


def _unwrap_url(entry: "EntryText", wrapped: Wrapped) -> str:
    args, env = entry.value["args"], entry.value.get("env", {})
    cuts = [
        entry.rename(["command"], '"url"'),
        entry.put(["command"], entry.source(["args", wrapped.target])),
    ]
    kind = '"http"'
    headers: dict[str, str] = {}
    for index in range(wrapped.verb + 1, wrapped.target - 1):
        flag, value = str(args[index]), entry.source(["args", index + 1])
        if flag == "--transport" and value != '"auto"':
            kind = value
        elif flag.startswith("--header"):
            variable = str(args[index + 1]).partition(":")[2]
            if flag != "--header-env" or not isinstance(env, dict) or variable not in env:
                raise Unsuitable("it has a header that is not in its `env`; unwrap it by hand")
            headers[variable] = value.partition(":")[0] + '"'
    if "type" in entry.value:
        cuts.append(entry.put(["type"], kind))
    if "env" in entry.value and isinstance(env, dict) and headers.keys() == env.keys():
        cuts.append(entry.rename(["env"], '"headers"'))
        cuts += (entry.rename(["env", variable], key) for variable, key in headers.items())
        headers = {}
    # Variables that the user has added since are no headers, and must not be sent as such.
    document = EntryText(entry.spliced(cuts)).document
    for variable, key in headers.items():
        document = document.set(["headers", json.loads(key)], env[variable])
        document = document.remove(["env", variable])
    plain = EntryText(_without_args(EntryText(_text(document))))
    return plain.spliced([plain.rename(["url"], kind)] if _STREAMING_URL in kind else [])


def _repointed(entry: "EntryText", wrapped: Wrapped, launch: Sequence[str]) -> str:
    """An entry that `wrap` wrote earlier, pointing at this installation."""
    lead = entry.value["args"][: wrapped.verb + 1]
    if "--folders" not in lead or len(lead) != len(launch) - 1:
        return entry.text
    places: list[Place] = [("command",), *(("args", index) for index in range(len(lead)))]
    stale = [(p, word) for p, word in zip(places, launch, strict=True) if entry.get(p) != word]
    return entry.spliced([entry.put(place, literal(word)) for place, word in stale])


def _without_args(entry: "EntryText") -> str:
    before = entry.span(["url" if "url" in entry.value else "command"])[2]
    start, _, end = entry.span(["args"])
    if before < start and _BARE_GAP.fullmatch(entry.text, before, start):
        return entry.spliced([(before, end, "")])
    return _text(entry.document.remove(["args"]))


def literal(word: str) -> str:
    return json.dumps(word, ensure_ascii=False)


def _text(document: Document) -> str:
    return document.content.decode("utf-8", "surrogateescape")


class EntryText:
    """An entry's text, and cuts to make in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.document = Document(text.encode("utf-8", "surrogateescape"))
        self.value: dict[str, Any] = self.document.value
        self.get = self.document.get
        self.source = self.document.source
        self.span = self.document.span

    def key(self, place: Place) -> str:
        start = self.span(place)[0]
        return self.text[start : json.JSONDecoder(strict=False).raw_decode(self.text, start)[1]]

    def put(self, place: Place, source: str) -> Cut:
        return (*self.span(place)[1:], source)

    def rename(self, place: Place, key: str) -> Cut:
        start = self.span(place)[0]
        return start, start + len(self.key(place)), key

    def with_args(self, key: str, value: str, items: str) -> str:
        """A new value for `key`, followed by an `args` member."""
        return f'{value},{self.space_before(self.span([key])[0])}"args": [{items}]'

    def space_before(self, at: int) -> str:
        """The line break and indent before `at` if it starts a line, else one space."""
        before = self.text[:at]
        found = re.search(r"\r?\n[ \t]*\Z", before[len(before.rstrip()) :])
        return found[0] if found else " "

    def comments_among(self, last: int, end: int) -> str:
        """The comments from the first of `args` up to `end`, which lies after item `last`."""
        spans = [self.span(["args", index]) for index in range(last + 1)]
        stops = [span[1] for span in spans[1:]] + [end]
        gaps = (self.text[span[2] : stop] for span, stop in zip(spans, stops, strict=True))
        return "".join(comment for gap in gaps for comment in _COMMENT.findall(gap))

    def spliced(self, cuts: Iterable[Cut]) -> str:
        text = self.text
        for start, end, new in sorted(cuts, reverse=True):
            text = text[:start] + new + text[end:]
        return text
