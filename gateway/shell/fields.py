"""Word splitting: builds the fields that one word expands to."""

import re

from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, unknown, with_text
from guard_gateway.text.patterns import lazy_pattern

DEFAULT_SEPARATORS = " \t\n"
_WILDCARD = lazy_pattern(r"[*?]|[+@!]\(")
_EXCEPT = lazy_pattern(r"!\([^()]*+\)")
_KNOWN_WORDS = lazy_pattern(r"(?=[^$`]*+[$`])[^$`]*[ \t\n]")


def has_wildcard(text: str) -> bool:
    return bool(_WILDCARD.search(text)) or 0 <= text.find("[") < text.rfind("]") - 1


def split(text: str, separators: str, limit: int = 0) -> list[str]:
    """Split as bash does. Text that starts or ends with a separator gives an empty piece there."""
    if not separators:
        return [text]
    blanks = re.escape("".join(each for each in separators if each in DEFAULT_SEPARATORS))
    others = re.escape("".join(each for each in separators if each not in DEFAULT_SEPARATORS))
    if blanks and others:
        pattern = f"[{blanks}]*+[{others}][{blanks}]*+|[{blanks}]++"
    else:
        pattern = f"[{blanks}]+" if blanks else f"[{others}]"
    return re.split(pattern, text, maxsplit=limit)


class Fields:
    """Gathers pieces into fields. `separators` is None where IFS is not known."""

    def __init__(self, separators: str | None) -> None:
        self._separators = separators
        self._fields: list[Value] = []
        self._pieces: list[Value] = []

    def add(self, piece: Value) -> None:
        """Add text that is not split."""
        self._pieces.append(piece)

    def add_bare(self, piece: Value) -> None:
        """Add text that is not split, and whose wildcards count."""
        if piece.known and has_wildcard(piece.text):
            # `!(keep)` is nearly everything, and is taken as everything.
            piece = Value(_EXCEPT.sub("*", piece.text), True, True, piece.sources)
        self._pieces.append(piece)

    def add_split(self, value: Value) -> None:
        """Add the result of an unquoted expansion."""
        if self._separators is None:
            self.add(unknown(value.text, [value]))
        elif value.known:
            for index, piece in enumerate(split(value.text, self._separators)):
                if index:
                    self.end_field()
                if piece:
                    self.add_bare(with_text(value, piece))
        elif match := _KNOWN_WORDS.match(value.text):
            # In `c="rm -r $x"; $c` the words before the unknown part are plain to see.
            self.add_split(Value(match[0], sources=value.sources))
            self.add(with_text(value, value.text[match.end() :]))
        else:
            self.add(value)

    def end_field(self) -> None:
        if self._pieces:
            self._fields.append(concatenate(self._pieces))
            self._pieces = []

    def finish(self) -> list[Value]:
        self.end_field()
        return self._fields
