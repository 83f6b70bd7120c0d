"""The calls that have checkpoints, and what changed between the two of each."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from guard_gateway.checkpoints import states
from guard_gateway.checkpoints.states import PathState, ancestors, lies_in, same
from guard_gateway.checkpoints.store import CheckpointStore

# `inferred`: the host reported no result, so a later checkpoint stands in for the call's end.
Ending = Literal["", "reported", "inferred"]
# The host of an undo, which is listed among the calls.
UNDO = "guard"


class Span(NamedTuple):
    """One call, from the checkpoint `before` it to the one `after`.

    Attributes:
        id: Its id in the record.
        key: Tells its result. `other_key` does too, if it came by two entry points.
        subject: The command or path, redacted.
        trees: The folders that both checkpoints looked through.
        named: The other paths that they looked at.
        gap: Why the project was not among the trees, though the call could change any of it.
        asked: A person was asked about it, so that it may not have run.
        undone_by: The id of the undo that reversed it.
        lost: The paths whose loss was noticed.
    """

    id: str
    key: str
    other_key: str
    host: str
    session: str
    agent: str
    at: float
    subject: str
    trees: tuple[str, ...]
    named: tuple[str, ...]
    gap: str
    asked: bool
    before: int
    after: int
    ending: Ending = ""
    undone_by: str = ""
    lost: tuple[str, ...] = ()
    number: int | None = None

    def covers(self, path: str) -> bool:
        return lies_in(path, {*self.trees, *self.named})

    def overlaps(self, other: "Span") -> bool:
        return self.before < other.after and other.before < self.after


class PathChange(NamedTuple):
    path: str
    before: PathState | None
    after: PathState | None

    @property
    def word(self) -> str:
        return "added" if not self.before else "deleted" if not self.after else "changed"

    @property
    def is_cache(self) -> bool:
        return all(each.gap == states.CACHE for each in (self.before, self.after) if each)


_LISTS = ("trees", "named", "lost")


def save(store: CheckpointStore, span: Span) -> Span:
    """Add `span`, or replace the one with its number."""
    values = [
        json.dumps(value) if name in _LISTS else _storable(value)
        for name, value in zip(Span._fields, span, strict=True)
    ]
    done = store.db.execute(f"REPLACE INTO calls VALUES ({', '.join('?' * len(span))})", values)
    return span._replace(number=done.lastrowid)


def select(store: CheckpointStore, condition: str = "1", *values: object) -> Iterator[Span]:
    """The spans that meet an SQL condition, newest first."""
    query = f"SELECT * FROM calls WHERE {condition}"
    rows = store.db.execute(query, [_storable(each) for each in values]).fetchall()
    for row in sorted(rows, key=lambda row: -row[-1]):
        span = Span(*row)
        trees, named, lost = (tuple(json.loads(getattr(span, name))) for name in _LISTS)
        yield span._replace(trees=trees, named=named, lost=lost)


def changes_in(store: CheckpointStore, span: Span) -> list[PathChange]:
    """What differs between the span's checkpoints, where both of them looked."""
    named = set(span.named)
    looked, parents = {*span.trees, *named}, {each for path in named for each in ancestors(path)}
    found = _differences_for(store, span, named, parents)
    # What lies in a folder that was passed over is not known to have come or gone.
    unseen = {c.path for c in found if any(s and s.gap and not s.is_file for s in c[1:])}

    def is_known(change: PathChange) -> bool:
        for folder in (change.path, *ancestors(change.path)):
            if folder in unseen and folder != change.path:
                return False
            if folder in looked:
                return True
        made_or_removed = not (change.before and change.after)
        return change.path in parents and made_or_removed

    return [change for change in found if is_known(change)]


def differences(store: CheckpointStore, first: int, last: int) -> list[PathChange]:
    if first >= last:
        return []
    old, new = store.between(first, last)
    changes = (PathChange(path, old.get(path), new.get(path)) for path in sorted({*old, *new}))
    return [change for change in changes if not same(change.before, change.after)]


def _differences_for(
    store: CheckpointStore, span: Span, named: set[str], parents: set[str]
) -> list[PathChange]:
    """A call that names its files is spared the rest, which may be a whole first checkpoint."""
    if not span.trees and span.after > span.before:
        changes = [
            PathChange(path, store.state(path, span.before), store.state(path, span.after))
            for path in sorted(named | parents)
        ]
        if not any(each and each.is_folder for c in changes if c.path in named for each in c[1:]):
            return [change for change in changes if not same(change.before, change.after)]
    return differences(store, span.before, span.after)


def _storable(value: object) -> object:
    is_odd = isinstance(value, str) and not value.isascii()
    return str(value).encode(errors="backslashreplace").decode() if is_odd else value
