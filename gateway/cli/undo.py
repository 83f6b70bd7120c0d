"""`guard undo`: reverses what a call or a session did to files and to git."""

import json
import os
import sqlite3
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from itertools import islice
from typing import Any

from guard_gateway.checkpoints import calls, undoing
from guard_gateway.checkpoints.calls import Span
from guard_gateway.checkpoints.plan import UndoPlan, plan_undo
from guard_gateway.checkpoints.restore import copy_out
from guard_gateway.checkpoints.states import GAP_REASONS
from guard_gateway.checkpoints.summary import Changed
from guard_gateway.cli.checkpoints import (
    ProjectHistory,
    find_call,
    find_session,
    here,
    histories_about,
    histories_here,
    is_id,
    nothing_here,
    touches,
)
from guard_gateway.cli.confirmation import confirm
from guard_gateway.cli.undo_plan import describe_plan, print_plan, print_reasons, reasons
from guard_gateway.config.errors import GuardError, StoreError, UsageError
from guard_gateway.pipeline.loss_notices import add_row, short_path
from guard_gateway.reports.changes import as_json, heading, tally
from guard_gateway.reports.wording import counted
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import console, cut, hanging, one_line
from guard_gateway.workspace.folders import is_within

_MOST_LISTED = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="a call (default: the last that changed something here)"
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these files or folders")
    parser.add_argument(
        "--session",
        nargs="?",
        const="",
        metavar="SESSION",
        help="a whole agent session (default: the last one here)",
    )
    parser.add_argument("--list", action="store_true", help="list the calls that can be undone")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    parser.add_argument("--to", metavar="FOLDER", help="copy the old files there instead")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--forget", action="store_true", help="delete this project's checkpoints")


def run(args: Namespace) -> int:
    words = [args.id, *args.paths] if args.id is not None else []
    name = words.pop(0) if words and is_id(words[0]) else None
    if "" in words or args.to == "":
        raise UsageError("a path is empty.")
    paths = [_resolved(word) for word in words]
    if name and args.session is not None:
        raise UsageError("give a call's id or --session, not both.")
    if args.forget:
        if name or paths or args.list or args.to or args.session is not None:
            raise UsageError(
                "--forget deletes all checkpoints of this project, so it takes no more."
            )
        return _forget(args)
    if args.list:
        if name or args.to:
            raise UsageError("--list takes only paths and --session. Try `guard changes ID`.")
        return _list(args, paths)
    if args.json and not (args.yes or args.dry_run or args.to):
        raise UsageError("--json asks no question, so add --dry-run or --yes.")
    history, spans = _chosen(args, name, paths)
    return _copy(args, history, spans, paths) if args.to else _undo(args, history, spans, paths)


def _resolved(word: str) -> str:
    """A link is meant itself, not what it leads to."""
    folder, name = os.path.split(os.path.normpath(os.path.join(here(), os.path.expanduser(word))))
    return os.path.join(os.path.realpath(folder), name)


def _chosen(
    args: Namespace, name: str | None, paths: list[str]
) -> tuple[ProjectHistory, list[Span]]:
    if name:
        history, span = find_call(args.folders, name)
        return history, [span]
    if args.session is not None:
        history, last = find_session(args.folders, args.session)
        with history.locked() as store:
            own = "host = ? AND session = ? AND (after > before OR gap != '')"
            return history, list(calls.select(store, own, last.host, last.session)) or [last]
    found: list[tuple[ProjectHistory, list[Span]]] = []
    undos: list[Changed] = []
    for history in histories_about(args.folders, paths):
        with history.locked() as store:
            every = history.changed("host != ? AND undone_by = ''", calls.UNDO)
            waiting = (each for each in every if not undoing.only_ran_an_undo(store, each.span))
            changed = next((each for each in waiting if not paths or touches(each, paths)), None)
            found += [(history, [changed.span])] if changed else []
            undos += islice(history.changed("host = ? AND undone_by = ''", calls.UNDO), 1)
    if found:
        return max(found, key=lambda each: each[1][0].at)
    if paths:
        raise GuardError(f"no call is left to undo that changed {', '.join(paths)}.")
    if undos:
        last_undo = f"`guard undo {undos[0].span.id}` takes the last undo back."
        raise GuardError(f"every call that changed something here is undone. {last_undo}")
    raise GuardError(nothing_here(args.folders))


def _undo(args: Namespace, history: ProjectHistory, spans: list[Span], paths: list[str]) -> int:
    with history.locked() as store:
        plan = _planned(history, spans, paths)
        shown = describe_plan(store, spans, plan)
    if not args.json:
        print_plan(shown, spans, everything=args.dry_run)
    if args.dry_run or plan.is_empty:
        if args.json:
            print(json.dumps(shown))
        elif not plan.is_empty:
            print("\nAdd --yes to carry this out.")
        elif args.id is None and args.session is None:
            print("For an earlier call, take its id from `guard undo --list`.")
        return int(plan.is_empty and bool(plan.left) and not args.dry_run)
    if not args.yes and not confirm("Undo this?", flag="--yes"):
        print("Nothing was changed.")
        return 1
    with history.locked(), closing(Store(args.folders.database)) as record:
        fresh = _planned(history, spans, paths)
        if describe_plan(store, spans, fresh)["steps"] != shown["steps"]:
            raise GuardError(
                "files changed while the plan was shown. Nothing was undone; try again."
            )
        own = _own_span(history, spans, record)
        whole = [] if paths else spans
        failed = undoing.undo(history.project, fresh, whole, own, history.bounds)
    shown |= {"done": True, "undo": own.id, "failed": reasons(failed, store.root)}
    if args.json:
        print(json.dumps(shown))
    else:
        print_reasons("Failed", shown["failed"])
        state = "Undone in part" if failed or plan.left else "Undone"
        print(f"{state}. `guard undo {own.id}` takes this back.")
        if _is_stranded():
            print(one_line(f"Your shell is in the deleted folder. Run: cd {here()}"))
    return int(bool(failed))


def _is_stranded() -> bool:
    """Whether the current folder was deleted, and another has been made under its name."""
    try:
        os.getcwd()
    except OSError:
        return os.path.isdir(here())
    return False


def _planned(history: ProjectHistory, spans: list[Span], paths: list[str]) -> UndoPlan:
    try:
        undoing.look_now(history.project, spans, history.bounds)
    except (StoreError, OSError, sqlite3.Error) as error:
        raise GuardError(
            f"what is there now cannot be kept, so nothing was undone: {str(error).rstrip('.')}. "
            "Make room on the disk, or use `--to FOLDER`."
        ) from error
    kept = {each.number for each in calls.select(history.store, "number >= ?", spans[-1].number)}
    if not {span.number for span in spans} <= kept:
        raise GuardError("the call's checkpoint has just been dropped for its age or for room.")
    return plan_undo(history.store, spans, paths)


def _own_span(history: ProjectHistory, spans: list[Span], record: Store) -> Span:
    last = spans[0]
    what = last.id if len(spans) == 1 else f"--session {last.session}"
    own = Span(
        *("", "", "", calls.UNDO, "", "", time.time(), f"guard undo {what}"),
        trees=tuple(dict.fromkeys(tree for span in spans for tree in span.trees)),
        named=tuple(dict.fromkeys(path for span in spans for path in span.named)),
        gap="",
        asked=False,
        before=0,
        after=0,
    )
    ids = [span.id for span in spans]
    project = history.scene.project
    recorded = add_row(
        record, own._replace(id=last.id), "undo", "undo", "", project, history.policy, calls=ids
    )
    return own._replace(id=recorded or f"u{history.store.newest}")


def _copy(args: Namespace, history: ProjectHistory, spans: list[Span], paths: list[str]) -> int:
    folder = os.path.realpath(_resolved(args.to))
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise UsageError(f"{folder} is not an empty folder. Name a new one.")
    with history.locked() as store:
        old, root = undoing.as_before(store, spans, paths), store.root
        left = {path: GAP_REASONS[state.gap] for path, state in old.items() if state.gap}
        places = {
            path: folder + (path[len(root) :] if is_within(path, root) else f"/_outside{path}")
            for path in old.keys() - left.keys() - {root}
        }
        if not places and not left:
            raise GuardError("there is nothing to copy: the call changed or deleted no such file.")
        failed: dict[str, str] = {}
        if not args.dry_run:
            # What it holds may be secret, and its folders' modes may not all be known.
            os.makedirs(folder, 0o700, exist_ok=True)
            failed = copy_out(store, {place: old[path] for path, place in places.items()})
    files = sorted(short_path(path, root) for path in places if not old[path].is_folder)
    shown: dict[str, Any] = {"calls": [span.id for span in spans], "to": folder, "files": files}
    shown |= {"left": reasons(left, root), "failed": reasons(failed, folder)}
    if args.json:
        print(json.dumps(shown | {"done": not args.dry_run}))
    else:
        verb = "Would copy" if args.dry_run else "Copied"
        print(one_line(f"{verb} {counted(len(files) - len(failed), 'file')} to {folder}."))
        print_reasons("Not held", shown["left"])
        print_reasons("Failed", shown["failed"])
    return int(bool(failed) or not places)


def _list(args: Namespace, paths: list[str]) -> int:
    condition: tuple[Any, ...] = ("1",)
    if args.session is None:
        histories = histories_about(args.folders, paths)
    else:
        history, last = find_session(args.folders, args.session)
        histories, condition = [history], ("host = ? AND session = ?", last.host, last.session)
    found = []
    for history in histories:
        with history.locked() as store:
            wanted = (c for c in history.changed(*condition) if not paths or touches(c, paths))
            most = None if args.json else _MOST_LISTED
            found += [(each.span, as_json(each, store.root)) for each in islice(wanted, most)]
    found.sort(key=lambda each: each[0].at)
    if args.json:
        print(json.dumps([changed for _, changed in found]))
        return 0
    out = console()
    for span, changed in found:
        print(cut(heading(span), out.width if out.is_terminal else 300))
        out.print(" " * 31 + tally(changed), style="red" if span.lost else "dim", soft_wrap=True)
    if not found:
        text = nothing_here(args.folders)
        print(hanging(text[0].upper() + text[1:], 0))
    return 0


def _forget(args: Namespace) -> int:
    nearest = histories_here(args.folders)[:1]
    store = nearest[0].store if nearest and not nearest[0].within else None
    if args.json and not (args.yes or args.dry_run):
        raise UsageError("--json asks no question, so add --dry-run or --yes.")
    if store and not args.dry_run:
        question = one_line(f"Delete every checkpoint of {store.root}? No call can then be undone.")
        if not args.yes and not confirm(question, flag="--yes"):
            print("Nothing was deleted.")
            return 1
        with nearest[0].locked():
            store.remove()
    if args.json:
        print(
            json.dumps({"project": store and store.root, "done": bool(store) and not args.dry_run})
        )
    elif store:
        verb = "Would delete" if args.dry_run else "Deleted"
        print(one_line(f"{verb} the checkpoints of {store.root}."))
    else:
        print("This project has no checkpoints.")
    return 0
