"""Finding records."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guard_gateway.config.errors import GuardError
from guard_gateway.store.database import Store, storable
from guard_gateway.store.records import COLUMNS, Record

_BATCH = 500
_SHORTEST_START = 3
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


class RecordFilter(NamedTuple):
    """Which records. `session` may be the start of an id; `verdict` covers shadow mode's too."""

    host: str | None = None
    session: str | None = None
    project: str | None = None
    verdict: str | None = None
    rule: str | None = None
    since: float | None = None
    until: float | None = None


def last(store: Store, selection: RecordFilter, count: int) -> list[Record]:
    """The last `count` selected records, oldest first."""
    return _select(store, selection, "id > 0", 0, "DESC", min(count, _LAST_ID))[::-1]


def newest_id(store: Store) -> int:
    """0 if there is no record."""
    return next((record.id or 0 for record in last(store, RecordFilter(), 1)), 0)


def every(store: Store, selection: RecordFilter, after: int = 0) -> Iterator[Record]:
    """The selected records past the id `after`, oldest first, a batch in memory at a time."""
    while batch := _select(store, selection, "id > :id", after, "ASC", _BATCH):
        yield from batch
        after = batch[-1].id or 0


def find(store: Store, name: str) -> Record | None:
    """The record with this id, or the last one held under an id that starts so.

    Raises GuardError if several held calls' ids start so.
    """
    is_id = name.isascii() and name.isdigit() and int(name) <= _LAST_ID
    found = _select(store, RecordFilter(), "id = :id", int(name), "DESC", 1) if is_id else []
    found = found or _select(store, RecordFilter(), "held = :id", name.split("-")[0], "DESC", 1)
    # The id of a record that has been deleted must not come to name another call.
    if not found and len(name) >= _SHORTEST_START and not (is_id and int(name) <= newest_id(store)):
        start = "substr(held, 1, length(:id)) = :id"
        found = _select(store, RecordFilter(), start, name.lower(), "DESC", _BATCH)
        only_start(name, (each.held or "" for each in found))
    return found[0] if found else None


def only_start(start: str, ids: Iterable[str]) -> str | None:
    """The one id that is `start` or begins with it. Raises GuardError if there are several."""
    found = sorted({each for each in ids if start and each.startswith(start)})
    if len(found) > 1 and start not in found:
        listed = ", ".join(found[:5]) + ", ..." * (len(found) > 5)
        raise GuardError(f"several ids start with `{start}`: {listed}. Give more of it.")
    return found[0] if found else None


def _select(
    store: Store, selection: RecordFilter, condition: str, key: int | str, order: str, count: int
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
