"""Finding records."""

from collections.abc import Iterator
from typing import NamedTuple

from guard_gateway.store.database import Store, storable
from guard_gateway.store.records import COLUMNS, Record

_BATCH = 500
_LAST_ID = 2**63 - 1
_CONDITIONS = {
    "host": "host = :host",
    "session": "substr(session, 1, length(:session)) = :session",
    "project": "project = :project",
    "verdict": "(verdict = :verdict OR would = :verdict)",
    "rule": "rule = :rule",
    "since": "at >= :since",
    "until": "at < :until",
}


class Selection(NamedTuple):
    """Which records. `session` may be the start of an id; `verdict` covers shadow mode's too."""

    host: str | None = None
    session: str | None = None
    project: str | None = None
    verdict: str | None = None
    rule: str | None = None
    since: float | None = None
    until: float | None = None


def last(store: Store, selection: Selection, count: int) -> list[Record]:
    """The last `count` selected records, oldest first."""
    return _select(store, selection, "id > 0", 0, "DESC", min(count, _LAST_ID))[::-1]


def newest_id(store: Store) -> int:
    """0 if there is no record."""
    return next((record.id or 0 for record in last(store, Selection(), 1)), 0)


def every(store: Store, selection: Selection, after: int = 0) -> Iterator[Record]:
    """The selected records past the id `after`, oldest first, a batch in memory at a time."""
    while batch := _select(store, selection, "id > :id", after, "ASC", _BATCH):
        yield from batch
        after = batch[-1].id or 0


def find(store: Store, name: str) -> Record | None:
    """The record with this id, or the last one that was held under it."""
    is_id = name.isascii() and name.isdigit() and int(name) <= _LAST_ID
    found = _select(store, Selection(), "id = :id", int(name), "DESC", 1) if is_id else []
    found = found or _select(store, Selection(), "held = :id", name.split("-")[0], "DESC", 1)
    return found[0] if found else None


def _select(
    store: Store, selection: Selection, condition: str, key: int | str, order: str, count: int
) -> list[Record]:
    if not store.path.exists():
        return []
    given = {name: value for name, value in selection._asdict().items() if value is not None}
    where = " AND ".join((condition, *(_CONDITIONS[name] for name in given)))
    values = given | {"id": key, "count": count}
    with store.reading() as db:
        rows = db.execute(
            f"SELECT {COLUMNS} FROM decisions WHERE {where} ORDER BY id {order} LIMIT :count",
            {name: storable(v) if isinstance(v, str) else v for name, v in values.items()},
        )
        return [Record(*row) for row in rows]
