"""One call can arrive by two entry points. It is judged twice, but asked and counted once."""

import json
import re
import time
from dataclasses import replace

from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import PROXY, Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.pipeline.approvals import STRICT, strict
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record
from guard_gateway.workspace.folders import find_project

_HOOKS_APART = 10
# A dialog may stand between a host's hook and the proxy.
_PROXY_AFTER = 120


def join_duplicate(
    store: Store, action: Action, fingerprint: str, fresh: Decision, config: Config | None = None
) -> Decision | None:
    """`fresh`, decided as the same call just was at another entry point. None if in doubt."""
    before_strict, fresh = fresh, strict(fresh, config) if config else fresh
    alike = records.recent_like(store, fingerprint, _PROXY_AFTER)
    first = next((each for each in alike if not _is_anothers(each, action)), None)
    if first is None:
        return None
    # An approval is spent before strict mode would add its finding.
    if first.rule != (before_strict if first.stage == "approval" else fresh).rule:
        return None
    entry = action.entry if action.host == first.host else f"{action.host}:{action.entry}"
    if entry in first.entry.split("+") or (
        action.kind == "mcp" and not _same_name(first.tool, action.tool)
    ):
        return None
    if config and config.mode == "shadow" and first.would == fresh.verdict and fresh.verdict.stops:
        joined = fresh if action.entry == PROXY or _from_same_host(first, action) else None
    else:
        joined = (_proxy_after_hook if action.entry == PROXY else _second_hook)(
            first, action, fresh
        )
    if joined is None:
        return None
    records.add_entry(store, first, entry)
    return replace(joined, id=str(first.id))


def _is_anothers(first: Record, action: Action) -> bool:
    """Whether a proxy's call is known not to be `first`, whose ask is then not its to take.

    A proxy's `call_id` ends in a colon and the host's own id, where the host tells it that.
    """
    if action.entry != PROXY:
        return False
    if first.entry == PROXY:
        return first.session != action.session
    evidence, hosts_id = json.loads(first.evidence), action.call_id.partition(":")[2]
    if hosts_id and evidence.get("call"):
        return bool(evidence["call"] != digest(hosts_id))
    server = evidence.get("server")
    is_elsewhere = bool(server and action.server) and not _same_name(server, action.server)
    return is_elsewhere or not _same_place(first, action)


def _from_same_host(first: Record, action: Action) -> bool:
    same_session = bool(action.session) and first.session == action.session
    return same_session and time.time() - first.at <= _HOOKS_APART and first.entry != PROXY


def _second_hook(first: Record, action: Action, fresh: Decision) -> Decision | None:
    """Two hooks of one host, which shows one prompt however many of them ask."""
    if not _from_same_host(first, action):
        return None
    if not fresh.verdict.stops:
        return None if Verdict(first.verdict).stops else fresh
    if first.stage == "approval":
        approved = replace(fresh, verdict=Verdict.ALLOW, stage="approval", lifts_prompt=True)
        # Without the record's content, only the deciding rule can be compared.
        return approved if (_was_shown(first, fresh) if first.cwd else fresh.approvable) else None
    # Without the record's content there is no reason to copy, and so no id to relay.
    if first.verdict == Verdict.DENY and (first.reason or not first.held):
        reason = first.reason or fresh.reason
        return replace(fresh, verdict=Verdict.DENY, held=first.held, reason=reason)
    asks_too = first.verdict == fresh.verdict == Verdict.ASK and action.can_ask
    return fresh if asks_too else None


def _proxy_after_hook(first: Record, action: Action, fresh: Decision) -> Decision | None:
    """The proxy after a host's hook: that the call got here shows that the person agreed."""
    if first.entry == PROXY or first.verdict == Verdict.DENY or first.answer == "declined":
        return None
    if not fresh.verdict.stops:
        return fresh
    agreed = first.verdict == Verdict.ASK or first.stage in ("approval", "remembered")
    if agreed and _was_shown(first, fresh):
        return replace(fresh, verdict=Verdict.ALLOW, stage="approval")
    return None


def _was_shown(first: Record, fresh: Decision) -> bool:
    """Whether a person could agree to all that stops `fresh`, and saw it the first time."""
    shown = {first.rule, *(each[0] for each in json.loads(first.evidence).get("findings", ()))}
    stopping = {each.rule for each in fresh.findings if each.verdict.stops}
    return fresh.approvable and stopping - {STRICT.rule} <= shown


def _same_place(first: Record, action: Action) -> bool:
    """A proxy in another project serves another agent, which the person did not answer."""
    if not first.cwd or first.cwd == action.cwd:
        return True
    return find_project(action.cwd, action.home) in (None, first.project)


def _same_name(one: str, other: str) -> bool:
    """Hosts put words in front of a tool's or a server's name, and change its punctuation."""
    names = (re.sub(r"[^a-z0-9]", "_", name.lower()) for name in (one, other))
    short, long = sorted(names, key=len)
    return long == short or long.endswith(f"_{short}")
