"""Each agent's counts of denials and repeated calls."""

from typing import NamedTuple

from guard_gateway.datatypes.action import Action
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import hashed


class Tally(NamedTuple):
    """`repeats` counts the calls in a row that had `fingerprint`; the last one came `at`."""

    at: float = 0
    in_a_row: int = 0
    denials: int = 0
    fingerprint: str = ""
    repeats: int = 0


def read_tally(store: Store, action: Action) -> Tally:
    with store.reading() as db:
        row = db.execute("SELECT * FROM tallies WHERE key = ?", (_key(action),)).fetchone()
    return Tally(*row[1:]) if row else Tally()


def write_tally(store: Store, action: Action, tally: Tally) -> None:
    with store.transaction() as db:
        db.execute("REPLACE INTO tallies VALUES (?, ?, ?, ?, ?, ?)", (_key(action), *tally))


def _key(action: Action) -> bytes:
    return hashed(action.host, action.session, action.agent)
