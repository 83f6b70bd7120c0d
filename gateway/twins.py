"""One call can arrive by two entry points. It is judged twice, but asked and counted once."""

import json
import re
import time
from dataclasses import replace

from guard_gateway.action import Action
from guard_gateway.decision import Decision, Verdict
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record

# The entry of an adapter that a call reaches only after the host has let it through.
PROXY = "proxy"

_HOOKS_APART = 10
# A dialog may stand between a host's hook and the proxy.
_PROXY_AFTER = 120


def join_twin(store: Store, action: Action, fingerprint: str, fresh: Decision) -> Decision | None:
    """`fresh`, settled as the same call just was at another entry point. None if in doubt."""
    twin = records.latest_like(store, fingerprint, _PROXY_AFTER)
    if twin is None or twin.rule != fresh.rule:
        return None
    entry = action.entry if action.host == twin.host else f"{action.host}:{action.entry}"
    if entry in twin.entry.split("+") or (action.kind == "mcp" and not _same_tool(twin, action)):
        return None
    joined = _behind(twin, fresh) if action.entry == PROXY else _beside(twin, action, fresh)
    if joined is None:
        return None
    records.add_entry(store, twin, entry)
    return replace(joined, id=str(twin.id))


def _beside(twin: Record, action: Action, fresh: Decision) -> Decision | None:
    """Two hooks of one host, which shows one prompt however many of them ask."""
    same_session = bool(action.session) and twin.session == action.session
    if not same_session or time.time() - twin.at > _HOOKS_APART or twin.entry == PROXY:
        return None
    if not fresh.verdict.stops:
        return None if Verdict(twin.verdict).stops else fresh
    if twin.stage == "approval":
        return replace(fresh, verdict=Verdict.ALLOW, stage="approval", lifts_prompt=True)
    # Without the record's content there is no reason to copy, and so no id to relay.
    if twin.verdict == Verdict.DENY and (twin.reason or not twin.held):
        reason = twin.reason or fresh.reason
        return replace(fresh, verdict=Verdict.DENY, held=twin.held, reason=reason)
    asks_too = twin.verdict == fresh.verdict == Verdict.ASK and action.can_ask
    return fresh if asks_too else None


def _behind(twin: Record, fresh: Decision) -> Decision | None:
    """The proxy after a host's hook: that the call got here shows that the person agreed."""
    if twin.entry == PROXY or twin.verdict == Verdict.DENY or twin.answer == "declined":
        return None
    if not fresh.verdict.stops:
        return fresh
    shown = {twin.rule, *(each[0] for each in json.loads(twin.evidence).get("findings", ()))}
    all_shown = all(f.rule in shown for f in fresh.findings if f.verdict.stops)
    if fresh.approvable and all_shown and (twin.verdict == Verdict.ASK or twin.stage == "approval"):
        return replace(fresh, verdict=Verdict.ALLOW, stage="approval")
    return None


def _same_tool(twin: Record, action: Action) -> bool:
    """Hosts put the server's name in front of a tool's, and change its punctuation."""
    names = (re.sub(r"[^a-z0-9]", "_", name.lower()) for name in (twin.tool, action.tool))
    short, long = sorted(names, key=len)
    return long == short or long.endswith(f"_{short}")
