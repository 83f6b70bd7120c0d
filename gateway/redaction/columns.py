"""Secrets in tables: in the cell after their name, or in the column under it."""

from collections.abc import Generator, Iterator

from guard_gateway.redaction.haystack import Haystack
from guard_gateway.redaction.secret_values import Span, is_secret_name, kind_beside
from guard_gateway.text.patterns import compiled

# How the name of a secret ends.
LITERALS = (
    "password",
    "passwd",
    "_pass",
    "_pwd",
    "secret",
    "token",
    "key",
    "auth",
    "credentials",
)
# In the lower-case text, `?` stands for a line that is drawn with a box character.
_CELL_END = r"""(?:"?(?: {2}|\t| ?[|?]|[,;][^\s])|"?\r?\n| \S{6,200}+\r?(?:\n|$))"""
_SEPARATOR = r"[ \t]{0,200}+[|\u2502\u2503\u2551][ \t]{0,200}+|[ \t]{2,200}+|\t"
_NAME = r"[A-Za-z][\w./-]{0,80}+(?: [A-Za-z]{2,12}+){0,3}"
_LONGEST_LINE, _MOST_ROWS = 2000, 1000


def column_secrets(hay: Haystack) -> Iterator[Span]:
    """The kind, start and end of each."""
    text = hay.text
    lines = {
        text.rfind("\n", max(0, match.start() - _LONGEST_LINE), match.start()) + 1
        for ending in filter(hay.has, LITERALS)
        for match in hay.matches(compiled(ending + _CELL_END), ending)
    }
    read_to = 0
    for start in sorted(lines):
        cells, end = _cells(text, start)
        names = [text[first:last].rpartition("/")[2] for first, last in cells]
        named = [i for i, name in enumerate(names) if compiled(_NAME).fullmatch(name)]
        for index in named:
            # A type or a scope may stand between a name and its value.
            for first, last in cells[index + 1 : index + 3] if index < 3 else ():
                if kind := kind_beside(names[index], text[first:last]):
                    yield kind, first, last
        if len(named) == len(cells) > 1 and start >= read_to:
            read_to = yield from _under(text, names, end)


def _under(text: str, names: list[str], end: int) -> Generator[Span, None, int]:
    """The secrets in the rows below a row of names. Returns where the table ends."""
    columns = [i for i, name in enumerate(names) if is_secret_name(name)]
    for row in range(_MOST_ROWS if columns else 0):
        cells, next_end = _cells(text, end + 1)
        if len(cells) != len(names) and (row or not cells):
            break
        end = next_end
        for index in columns if len(cells) == len(names) else ():
            first, last = cells[index]
            if kind := kind_beside(names[index], text[first:last]):
                yield kind, first, last
    return end


def _cells(text: str, start: int) -> tuple[list[tuple[int, int]], int]:
    """The span of each cell of the line at `start`, and where the line ends."""
    line = text[start : start + _LONGEST_LINE].partition("\n")[0]
    separator = _SEPARATOR
    if not compiled(_SEPARATOR).search(line.strip()):
        # One space parts only the longest name of a listing from its value.
        is_listing = compiled(r"\s*+\w+_\w+ \S+\s*").fullmatch(line)
        separator = " " if is_listing else r'"?[,;](?! )"?'
    edges = [0, *(edge for each in compiled(separator).finditer(line) for edge in each.span())]
    edges.append(len(line))
    cells = []
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if cell := line[first:last].strip(' \r"'):
            first = line.index(cell, first)
            cells.append((start + first, start + first + len(cell)))
    return cells, start + len(line)
