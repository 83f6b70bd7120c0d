"""Rewrites a server under `[mcp_servers]` in a TOML file to start the proxy, and back.

As in JSON, wrapping only moves and adds text, and the result holds all that is needed to undo it.
"""

import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from guard_gateway.adapters.mcp.entry import HEADER_VARIABLE, Cut, Unsuitable
from guard_gateway.adapters.mcp.naming import is_url
from guard_gateway.adapters.mcp.toml_spans import Span, spans_in
from guard_gateway.hosts.wrapping import Wrapped, find_wrapping

TABLE = "mcp_servers"
_BEARER = "bearer_token_env_var"
_HOST_ONLY = (
    "oauth",
    "oauth_resource",
    "scopes",
    "auth",
    "env_http_headers",
    "http_headers_helper",
)


def servers_in(text: str) -> Any:
    """Raises ValueError."""
    return tomllib.loads(text.removeprefix("\ufeff")).get(TABLE, {})


def wrap(text: str, name: str, launch: Sequence[str], keep: Iterable[str]) -> str:
    """The whole file, with the server `name` wrapped. Raises Unsuitable."""
    entry = _TomlEntry(text, name)
    value = entry.value
    if wrapped := find_wrapping(value):
        lead = [value["command"], *value["args"][: wrapped.verb + 1]]
        if "--folders" not in lead or len(lead) != len(launch):
            return text
        places = [("command",), *(("args", index) for index in range(len(lead) - 1))]
        stale = (each for each in zip(places, lead, launch, strict=True) if each[1] != each[2])
        return entry.spliced((*entry.span(*place), _literal(new)) for place, _, new in stale)
    named = (f"--server={name}",) if name.startswith("-") else ("--server", name)
    program, *words = map(_literal, (*launch, *named))
    if "url" in value and "command" not in value:
        return _wrap_url(entry, program, words)
    command, args = value.get("command"), value.get("args", [])
    if not (isinstance(command, str) and command and isinstance(args, list)) or "url" in value:
        raise Unsuitable("it needs either a `url`, or a `command` and a list of `args`")
    if is_url(command) or any(isinstance(each, dict) for each in args):
        raise Unsuitable("its `command` is a URL, or its `args` are not strings")
    words += (_literal(word) for variable in keep for word in ("--keep-env", variable))
    ours = ", ".join((*words, '"--"', entry.source("command")))
    if "args" not in value:
        return entry.spliced([entry.with_args("command", program, ours)])
    # The comma also tells `unwrap` that an empty list was the user's.
    at = entry.span("args")[0] + 1
    return entry.spliced([(*entry.span("command"), program), (at, at, f"{ours}, ")])


def _wrap_url(entry: "_TomlEntry", program: str, words: list[str]) -> str:
    value, headers = entry.value, entry.value.get("http_headers", {})
    if key := next((key for key in _HOST_ONLY if key in value), None):
        raise Unsuitable(f"it signs in by `{key}`, which only the host can do")
    if not (isinstance(value["url"], str) and is_url(value["url"])):
        raise Unsuitable("its `url` is not an HTTP URL")
    if not isinstance(headers, dict) or value.keys() & {"env", "env_vars", "args"}:
        raise Unsuitable(
            "its `http_headers` is not a table, or it has `env` or `args` beside `url`"
        )
    cuts = [*entry.rename("command", "url"), *entry.rename("env", "http_headers")]
    if _BEARER in value:
        words += ('"--bearer-env"', entry.source(_BEARER))
        cuts += (*entry.rename("env_vars", _BEARER), (*entry.span(_BEARER), f"[{words[-1]}]"))
    for number, header in enumerate(headers, 1):
        variable = f"{HEADER_VARIABLE}{number}"
        words += ('"--header-env"', _literal(f"{header}:{variable}"))
        cuts += entry.rename(variable, "http_headers", header)
    ours = ", ".join((*words, '"--"', entry.source("url")))
    return entry.spliced([*cuts, entry.with_args("url", program, ours)])


def unwrap(text: str, name: str) -> str:
    """Raises Unsuitable."""
    entry = _TomlEntry(text, name)
    if (wrapped := find_wrapping(entry.value)) is None:
        return text
    cuts = [(*entry.span("command"), entry.source("args", wrapped.target))]
    args, end = entry.value["args"], entry.span("args", wrapped.target)[1]
    if is_url(str(args[wrapped.target])):
        return entry.spliced([*cuts, entry.without_args(), *_as_url(entry, wrapped)])
    if comma := re.compile(r"\s*, ?").match(text, end):
        return entry.spliced([*cuts, (entry.span("args", 0)[0], comma.end(), "")])
    return entry.spliced([*cuts, entry.without_args()])


def _as_url(entry: "_TomlEntry", wrapped: Wrapped) -> list[Cut]:
    args = [*map(str, entry.value["args"][: wrapped.target])]
    flags = list(pairwise(args))
    headers = dict(x.partition(":")[::-2] for flag, x in flags if flag == "--header-env")
    bearers = [variable for flag, variable in flags if flag == "--bearer-env"]
    given = (set(entry.value.get("env", ())), entry.value.get("env_vars", []))
    if given != (set(headers), bearers) or "--header" in args:
        raise Unsuitable("its headers and its variables do not match; unwrap it by hand")
    cuts = [*entry.rename("url", "command"), *entry.rename("http_headers", "env")]
    if bearers:
        cuts += entry.rename(_BEARER, "env_vars")
        cuts.append((*entry.span("env_vars"), entry.source("env_vars", 0)))
    for variable, header in headers.items():
        cuts += entry.rename(header, "env", variable)
    return cuts


def _literal(word: str) -> str:
    return json.dumps(word, ensure_ascii=False)


class _TomlEntry:
    """One server in a file's text, and cuts to make there."""

    def __init__(self, text: str, name: str) -> None:
        self.value: dict[str, Any] = servers_in(text)[name]
        self._text, self._spans, self._path = text, spans_in(text), (TABLE, name)

    def span(self, *place: str | int) -> Span:
        if (*self._path, *place) not in self._spans.values:
            raise Unsuitable(f"its `{place[0]}` is a table")
        return self._spans.values[*self._path, *place]

    def source(self, *place: str | int) -> str:
        return self._text[slice(*self.span(*place))]

    def rename(self, new: str, *place: str) -> list[Cut]:
        """A key that was in quotes keeps them."""
        cuts = []
        for start, end in self._spans.keys.get((*self._path, *place), ()):
            quote = self._text[start] if self._text[start] in "\"'" else ""
            is_plain = re.fullmatch(r"[\w-]+", new, re.ASCII)
            cuts.append((start, end, quote + new + quote if is_plain else _literal(new)))
        return cuts

    def with_args(self, key: str, program: str, items: str) -> Cut:
        """`program` as the value of `key`, and after it `args`, spelt and set out like `key`."""
        start, own = (
            self._spans.pairs[*self._path, key][0],
            self._spans.keys[*self._path, key][0][0],
        )
        indent = self._text[self._text.rfind("\n", 0, start) + 1 : start].lstrip("\ufeff")
        gap = ", " if indent.strip() else ("\r\n" if "\r\n" in self._text else "\n") + indent
        return (*self.span(key), f"{program}{gap}{self._text[start:own]}args = [{items}]")

    def without_args(self) -> Cut:
        start, end = self._spans.pairs[*self._path, "args"][0], self.span("args")[1]
        before = self._text[:start].rstrip(" \t")
        if before.endswith("{"):
            return start, self._text.index(",", end) + 1, ""
        return len(before[:-1].removesuffix("\r")), end, ""

    def spliced(self, cuts: Iterable[Cut]) -> str:
        text = self._text
        for start, end, new in sorted(cuts, reverse=True):
            text = text[:start] + new + text[end:]
        try:
            servers_in(text)
        except ValueError as error:
            raise Unsuitable("guard cannot rewrite it in this layout") from error
        return text
