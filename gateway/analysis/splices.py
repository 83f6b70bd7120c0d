"""Words that are broken up by what is likely to expand to nothing, as in `git re${x}set`."""

from collections.abc import Sequence

from guard_gateway.datatypes.limits import MAX_COMMAND, TooMuchWork
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate
from guard_gateway.text.patterns import lazy_pattern

_SPLICED = lazy_pattern(r"[\w.-]\$")
_ARGUMENT = lazy_pattern(r"\$[1-9@*]")
_MAX_WORD = 200


def unspliced(words: Sequence[Value], set_names: Sequence[str]) -> list[Value] | None:
    """The command with no arguments and only these variables set. None if it is the same."""
    whole = _rejoined(words)
    plain = [
        _emptied(word, set_names) if not at or _SPLICED.search(word.text) else word
        for at, word in enumerate(whole)
    ]
    return plain if plain != whole and plain[0].known else None


def _rejoined(words: Sequence[Value]) -> list[Value]:
    """`a$@b` is expanded with three unknown arguments, which makes three words of it."""
    joined: list[Value] = []
    for word in words:
        last = joined[-1].text if joined else ""
        follows = (last[-2:], word.text[:2]) in (("$1", "$2"), ("$2", "$3"))
        if follows and not word.known and len(last) < _MAX_WORD:
            joined[-1] = concatenate([joined[-1], word])
        else:
            joined.append(word)
    return joined


def _emptied(word: Value, set_names: Sequence[str]) -> Value:
    if word.known:
        return word
    if any(each.origin != "variable" for each in word.sources):
        return word
    if len(word.sources) * len(word.text) > MAX_COMMAND:
        raise TooMuchWork
    text = _ARGUMENT.sub("", word.text)
    for name in sorted((each.name for each in word.sources), key=len, reverse=True):
        if name not in set_names:
            text = text.replace(f"${{{name}}}", "").replace(f"${name}", "")
    whole = text not in ("", word.text) and "$" not in text and "`" not in text
    # With its folder gone, `$TOOLS/x` would name some other file.
    return Value(text) if whole and (text[0] != "/" or word.text[0] == "/") else word
