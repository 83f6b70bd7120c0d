"""What `guard status` says of checkpoints: whether they are taken, and what was lost or missed."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.projects import why_off
from guard_gateway.checkpoints.states import WAITING
from guard_gateway.checkpoints.store import CheckpointStore, home_of
from guard_gateway.checkpoints.taking import TOO_MANY_FILES, check_free_space
from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.reports.wording import counted
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.store.queries import RecordFilter
from guard_gateway.store.records import Record

_DAY = 86400
_MOST_LOSSES = 3
_WAIT = 2


def describe_checkpoints(config: Config, folders: Folders, project: str | None) -> str:
    if off := why_off(config):
        return f"no checkpoints, since {off}"
    store = CheckpointStore(home_of(folders.checkpoints, project or ""))
    try:
        check_free_space(store, config.checkpoints.min_free_mb << 20)
    except StoreError as error:
        return f"no checkpoints now. {error}"
    text = f"checkpoints are kept for {counted(config.checkpoints.keep_days, 'day')}"
    if not store.exists():
        return text
    try:
        with closing(store), store.locked(time.monotonic() + _WAIT):
            text += f"; {store.size() / (1 << 20):,.1f} MB for this project"
            if time.time() - store.fact("too-many") < _DAY:
                return f"{text}. {TOO_MANY_FILES}, so only those that a call names are kept"
            return text + ", which is still being read" * bool(store.gaps(*WAITING, limit=1))
    except StoreError as error:
        return f"{text}. {error}"


def losses_and_gaps(config: Config, folders: Folders) -> Iterator[tuple[str, str]]:
    """A label and a text for the last losses that are not undone, and for the last day's gaps."""
    now, losses, gaps = time.time(), [], []
    with suppress(StoreError), closing(Store(folders.database)) as record:
        kept_since = now - config.checkpoints.keep_days * _DAY
        losses = queries.last(record, RecordFilter(verdict="lost", since=kept_since), 50)
        gaps = queries.last(record, RecordFilter(verdict="gap", since=now - _DAY), 1000)
    standing = [each for each in losses if not is_undone(each, folders)]
    for each in standing[-_MOST_LOSSES:]:
        when = time.strftime("%b %d %H:%M", time.localtime(each.at))
        yield "lost", f"{when}, in {each.project or 'no project'}: {each.reason}"
    if len(standing) > _MOST_LOSSES:
        yield "lost", "`guard log --verdict lost` lists earlier ones."
    if gaps:
        more = f" `guard log --verdict gap` lists all {len(gaps):,}." if gaps[1:] else ""
        yield "gap", gaps[-1].reason + more


def is_undone(loss: Record, folders: Folders) -> bool:
    store = CheckpointStore(home_of(folders.checkpoints, loss.project or ""))
    if not store.exists():
        return bool(loss.project)
    with suppress(StoreError), closing(store), store.locked(time.monotonic() + _WAIT):
        call = json.loads(loss.evidence)["call"]
        return all(span.undone_by for span in calls.select(store, "id = ?", call))
    return False
