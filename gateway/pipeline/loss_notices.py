"""Tells of lost work and of missing checkpoints, and puts both into the record."""

import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.calls import Span
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.config.errors import StoreError
from guard_gateway.config.schema import policy_hash
from guard_gateway.pipeline.context import Context
from guard_gateway.redaction.secrets import redact
from guard_gateway.store import queries, records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import cut, one_line
from guard_gateway.workspace.folders import Scene, is_within

if TYPE_CHECKING:
    from guard_gateway.checkpoints.losses import Loss

_MOST_NAMED = 6
_MOST_RECORDED = 200


class Notice(NamedTuple):
    for_person: str
    for_agent: str


def notice(
    store: CheckpointStore,
    span: Span,
    record: Store,
    scene: Scene,
    policy: str | None,
    *,
    is_edit: bool = False,
) -> Notice | None:
    """What to say if the call lost work. The first time, it becomes a `loss` row in the record."""
    from guard_gateway.checkpoints.losses import find_losses

    losses = [each for each in find_losses(store, span, is_edit=is_edit) if _matters(each, scene)]
    if span.asked and span.ending != "reported":
        # The person may have said no, and made these changes by hand.
        losses = [each for each in losses if each.path in span.named]
    if not losses:
        return None
    text = _wording(losses, span.id, store.root)
    calls.save(store, span._replace(lost=tuple(each.path for each in losses)))
    if not {each.path for each in losses} <= set(span.lost):
        listed = [[redact(path), how, held] for path, how, held in losses[:_MOST_RECORDED]]
        add_row(record, span, "loss", "lost", text, scene.project, policy, lost=listed)
    advice = "Unless the user asked for just this, tell them now, and do not write the files anew."
    return Notice(f"guard: {text}", f"guard: {text} {advice}")


def drop_declined(store: CheckpointStore, spans: list[Span], record: Store) -> list[Span]:
    """`spans` less the calls that the person said no to, which changed nothing and are deleted."""
    kept = []
    for span in spans:
        row = None
        with suppress(StoreError):
            row = queries.find(record, span.id) if span.asked else None
        if row and row.answer == "declined":
            store.db.execute("DELETE FROM calls WHERE number = ?", (span.number,))
        else:
            kept.append(span)
    return kept


def record_gap(record: Store, span: Span, why: str, context: Context) -> None:
    scope = "Only the files that it names can be undone." if span.before else "It cannot be undone."
    text = f"Call {span.id} lacks a checkpoint. {why.rstrip('.')}. {scope}"
    policy = policy_hash(context.settings.config)
    add_row(record, span, "gap", "gap", redact(text), context.scene.project, policy)


def add_row(
    record: Store,
    span: Span,
    event: str,
    verdict: str,
    reason: str,
    project: str | None,
    policy: str | None,
    **evidence: object,
) -> str:
    """Record something about the call of `span`. Returns its id, or "" if it cannot be written."""
    row = Record(
        *(time.time(), "", event, span.host, "", span.session, span.agent, "", verdict),
        stage="checkpoint",
        project=project,
        policy=policy,
        reason=reason,
        subject=span.subject,
        evidence=json.dumps({"call": span.id, **evidence}),
    )
    with suppress(StoreError):
        return records.add(record, row)
    return ""


def short_path(path: str, root: str) -> str:
    """`path` as it is shown: relative if it lies in the project, on one line, without secrets."""
    return one_line(redact(path[len(root) + 1 :] or "." if is_within(path, root) else path))


def _matters(loss: "Loss", scene: Scene) -> bool:
    kept = (each for each in (scene.project, scene.home) if each and each not in scene.scratch)
    is_kept = any(is_within(loss.path, each) for each in kept)
    return is_kept or not any(is_within(loss.path, each) for each in scene.scratch)


def _wording(losses: "list[Loss]", call: str, root: str) -> str:
    def listed(some: "list[Loss]") -> str:
        names = [f"`{cut(short_path(e.path, root), 100)}` ({e.how})" for e in some[:_MOST_NAMED]]
        more = len(some) - len(names)
        return ", ".join(names) + (f" and {more:,} more" if more else "")

    text = f"This call destroyed work that was not committed: {listed(losses)}."
    gone = [each for each in losses if not each.held]
    if len(gone) == len(losses):
        return f"{text} No checkpoint holds it."
    rest = f", except {listed(gone)}" if gone else ""
    return f"{text} `guard undo {call}` brings it back{rest}."
