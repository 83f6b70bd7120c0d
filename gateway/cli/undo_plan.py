"""An undo's plan, as `guard undo` shows it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.calls import Span
from guard_gateway.checkpoints.plan import CHANGED_SINCE, NOT_KEPT, FileStep, GitStep, UndoPlan
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.checkpoints.summary import summarise
from guard_gateway.checkpoints.taking import FIRST_UNFINISHED, TOO_SLOW
from guard_gateway.pipeline.loss_notices import short_path
from guard_gateway.redaction.secrets import redact
from guard_gateway.reports.changes import heading, path_of
from guard_gateway.reports.wording import counted
from guard_gateway.text.terminal import cut, hanging, one_line

_MOST_SHOWN = 30
# An agent may have written the version that an undo brings back.
_RUNS_LATER = re.compile(
    r"(^|/)\.(git/(hooks/(?!.*\.sample$).|config$)|husky/|envrc$|guard\.toml$|mcp\.json$)"
    r"|(^|/)\.[^/]+/(settings|hooks|tasks|mcp|extensions/)[^/]*$"
)


def describe_plan(store: CheckpointStore, spans: Sequence[Span], plan: UndoPlan) -> dict[str, Any]:
    """The output of `guard undo --json`."""
    root = store.root
    folders = git.GitFolders(store, store.newest, *(span.before for span in spans))
    steps, in_git = [], Counter[str]()
    holders = {step.path.rpartition("/")[0] for step in plan.steps}
    for step in plan.steps:
        folder, shown = folders.of(step.path), path_of(step.path, step.wanted or step.now, root)
        is_named = bool(_RUNS_LATER.search(step.path))
        if folder and not is_named:
            in_git[folder] += 1
        elif step.path not in holders or (step.now and step.wanted):
            about = "runs or configures programs" if is_named and step.wanted else ""
            steps.append({"action": _action(step), "path": shown, "about": about})
    steps += _repositories(store, spans, plan, in_git)
    steps += [_git_step(step, root) for step in plan.git_steps]
    return {
        "calls": [span.id for span in spans],
        "project": root,
        "steps": steps,
        "left": reasons(plan.left, root),
        "notes": list(dict.fromkeys(_notes(store, spans))),
        "done": False,
        "undo": None,
        "failed": [],
    }


def reasons(by_path: dict[str, str], root: str) -> list[dict[str, str]]:
    return [{"path": short_path(p, root), "reason": why} for p, why in sorted(by_path.items())]


def print_plan(shown: dict[str, Any], spans: Sequence[Span], *, everything: bool) -> None:
    last, most = spans[0], None if everything else _MOST_SHOWN
    if len(spans) == 1:
        print(cut(heading(last).lstrip(), 300))
    else:
        print(one_line(f"{counted(len(spans), 'call')} of session {last.session or '-'}"))
    print(one_line(f"in {shown['project']}"))
    # What a person must not overlook is never among the lines that are left out.
    steps = sorted(shown["steps"], key=lambda s: (not s["about"], s["action"] != "remove"))
    most = most and max(most, sum(bool(step["about"]) for step in steps))
    print(
        "",
        *map(_line, sorted(steps[:most], key=lambda s: s["path"])),
        sep="\n",
        end="\n" * bool(steps),
    )
    if most and len(steps) > most:
        rest = Counter(step["action"] for step in steps[most:])
        counts = ", ".join(f"{action} {count:,} more" for action, count in sorted(rest.items()))
        print(f"  {counts}; --dry-run lists all")
    print_reasons("Left as it is", shown["left"], most)
    if any(each["reason"].startswith((CHANGED_SINCE, NOT_KEPT)) for each in shown["left"]):
        which = last.id if len(spans) == 1 else f"--session {last.session}"
        print(hanging(f"`guard undo {which} --to FOLDER` gives the old versions.", 0))
    for note in shown["notes"]:
        print(f"\n{hanging(note, 0)}")
    if not steps:
        print("\nNothing can be undone." if shown["left"] else "\nThere is nothing to undo.")
    print(end="\n" * bool(steps and not everything))


def print_reasons(title: str, listed: list[dict[str, str]], most: int | None = None) -> None:
    if listed:
        print(f"\n{title}:")
    for each in listed[:most]:
        print(hanging(f"  {each['path']}: {each['reason']}", 4))
    if most and len(listed) > most:
        print(f"  and {len(listed) - most:,} more; --dry-run lists all")


def _line(step: dict[str, str]) -> str:
    about = f"  ({step['about']})" if step["about"] else ""
    return hanging(f"  {step['action']:8} {step['path']}{about}", 11)


def _action(step: FileStep) -> str:
    return "remove" if not step.wanted else "revert" if step.now else "restore"


def _repositories(
    store: CheckpointStore, spans: Sequence[Span], plan: UndoPlan, in_git: Counter[str]
) -> Iterator[dict[str, str]]:
    by_path = {step.path: step for step in plan.steps}
    happened = [each for span in spans for each in summarise(store, span).git] if in_git else []
    for folder, count in sorted(in_git.items()):
        whole = by_path.get(folder)
        action = _action(whole) if whole else "revert"
        is_in_part = any(s.folder == folder for s in plan.git_steps) or any(
            path.startswith(folder) for path in plan.left
        )
        things = list(dict.fromkeys(each.what for each in happened if each.folder == folder))
        # git writes its index and notes again without a change that matters.
        if not things and not whole and count < len(plan.steps):
            continue
        about = ", ".join(things) if things and not is_in_part else f"{counted(count, 'file')}"
        about = cut(one_line(redact(about)), 300)
        yield {"action": action, "path": f"{short_path(folder, store.root)}/", "about": about}


def _git_step(step: GitStep, root: str) -> dict[str, str]:
    action = "remove" if not step.wanted else "revert" if step.now else "restore"
    titles = {"ref": git.ref_title(step.name), "stash": f"stash {step.name}"}
    about = one_line(redact(titles.get(step.kind, f"index entry {step.name}")))
    return {"action": action, "path": f"{short_path(step.folder, root)}/", "about": about}


def _notes(store: CheckpointStore, spans: Sequence[Span]) -> Iterator[str]:
    own = {span.number for span in spans}
    others = [s for s in calls.select(store, "after > ?", spans[-1].before) if s.number not in own]
    for span in spans:
        if span.gap:
            yield f"Call {span.id}: {span.gap}, so only the paths that it names are known."
        if span.ending == "inferred":
            yield "The host did not say when the call ended, so your own edits may be among these."
        if span.undone_by:
            yield f"Call {span.id} has been undone already, by {span.undone_by}."
        changed = {change.path for change in calls.changes_in(store, span)} if others else set()
        beside = [
            other.id
            for other in reversed(others)
            if other.overlaps(span)
            and other.host != calls.UNDO
            and not changed.isdisjoint(change.path for change in calls.changes_in(store, other))
        ]
        if beside:
            who, whose = ("Calls", "their") if beside[1:] else ("Call", "its")
            yield (
                f"{who} {cut(', '.join(beside), 60)} ran at the same time as {span.id}, "
                f"so some of these changes may be {whose} work."
            )
    unknown = "number > ? AND gap IN (?, ?)"
    if later := next(
        calls.select(store, unknown, spans[0].number, FIRST_UNFINISHED, TOO_SLOW), None
    ):
        yield f"Call {later.id} came later, but lacks a checkpoint. This does not undo it."
