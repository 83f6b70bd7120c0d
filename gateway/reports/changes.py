"""What calls changed and lost, for people and for programs. All text here is without secrets."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.calls import PathChange, Span
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.checkpoints.states import GAP_REASONS, PathState
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.checkpoints.summary import Changed, summarise
from guard_gateway.checkpoints.walk import Bounds
from guard_gateway.config.errors import StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.pipeline.loss_notices import short_path
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.terminal import one_line

_LONGEST_DIFFED = 1 << 20
_WAIT = 10


def recorded_changes(
    folders: Folders, *, call: str | None = None, session: str | None = None
) -> list[dict[str, Any]]:
    """`as_json` for one call, one session or all, oldest first. It takes no checkpoint.

    Calls that changed nothing are left out, and so are stores that cannot be read.
    """
    wanted = {"id = ?": call, "session = ?": session}
    given = {condition: value for condition, value in wanted.items() if value is not None}
    found = []
    for store in every_store(folders):
        with suppress(StoreError), closing(store), store.locked(time.monotonic() + _WAIT):
            spans = calls.select(store, " AND ".join(("after > before", *given)), *given.values())
            each = (summarise(store, span) for span in spans)
            found += [(c.span.at, as_json(c, store.root)) for c in each if c.is_something]
    return [changed for _, changed in sorted(found, key=lambda pair: pair[0])]


def as_json(changed: Changed, root: str) -> dict[str, Any]:
    """One call of `guard changes --json`."""
    span = changed.span
    return {
        "id": span.id,
        "time": datetime.fromtimestamp(span.at).astimezone().isoformat(timespec="milliseconds"),
        "host": span.host,
        "session": span.session,
        "project": root,
        "subject": span.subject,
        "files": [
            {
                "path": path_of(change.path, change.after or change.before, root),
                "change": change.word,
                "lost": change.path in span.lost,
                "gap": gap_of(change),
            }
            for change in changed.files
        ],
        "git": [
            {"path": short_path(folder, root), "change": word, "what": one_line(redact(what))}
            for folder, word, what in changed.git
        ],
        "lost": [short_path(path, root) for path in span.lost],
        "gap": span.gap or None,
        "end_reported": span.ending == "reported",
        "undone_by": span.undone_by or None,
    }


def path_of(path: str, state: PathState | None, root: str) -> str:
    return short_path(path, root) + ("/" if state and state.is_folder else "")


def gap_of(change: PathChange) -> str | None:
    """Why the path cannot be had as it was before, if it cannot."""
    return GAP_REASONS[change.before.gap] if change.before and change.before.gap else None


def tally(changed: dict[str, Any]) -> str:
    """Such as `2 changed, 1 deleted, git; 1 lost`."""
    counts = Counter(each["change"] for each in changed["files"])
    parts = [f"{counts[w]:,} {w}" for w in ("added", "changed", "deleted") if counts[w]]
    text = ", ".join((*parts, *["git"] * bool(changed["git"]))) or "nothing changed"
    text += f"; {len(changed['lost']):,} lost" if changed["lost"] else ""
    return text + (f"; undone by {changed['undone_by']}" if changed["undone_by"] else "")


def change_lines(changed: dict[str, Any], most: int | None = None) -> Iterator[str]:
    """A line for each change of `as_json`, losses first."""
    files = sorted(changed["files"], key=lambda each: not each["lost"])
    for each in files[:most]:
        about = ["lost work"] * each["lost"] + [f"not held: {each['gap']}"] * bool(each["gap"])
        yield f"  {each['change']:8} {each['path']}" + (f"  ({'; '.join(about)})" if about else "")
    if most is not None and len(files) > most:
        yield f"  and {len(files) - most:,} more; `guard changes {changed['id']}` lists all"
    for each in changed["git"][:most]:
        yield f"  {each['change']:8} {each['path']}: {each['what']}"
    if changed["gap"]:
        yield f"  {changed['gap']}, so only the paths that it names are known."
    if not changed["end_reported"] and (files or changed["git"]):
        yield "  The host did not say when the call ended, so later edits may be among these."


def heading(span: Span) -> str:
    when = time.strftime("%b %d %H:%M:%S", time.localtime(span.at))
    return one_line(f"{span.id:>5}  {when}  {span.host or 'library':6} {span.subject}")


def secret_contents(
    store: CheckpointStore, changes: list[PathChange], bounds: Bounds
) -> set[bytes]:
    """The contents in `changes` that a secret file has had too, since a copy is as secret."""
    wanted = {
        each.content for c in changes for each in c[1:] if each and each.is_file and each.size
    }
    rows = store.db.execute("SELECT folder, name, content FROM versions")
    return {
        content
        for folder, name, content in rows
        if content and content in wanted and bounds.is_secret(os.fsdecode(folder + b"/" + name))
    }


def diff_of(store: CheckpointStore, change: PathChange, bounds: Bounds, secret: set[bytes]) -> str:
    """A unified diff, or a line that says why there is none. `secret` is of `secret_contents`."""
    import difflib

    path, before, after = change
    name, sides = short_path(path, store.root), [each for each in (before, after) if each]
    lines = []
    if before and after and before.mode != after.mode:
        lines.append(f"{name}: mode {before.mode:o} became {after.mode:o}")
    if gap := next((each.gap for each in sides if each.gap), ""):
        return "\n".join((*lines, f"{name}: not shown, since {GAP_REASONS[gap]}"))
    if bounds.is_secret(path) or any(each.content in secret for each in sides):
        return "\n".join((*lines, f"{name}: not shown, since it is secret"))
    if any(each.size > _LONGEST_DIFFED for each in sides):
        return "\n".join((*lines, f"{name}: too large to show"))
    contents = [s.content if s and s.is_link else store.read(s) for s in (before, after)]
    if any(b"\0" in each for each in contents):
        return "\n".join((*lines, f"{name}: binary"))
    # Each side whole, since a key that spans lines is not recognised in part.
    old, new = (redact(each.decode(errors="replace")).splitlines() for each in contents)
    labels = (f"a/{name}" if before else "/dev/null", f"b/{name}" if after else "/dev/null")
    lines += difflib.unified_diff(old, new, *labels, lineterm="")
    if old == new and contents[0] != contents[1]:
        lines.append(f"{name}: only a secret or line endings differ")
    return "\n".join(lines)
