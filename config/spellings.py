"""Globs, commands and tool names as people write them, from shells, git and hosts' own settings.

Each reader gives what a text stands for in guard's own spelling, or raises `Misspelt` with the fix.
A text that restricts is read in every way that it could be meant.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from guard_gateway.config.schema import Config, UserRule

Location = tuple[str | int, ...]
_Reader = Callable[[str, bool], list[str]]

_MOST_ALTERNATIVES = 256
_HOME = r"(?i:\$HOME|\$\{(?:env:)?(?:HOME|userHome)\}|\$env:(?:USERPROFILE|HOME)|%USERPROFILE%)"
_PROJECT = r"\$\{?(?:PWD|\w*PROJECT_(?:DIR|ROOT)|workspaceFolder|workspaceRoot)\}?"
_WHOLE_NAME = r"(?=[/\\]|$)"
# `routes/$id.tsx` and `$RECYCLE.BIN` are real names.
_VARIABLE = r"\$\{[\w:-]+\}|\$\(|\$env:|%[A-Za-z_]{2,}%|\$[A-Z][A-Z0-9_]+(?=[/\\]|$)|^\$\w+[/\\]"
_PERMISSION = r"(?s)([A-Z]\w*)\((.*)\)"
_PATH_FAULTS = (
    (_VARIABLE, "holds a variable, which guard does not expand. Write the folder out, or use ~"),
    (r"^!", "starts with `!`, but there are no exceptions. List only the paths that you mean"),
    (r"^\^|[\w)*]\$$|\.[*+]\\\.", "is a regular expression. Write a glob, such as **/*.pem"),
    (r"[@+!?*]\([^)]*\)|\([^)]*\|", "holds a group. Write alternatives as {a,b}"),
    (r"\*, ?[\w.*~/]|, [.*~/]", "holds several globs. Give each its own quotes"),
)
_OPERATORS = frozenset({"|", "||", "&&", ";", "&", ">", ">>", "<", "|&"})
_COMMAND_FAULTS = (
    (
        r"^\^|^\S+( [\w-]+)?\.[*+]| \.[*+] |\\[sb]|\w\$$",
        "is a regular expression. Write the first words, with * for any",
    ),
    (r"^\$ ", "starts with a shell's prompt. Remove the `$`"),
    (r"^\w+=", "starts with a variable. Begin with the program"),
)


class Misspelt(ValueError):
    """The rest of a sentence that begins with the key. It never quotes the value."""


def spelt_out(config: Config) -> Config:
    """`config` in guard's own spelling. What cannot be read stays as it is."""
    return _rewritten(config, [])


def misspellings(config: Config) -> list[tuple[Location, str]]:
    """Each value that could never match what it seems to, with the fix."""
    faults: list[tuple[Location, str]] = []
    _rewritten(config, faults)
    return faults


def _rewritten(config: Config, faults: list[tuple[Location, str]]) -> Config:
    def read(at: Location, texts: Iterable[str], reader: _Reader, stops: bool) -> tuple[str, ...]:
        found = []
        for text in texts:
            try:
                found += reader(text.strip(), stops)
            except Misspelt as fault:
                name = ".".join(part for part in at if isinstance(part, str))
                faults.append((at, f"`{name}` {fault}."))
                found.append(text)
        return tuple(dict.fromkeys(found))

    def rules(listed: Iterable[UserRule]) -> Iterator[UserRule]:
        for index, rule in enumerate(listed):
            if rule.tool and (command := _permitted(rule.tool, "Bash")):
                rule = replace(rule, tool=None, command=command)
            for name, reader in (("command", _commands), ("path", _paths), ("tool", _tools)):
                if rule.exact and rule.verdict == "allow" and getattr(rule, name):
                    yield rule
                elif text := getattr(rule, name):
                    texts = read(("rules", index, name), [text], reader, rule.verdict != "allow")
                    yield from (replace(rule, **{name: t}) for t in texts if t.strip())  # type: ignore[arg-type]
            if rule.rule:
                yield rule

    paths = {
        name: read(("paths", name), globs, _paths, name in ("protected", "secret"))
        for name, globs in vars(config.paths).items()
    }
    servers = {
        name: replace(
            server,
            allow=read(("servers", name, "allow"), server.allow, _tools_of(name), False),
            deny=read(("servers", name, "deny"), server.deny, _tools_of(name), True),
        )
        for name, server in config.servers.items()
    }
    at = ("scope", "protected_branches")
    branches = read(at, config.scope.protected_branches, _branches, True)
    return replace(
        config,
        rules=tuple(rules(config.rules)),
        project_rules=tuple(rules(config.project_rules)),
        paths=replace(config.paths, **paths),
        servers=servers,
        scope=replace(config.scope, protected_branches=branches),
    )


def _paths(glob: str, stops: bool) -> list[str]:
    permission = re.fullmatch(_PERMISSION, glob)
    if permission and permission[1] in ("Read", "Edit", "Write", "MultiEdit"):
        raise Misspelt(f"is in a host's form. Write the glob alone, without {permission[1]}( )")
    found = []
    for each in _alternatives(glob.removeprefix("file://")):
        each = re.sub(f"^{_HOME}{_WHOLE_NAME}", "~", each)
        each = _others_home(re.sub(f"^{_PROJECT}{_WHOLE_NAME}", ".", each))
        _refuse(each, _PATH_FAULTS if stops else _PATH_FAULTS[:1])
        # `**.pem` would otherwise match within one name only.
        each = re.sub(r"(?<![^/])\*\*(?=[^/*\\])", "**/*", each)
        found.append(os.path.normpath(each) if each.startswith("/") and "/../" in each else each)
        # In .gitignore and CODEOWNERS, a leading slash is the project's root.
        if stops and re.match(r"/[^/]", each):
            found.append(f".{each}")
    return found


def _others_home(glob: str) -> str:
    if not re.match(r"~[a-z_][\w.-]*/", glob):
        return glob
    if (expanded := os.path.expanduser(glob)) == glob:
        raise Misspelt("starts with the home of an unknown user. For your own, write ~/")
    return expanded


def _commands(command: str, stops: bool) -> list[str]:
    command = _permitted(command, "Bash") or command
    if stops:
        _refuse(command, _COMMAND_FAULTS[1:])
        _refuse(re.sub(r"\S*/\S*|'[^']*'|\"[^\"]*\"", "", command), _COMMAND_FAULTS[:1])
        if not _OPERATORS.isdisjoint(_tokens(command)):
            raise Misspelt(
                "holds a pipe, a list or a redirect, but a rule sees one command at a time. "
                "Write a rule for each command, and a `path` rule for a redirect"
            )
    found = list(dict.fromkeys((command, *_alternatives(command))))
    if stops:
        found += [other for each in found for other in _other_names(each)]
    # `npm install:*` is a host's way to say "and whatever follows". `npm run test:*` may be both.
    return found + [each[:-2] for each in found if each.endswith(":*") and each[:-2].strip()]


def _other_names(command: str) -> list[str]:
    """`pip`, `pip3` and `python -m pip` are one program, and so are `python` and `python3.13`."""
    command = re.sub(r"^(?:python|py)[\d.]* -m (?=pip\b)", "", command)
    found = re.fullmatch(r"(?s)(pip|python)[\d.]*(\s.*|)", command)
    versions = ("", "3", "2", "[23].[0-9]*")
    return [f"{found[1]}{version}{found[2]}" for version in versions] if found else []


def _tokens(command: str) -> list[str]:
    lexer = shlex.shlex(command, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer) if "\\;" not in command else command.split()
    except ValueError:
        return []


def _tools(glob: str, _stops: bool) -> list[str]:
    if re.fullmatch(_PERMISSION, glob):
        raise Misspelt(
            "names a tool with its input. Give the name alone, or use `path` or `command`"
        )
    found = []
    for each in (name.strip() for one in _alternatives(glob) for name in one.split("|")):
        each = each.replace("__.*", "__*")
        found.append(each)
        if each.startswith("mcp__"):
            server, _, tool = each.removeprefix("mcp__").partition("__")
            found.append(f"{server}/{tool or '*'}")
    return found


def _tools_of(server: str) -> _Reader:
    def read(glob: str, stops: bool) -> list[str]:
        found = _tools(glob, stops)
        return found + [each.removeprefix(f"{server}/") for each in found]

    return read


def _branches(glob: str, _stops: bool) -> list[str]:
    found = _alternatives(glob)
    _refuse(glob, _PATH_FAULTS[1:4])
    return found + [re.sub(r"^(refs/heads/|(refs/remotes/)?origin/)", "", each) for each in found]


def _permitted(text: str, tool: str) -> str:
    """What stands in the brackets of a host's permission, such as `Bash(git push:*)`."""
    permission = re.fullmatch(_PERMISSION, text.strip())
    return permission[2].strip() if permission and permission[1] == tool else ""


def _alternatives(text: str) -> list[str]:
    """`a.{x,y}` as `a.x` and `a.y`. Braces without a comma are part of a name."""
    done, waiting = [], [text]
    while waiting:
        each = waiting.pop()
        if group := re.search(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}", each):
            head, tail = each[: group.start()], each[group.end() :]
            waiting += [head + part.strip() + tail for part in reversed(group[1].split(","))]
        else:
            done.append(each)
        if len(done) + len(waiting) > _MOST_ALTERNATIVES:
            raise Misspelt(f"has more than {_MOST_ALTERNATIVES} alternatives. Use * for some")
    return list(dict.fromkeys(done))


def _refuse(text: str, faults: Iterable[tuple[str, str]]) -> None:
    for pattern, fault in faults:
        if re.search(pattern, text):
            raise Misspelt(fault)
