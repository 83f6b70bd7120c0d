"""The lines in which two texts differ, found quickly however long the texts are."""

import difflib
from collections.abc import Iterator

# So many equal lines in a row end a changed passage.
_RUN = 20


def changed_lines(old: list[str], new: list[str]) -> Iterator[str]:
    """Each removed line after a `-`, and each added line after a `+`.

    difflib is given only the changed passages, since repeated lines make it quadratic.
    """
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        old_end, new_end = _next_agreement(old, new, i, j)
        lines = list(difflib.unified_diff(old[i:old_end], new[j:new_end], n=0))[2:]
        yield from (line for line in lines if line[0] != "@")
        i, j = old_end, new_end


def _next_agreement(old: list[str], new: list[str], i: int, j: int) -> tuple[int, int]:
    """The nearest places from which both go on alike, if only by ending."""
    in_old: dict[tuple[str, ...], int] = {}
    in_new: dict[tuple[str, ...], int] = {}
    while True:
        old_run, new_run = tuple(old[i : i + _RUN]), tuple(new[j : j + _RUN])
        in_old.setdefault(old_run, i)
        in_new.setdefault(new_run, j)
        for run in (old_run, new_run):
            if run in in_old and run in in_new:
                return in_old[run], in_new[run]
        i, j = i + 1, j + 1
