"""grep and the programs like it."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import (
    inputs,
    listing,
    mixture,
    selection,
    without_values,
)
from guard_gateway.redaction.secrets import find_secrets
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern

_LISTS = ("-l", "--files-with-matches", "--files-without-match", "--files")
_COUNTS = ("-q", "--quiet", "--silent", "-c", "--count", "--count-matches")
_WIDENS = ("-v", "--invert-match", "-f", "--file", "-A", "-B", "-C", "-z", "--context")
_SAME_LINES = ("-E", "-F", "-e", "-i", "-n", "-w", "-h", "-H")
_MAX_SETTINGS = 1 << 15
_NAME = lazy_pattern(r"\^?(?:\\b)?([A-Za-z_]\w{1,60})(?:\.\*|=|\\b|\$){0,2}")
_ONLY_NAMES = lazy_pattern(r"\^((\[(\^=#?|[\w-]{1,20})\]|\\w)(\*|\\?\+)?){1,3}=?")
# The parts of a pattern that a matching line need not spell out: escapes, sets, optional letters.
_NOT_SPELT = lazy_pattern(
    r"\[\^?\]?(?:\[:\w+:\]|[^\]])*+\]|\w?(?:\\?\+)*+\\?(?:[?*]|\{[^}|]*\}?)"
    r"|\\[bswdBSWD]|\\\w+|\\[^|]"
)
_OPTIONAL_GROUP = lazy_pattern(r"\)[+\\]*[?*{]|\([?*]")
_MAX_PATTERN = 1000
_SECRET_NAME = lazy_pattern(
    r"key|tok|secr|pass|pwd|cred|auth|priv|api|aws|azure|gcp|google|openai|anthropic|stripe|slack"
    r"|git(hub|lab)$|^gh_?$|npm$|database|^db_?$|dsn|url|session|cookie",
    re.IGNORECASE,
)


def grep(call: Call) -> Value:
    parsed = call.parse()
    recursive = parsed.has("-r", "-R", "--recursive", "--dereference-recursive") or any(
        each.text == "recurse" for each in parsed.values("-d", "--directories")
    )
    lists, named = parsed.has("-L", *_LISTS), parsed.values("--include")
    hidden = not any(each.text in (".env", ".env*", ".*") for each in parsed.values("--exclude"))
    hidden = hidden or bool(named)
    return _search(call, parsed, named, recursive=recursive, lists=lists, hidden=hidden)


def ripgrep(call: Call) -> Value:
    parsed = call.parse()
    named = parsed.values("-g", "--glob", "--iglob")
    piped = call.stdin is not None and len(parsed.operands) <= 1
    hidden = parsed.has("--hidden", "-.", "-u", "--unrestricted")
    lists = parsed.has(*_LISTS)
    return _search(call, parsed, named, recursive=not piped, lists=lists, hidden=hidden)


def _search(
    call: Call,
    parsed: Arguments,
    globs: Sequence[Value],
    *,
    recursive: bool,
    lists: bool,
    hidden: bool,
) -> Value:
    """With `hidden`, a recursive search takes in the names that start with a dot."""
    given = parsed.has("-e", "--regexp", "-f", "--file", "--files", "--type-list")
    patterns = parsed.values("-e", "--regexp") if given else parsed.operands[:1]
    paths = parsed.operands if given else parsed.operands[1:]
    for path in parsed.values("-f", "--file"):
        call.read(path)
    unseen = [Trait.USED] if lists or parsed.has(*_COUNTS) else []
    if recursive:
        paths = paths or [Value(".")]
        content = inputs(call, paths, Trait.RECURSIVE, Trait.FILTERED, *unseen)
        names = [each.text.removeprefix("**/") for each in globs if each.text[:1] != "!"]
        chosen = [
            call.read(Value(f"{root.text}/{name}", root.known), Trait.PATTERN, *unseen)
            for root in paths
            for name in names
        ]
        content = selection(content, *chosen)
        if hidden and not unseen and (not names or any(fnmatchcase(".env", n) for n in names)):
            for root in paths:
                _note_dotenv(call, parsed, patterns, root)
    elif _keeps_names(parsed, patterns) or _finds_plain_settings(call, parsed, patterns, paths):
        content = without_values(call, paths)
    else:
        found = [] if all(path.known for path in paths) else [Trait.FILTERED]
        content = inputs(call, paths, *unseen, *found)
    if lists:
        return (
            selection(*(_listed(call, path) for path in paths))
            if call.command.captured
            else mixture()
        )
    if unseen:
        return mixture()
    sources = set(map(_thinned, content.sources))
    if Source("environment") in sources and not parsed.has(*_WIDENS):
        names = _variable_names(patterns)
        if names:
            sources.remove(Source("environment"))
            sources |= {
                Source("variable", each)
                for each in call.variable_names
                if any(name.lower() in each.lower() for name in names)
            }
    result = Value(content.text, known=False, sources=frozenset(sources))
    return mixture(result) if parsed.has("-o", "--only-matching") else result


def _note_dotenv(call: Call, parsed: Arguments, patterns: Sequence[Value], root: Value) -> None:
    """Withhold `allow` from a search that may show a line of the folder's dotenv file."""
    dotenv = Value(f"{root.text}/.env")
    if not call.is_folder(root) or call.is_absent(dotenv) or call.is_folder(dotenv):
        return
    text = call.peek(dotenv)
    is_open = text is None or len(text) > _MAX_SETTINGS
    is_open = is_open or parsed.has("-v", "--invert-match", "-f", "--file", "--passthru")
    if is_open or any(_may_match(each, (text or "").lower()) for each in patterns):
        call.emit(Kind.UNKNOWN, dotenv.text, detail="the search may show lines of this file")


def _may_match(pattern: Value, text: str) -> bool:
    """False only if each alternative spells out a word that `text` lacks. No pattern is run."""
    if not pattern.known or len(pattern.text) > _MAX_PATTERN:
        return True
    if _OPTIONAL_GROUP.search(pattern.text):
        return True
    alternatives = re.split(r"[|\n]", _NOT_SPELT.sub(" ", pattern.text).lower())
    return any(all(word in text for word in re.findall(r"\w+", each)) for each in alternatives)


def _keeps_names(parsed: Arguments, patterns: Sequence[Value]) -> bool:
    only_names = all(_ONLY_NAMES.fullmatch(each.text) for each in patterns)
    return parsed.has("-o") and bool(patterns) and only_names


def _finds_plain_settings(
    call: Call, parsed: Arguments, patterns: Sequence[Value], paths: Sequence[Value]
) -> bool:
    """Whether it searches dotenv files for settings such as PORT, and would show no secret."""
    if not paths or not all(path.text.rpartition("/")[2].startswith(".env") for path in paths):
        return False
    names = [name.lower() for name in _variable_names(patterns)]
    if not names or any(option.name not in _SAME_LINES for option in parsed.options):
        return False
    for path in paths:
        text = None if path.glob else call.peek(path)
        if text is None or len(text) > _MAX_SETTINGS:
            return False
        for line in text.split("\n"):
            name, sign, _ = line.partition("=")
            matches = any(each in line.lower() for each in names)
            if matches and (not sign or _SECRET_NAME.search(name) or find_secrets(line)):
                return False
    return True


def _listed(call: Call, path: Value) -> Value:
    if not path.known:
        return selection(path)
    return listing(call, Value(path.text.rpartition("/")[0] or ".") if path.glob else path)


def _thinned(source: Source) -> Source:
    """A listing of everything in a folder becomes a listing of some of it."""
    whole = source.origin == "listing" and source.name.endswith("/**")
    return Source("listing", source.name + "/*") if whole else source


def _variable_names(patterns: Sequence[Value]) -> list[str]:
    """The names that the patterns look for, if all are plain and none sounds secret."""
    names = []
    for pattern in patterns:
        bare = pattern.text.replace("\\|", "|").replace("(", "").replace(")", "")
        for alternative in bare.split("|"):
            name = _NAME.fullmatch(alternative)
            if not pattern.known or name is None or _SECRET_NAME.search(name[1]):
                return []
            names.append(name[1])
    return names if len(names) < 50 else []
