"""What a person has granted to one agent session: a remembered yes, or rules from `guard allow`.

An offer is what a yes to one question would cover. It is made with the question, since that is
what the person was shown, and becomes a grant once the yes is known.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from guard_gateway.config.schema import UserRule
from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.store import notes
from guard_gateway.store.database import Store
from guard_gateway.store.retention import DAY, SESSION_DAYS

_OFFER, _YES, _RULES = "offer", "yes", "session-rules"
_SESSION = SESSION_DAYS * DAY


class Grant(NamedTuple):
    """`id` is the decision that it came from. `about` is empty if no content is kept."""

    id: str
    host: str
    session: str
    about: str = ""
    rules: tuple[UserRule, ...] = ()


def offer(store: Store, name: str, grant: Grant, keys: Sequence[str]) -> None:
    """Note what a yes to the decision or hold `name` would cover."""
    notes.put(store, _OFFER, name, json.dumps([grant[:4], keys]), DAY)


def settle(store: Store, name: str, *, accepted: bool) -> None:
    """Remember or drop the offer `name`, if there is one. The first answer stands."""
    if notes.get(store, _OFFER, name) is None:
        return
    with store.transaction() as db:
        offered = notes.get(store, _OFFER, name)
        db.execute("DELETE FROM notes WHERE topic = ? AND key = ?", (_OFFER, name))
        if offered and accepted:
            fields, keys = json.loads(offered)
            remember(store, Grant(*fields), keys)


def remember(store: Store, grant: Grant, keys: Sequence[str]) -> None:
    for key in keys:
        name = digest(grant.host, grant.session, key)
        notes.put(store, _YES, name, json.dumps(grant[:4]), _SESSION)


def recall(store: Store, host: str, session: str, key: str) -> str | None:
    """The id of the decision whose yes covers `key` in this session."""
    found = notes.get(store, _YES, digest(host, session, key))
    return json.loads(found)[0] if found else None


def add_rules(store: Store, grant: Grant) -> None:
    value = json.dumps([*grant[:4], [asdict(rule) for rule in grant.rules]])
    notes.put(store, _RULES, f"{digest(grant.host, grant.session)}:{grant.id}", value, _SESSION)


def session_rules(store: Store, host: str, session: str) -> list[UserRule]:
    start = digest(host, session)
    with store.reading() as db:
        rows = db.execute(
            "SELECT value FROM notes WHERE topic = ? AND key > ? AND key < ? AND expires > ?",
            (_RULES, f"{start}:", f"{start};", time.time()),
        ).fetchall()
    return [rule for (value,) in rows for rule in _grant(value).rules]


def listed(store: Store) -> list[Grant]:
    """Every session's grants, oldest first."""
    if not store.path.exists():
        return []
    with store.reading() as db:
        rows = db.execute(
            "SELECT value FROM notes WHERE topic IN (?, ?) AND expires > ? ORDER BY expires",
            (_YES, _RULES, time.time()),
        ).fetchall()
    return list(dict.fromkeys(_grant(value) for (value,) in rows))


def revoke(store: Store, decision_id: str) -> bool:
    """Forget all that came from one decision. False if there was nothing."""
    if not store.path.exists():
        return False
    with store.transaction() as db:
        done = db.execute(
            "DELETE FROM notes WHERE topic IN (?, ?) AND instr(value, ?) = 1",
            (_YES, _RULES, f"[{json.dumps(decision_id)},"),
        )
        return done.rowcount > 0


def _grant(value: str) -> Grant:
    decision_id, host, session, about, *rest = json.loads(value)
    return Grant(decision_id, host, session, about, tuple(map(_rule, rest[0] if rest else ())))


def _rule(keys: dict[str, Any]) -> UserRule:
    if keys.get("clears") is not None:
        keys["clears"] = tuple(keys["clears"])
    return UserRule(**keys)
