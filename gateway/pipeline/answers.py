"""What became of a call: the person's answer, or that the host never ran it."""

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.events import TurnEnd
from guard_gateway.datatypes.fingerprints import call_key, digest
from guard_gateway.pipeline.session_updates import may_change_files
from guard_gateway.store import grants, notes, records
from guard_gateway.store.database import Store
from guard_gateway.store.retention import DAY

_TOPIC = "awaited-call"


def answer(store: Store, decision_id: str, *, approved: bool, once: bool = False) -> bool:
    """Record what became of a call, and remember a yes. False if it was declined before."""
    stands = records.set_answer(store, decision_id, approved)
    grants.settle(store, decision_id, accepted=approved and stands and not once)
    return stands


def expect(store: Store, action: Action, decision: Decision) -> None:
    """A result is due for this call, unless the host refuses it."""
    is_idle = decision.verdict is Verdict.ALLOW and not may_change_files(decision.effects)
    if (
        action.reports_turns
        and decision.id
        and decision.verdict is not Verdict.DENY
        and not is_idle
    ):
        notes.put(store, _TOPIC, _key(action), decision.id, DAY)


def has_run(store: Store, action: Action) -> None:
    if action.reports_turns and notes.get(store, _TOPIC, key := _key(action)):
        with store.transaction() as db:
            db.execute("DELETE FROM notes WHERE topic = ? AND key = ?", (_TOPIC, key))


def turn_ends(store: Store, end: TurnEnd) -> None:
    """Whatever is still due never ran."""
    start = digest(end.host, end.session, end.agent)
    where, values = "topic = ? AND key > ? AND key < ?", (_TOPIC, f"{start}:", f"{start};")
    with store.transaction() as db:
        for (value,) in db.execute(f"SELECT value FROM notes WHERE {where}", values).fetchall():
            answer(store, value, approved=False)
        db.execute(f"DELETE FROM notes WHERE {where}", values)


def _key(action: Action) -> str:
    return f"{digest(action.host, action.session, action.agent)}:{call_key(action)}"
