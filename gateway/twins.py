"""One call can arrive by two entry points. It is judged twice, but asked and counted once."""

import json
import re
import time
from dataclasses import replace

from guard_gateway.action import PROXY, Action
from guard_gateway.config.schema import Config
from guard_gateway.decision import Decision, Verdict
from guard_gateway.scene import find_project
from guard_gateway.settlement import STRICT, strict
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record

_HOOKS_APART = 10
# A dialog may stand between a host's hook and the proxy.
_PROXY_AFTER = 120


def join_twin(
    store: Store, action: Action, fingerprint: str, fresh: Decision, config: Config | None = None
) -> Decision | None:
    """`fresh`, settled as the same call just was at another entry point. None if in doubt."""
    unsettled, fresh = fresh, strict(fresh, config) if config else fresh
    twin = records.latest_like(store, fingerprint, _PROXY_AFTER)
    if twin is None:
        return None
    # An approval is spent before strict mode would add its finding.
    if twin.rule != (unsettled if twin.stage == "approval" else fresh).rule:
        return None
    entry = action.entry if action.host == twin.host else f"{action.host}:{action.entry}"
    if entry in twin.entry.split("+") or (action.kind == "mcp" and not _same_tool(twin, action)):
        return None
    if config and config.mode == "shadow" and twin.would == fresh.verdict and fresh.verdict.stops:
        joined = fresh if action.entry == PROXY or _side_by_side(twin, action) else None
    else:
        joined = (_behind if action.entry == PROXY else _beside)(twin, action, fresh)
    if joined is None:
        return None
    records.add_entry(store, twin, entry)
    return replace(joined, id=str(twin.id))


def _side_by_side(twin: Record, action: Action) -> bool:
    same_session = bool(action.session) and twin.session == action.session
    return same_session and time.time() - twin.at <= _HOOKS_APART and twin.entry != PROXY


def _beside(twin: Record, action: Action, fresh: Decision) -> Decision | None:
    """Two hooks of one host, which shows one prompt however many of them ask."""
    if not _side_by_side(twin, action):
        return None
    if not fresh.verdict.stops:
        return None if Verdict(twin.verdict).stops else fresh
    if twin.stage == "approval":
        approved = replace(fresh, verdict=Verdict.ALLOW, stage="approval", lifts_prompt=True)
        # Without the record's content, only the deciding rule can be compared.
        return approved if (_was_shown(twin, fresh) if twin.cwd else fresh.approvable) else None
    # Without the record's content there is no reason to copy, and so no id to relay.
    if twin.verdict == Verdict.DENY and (twin.reason or not twin.held):
        reason = twin.reason or fresh.reason
        return replace(fresh, verdict=Verdict.DENY, held=twin.held, reason=reason)
    asks_too = twin.verdict == fresh.verdict == Verdict.ASK and action.can_ask
    return fresh if asks_too else None


def _behind(twin: Record, action: Action, fresh: Decision) -> Decision | None:
    """The proxy after a host's hook: that the call got here shows that the person agreed."""
    if twin.entry == PROXY or twin.verdict == Verdict.DENY or twin.answer == "declined":
        return None
    if not fresh.verdict.stops:
        return fresh
    agreed = twin.verdict == Verdict.ASK or twin.stage == "approval"
    if agreed and _was_shown(twin, fresh) and _same_place(twin, action):
        return replace(fresh, verdict=Verdict.ALLOW, stage="approval")
    return None


def _was_shown(twin: Record, fresh: Decision) -> bool:
    """Whether a person could agree to all that stops `fresh`, and saw it at the twin."""
    shown = {twin.rule, *(each[0] for each in json.loads(twin.evidence).get("findings", ()))}
    stopping = {each.rule for each in fresh.findings if each.verdict.stops}
    return fresh.approvable and stopping - {STRICT.rule} <= shown


def _same_place(twin: Record, action: Action) -> bool:
    """A proxy in another project serves another agent, which the person did not answer."""
    if not twin.cwd or twin.cwd == action.cwd:
        return True
    return find_project(action.cwd, action.home) in (None, twin.project)


def _same_tool(twin: Record, action: Action) -> bool:
    """Hosts put the server's name in front of a tool's, and change its punctuation."""
    names = (re.sub(r"[^a-z0-9]", "_", name.lower()) for name in (twin.tool, action.tool))
    short, long = sorted(names, key=len)
    return long == short or long.endswith(f"_{short}")
