"""The words that zsh reads otherwise than bash does."""

import posixpath
import re
from collections.abc import Callable, Sequence

from guard_gateway.shell.commands import Value
from guard_gateway.shell.syntax import Parameter, Part, Text, Word
from guard_gateway.shell.values import concatenate, unknown, with_text
from guard_gateway.text.patterns import lazy_pattern

# Glob qualifiers that only narrow or order the matches, but for `D`: `(N)`, `(.om[1,3])`, `(mh-2)`.
QUALIFIERS = lazy_pattern(
    r"\((?:#q)?(?:[-./@=*^,NDFUGMTnprwxRWXAIEsSt%]|[amcL][Mwhmskp]?[-+]?\d++|[oO][nLlamcdN]"
    r"|Y\d++|\[-?\d++(?:,-?\d++)?\])++\)"
)
# The qualifiers that run code for each match: `(e:'code':)`, `(.e{code})`, `(+function)`.
RUNNING_QUALIFIER = lazy_pattern(
    r"""\((?:#q)?[^()'"|e+]{0,20}?(?:e(?:\{([^}]*+)\}|\[([^]]*+)\]|([^\w\s|)*?.])(.*?)\3)"""
    r"|\+([A-Za-z_]\w*+))"
)
# What may stand before a name in `${…}`: `(U)`, `(s:,:)`, `=`, `~` or `^`.
FLAGS = lazy_pattern(r"\((?:[@ULfFoOuiPe]|[sj]([^\w\s()])[^$`()]{0,9}?\1)++\)|[=~^](?=\w)")
MODIFIERS = lazy_pattern(r"[htreul](?::[htreul])*+")
# What zsh takes for a part of `$name`: `$a[2]`, `$file:h`.
_SUFFIX = lazy_pattern(r"(?:\[(-?\d++|[@*])\])?(?::([htreul](?::[htreul])*+))?")
_FLAGGED_NAME = lazy_pattern(r"([=~^])([A-Za-z_]\w*+)", re.A)
_PROGRAM = lazy_pattern(r"=([A-Za-z][\w.-]*+)")
_FLAG = lazy_pattern(r"([sj])(.)(.*?)\2|(.)", re.S)
_EXTENSION = lazy_pattern(r"\.([^./]*+)$")
_MODIFY: dict[str, Callable[[str], str]] = {
    "h": lambda text: posixpath.dirname(text.rstrip("/") or text) or ".",
    "t": lambda text: posixpath.basename(text.rstrip("/")),
    "r": lambda text: _EXTENSION.sub("", text),
    "e": lambda text: "".join(_EXTENSION.findall(text)),
    "u": str.upper,
    "l": str.lower,
}


def may_read(text: str, name: str, *, is_committed: bool) -> bool:
    """Whether zsh may be the shell that runs the text whose `$0` is `name`."""
    if text.startswith("#!") and name.startswith("/"):
        return "zsh" in text[:200].partition("\n")[0] or name.endswith(".zsh")
    return not is_committed or name.endswith(".zsh")


def reading(word: Word) -> Word | None:
    """The word as zsh divides it, if that is another way than bash's."""
    parts: list[Part] = []
    for part in word:
        last = parts[-1] if parts else None
        if not isinstance(part, Text):
            parts.append(part)
        elif isinstance(last, Parameter) and last.written == "$" + last.name:
            parts[-1:] = _with_suffix(last, part)
        elif last == Text("$", True) and (match := _FLAGGED_NAME.match(part.text)):
            name = Parameter(match[2], part.quoted, "$" + match[0], match[1])
            parts[-1:] = _joined(name, part, match.end())
        elif len(word) == 1 and not part.quoted and (match := _PROGRAM.fullmatch(part.text)):
            # `=git` is wherever the shell finds that program.
            parts.append(Text(f"/usr/bin/{match[1]}", True))
        else:
            parts.append(part)
    return None if tuple(parts) == word else tuple(parts)


def _with_suffix(name: Parameter, text: Text) -> list[Part]:
    match = _SUFFIX.match(text.text)
    if not match or not match[0] or text.quoted != name.quoted:
        return [name, text]
    name = name._replace(written=name.written + match[0])
    if match[1]:
        name = name._replace(subscript=(Text(match[1]),))
    if match[2]:
        name = name._replace(operator=":", operand=(Text(match[2]),))
    return _joined(name, text, match.end())


def _joined(name: Parameter, text: Text, end: int) -> list[Part]:
    return [name, text._replace(text=text.text[end:])] if text.text[end:] else [name]


def unqualified(word: Word) -> list[Word] | None:
    """Globs that match at least what a word with qualifiers does. None if it has none."""
    last = word[-1] if word else None
    if not isinstance(last, Text) or last.quoted or not last.text.endswith(")"):
        return None
    start = last.text.rfind("(")
    if start < 0 or not QUALIFIERS.fullmatch(last.text, start):
        return None
    folder, slash, name = last.text[:start].rpartition("/")
    names = [name]
    if "D" in last.text[start:] and name[:1] in ("*", "?") and (slash or len(word) == 1):
        names += ["." + name, "." + name[1:]]
    return [(*word[:-1], Text(folder + slash + each)) for each in names if each != "."]


def modified(value: Value, modifiers: str, written: str) -> Value:
    """The result of `${name:h:t}` and its like."""
    if not value.known or value.glob:
        return unknown(written, [value])
    text = value.text
    for letter in modifiers.split(":"):
        text = _MODIFY[letter](text)
    return with_text(value, text)


def flagged(values: Sequence[Value], flags: str) -> list[Value]:
    """The result of the flags that join, split or change case. Order and repeats are left alone."""
    result = list(values)
    for match in _FLAG.finditer(flags):
        flag, separator = match[1] or match[4], "\n" if match[3] is None else match[3]
        if flag in "UL":
            result = [with_text(each, _MODIFY[flag.lower()](each.text)) for each in result]
        elif flag in "jF" and result:
            result = [concatenate(result, separator)]
        elif flag in "sf=":
            result = [piece for each in result for piece in _pieces(each, flag, separator)]
    return result


def _pieces(value: Value, flag: str, separator: str) -> list[Value]:
    if not value.known:
        return [value]
    text = value.text
    pieces = text.split() if flag == "=" else text.split(separator) if separator else list(text)
    return [with_text(value, each) for each in pieces if each]
