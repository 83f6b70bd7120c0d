"""`guard sessions`: agent sessions, and what happened in one while you were away."""

import json
import os
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from guard_gateway.cli.checkpoints import find_session
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.reports import sessions
from guard_gateway.reports.wording import counted
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import cut, one_line

_MOST_SHOWN = 20
_PARTS = {"held": "bold yellow", "lost": "bold red", "stopped": "bold", "changed": "bold"}
_COUNTS = ("calls", "stopped", "held", "lost")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="SESSION", help="its id, its start, or `last`")
    parser.add_argument(
        "-n",
        "--limit",
        type=int,
        help="the last N sessions, or calls of each kind; 0 for all (default: 20)",
    )
    parser.add_argument("--json", action="store_true", help="print all, as JSON")


def run(args: Namespace) -> int:
    limit = args.limit if args.limit is not None else 0 if args.json else _MOST_SHOWN
    if limit < 0:
        raise UsageError("--limit takes a count, or 0 for all.")
    page = Page(os.path.expanduser("~"))
    with closing(Store(args.folders.database)) as store:
        if args.id is None:
            every = sessions.summaries(store)
            if args.json:
                print(json.dumps(every[: limit or None]))
            else:
                _list(page, every, limit)
            return 0
        if session := sessions.find(store, args.id)[0]["session"]:
            # This ends its last call, of which the host may have reported no result.
            with suppress(GuardError):
                find_session(args.folders, session)
        account = sessions.account(store, args.folders, session or "-")
    if args.json:
        print(json.dumps(account))
    else:
        _tell(page, account, limit)
    return 0


def _list(page: Page, every: list[dict[str, Any]], limit: int) -> None:
    if not every:
        page.say("No session is recorded yet.")
        return
    short, home = sessions.short_ids(each["session"] for each in every), os.path.expanduser("~")
    rows = [["session", "host", "last call", *_COUNTS, "project"]]
    for each in every[: limit or None]:
        project = each["project"] or ""
        project = f"~{project[len(home) :]}" if project.startswith(home + os.sep) else project
        about = (short[each["session"]] or "-", each["host"], _when(each["last"]))
        rows.append([*map(one_line, about), *(f"{each[key]:,}" for key in _COUNTS), project])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if title in _COUNTS else cell.ljust(width)
            for cell, width, title in zip(row, widths, rows[0], strict=True)
        )
        page.verbatim("  ".join(cells).rstrip(), "bold" if row is rows[0] else "")
    page.say()
    more = f" `--limit 0` lists all {len(every):,}." if len(every) >= len(rows) else ""
    page.say(f"`guard sessions SESSION` says what happened in one.{more}")


def _tell(page: Page, account: dict[str, Any], limit: int) -> None:
    where = f", in {account['project']}" if account["project"] else ""
    page.say(f"Session {account['session'] or '-'} of {account['host']}{where}", "bold")
    span = " to ".join(dict.fromkeys(_when(account[key]) for key in ("started", "last")))
    page.say(f"{counted(account['calls'], 'call')}, {span}")
    for part, style in _PARTS.items():
        if not (entries := account[part]):
            continue
        page.say()
        some = f"; the last {limit} follow, and `--limit 0` shows all" * (0 < limit < len(entries))
        page.say(f"{part.title()}: {len(entries):,}{some}", style)
        for each in entries[-limit:]:
            page.say(cut(each["subject"], 160), label=f"{_when(each['time'])}  ", indent=2)
            page.say(": ".join(filter(None, (each["rule"], each["about"]))), "dim", indent=16)
            if each["next"]:
                page.verbatim(" " * 16 + each["next"], "bold")
    page.say()
    if empty := [part for part in _PARTS if not account[part]]:
        page.say(f"Nothing was {' or '.join(filter(None, (', '.join(empty[:-1]), empty[-1])))}.")
    if account["undo"]:
        page.verbatim(f"To reverse all its changes: {account['undo']}")


def _when(moment: str) -> str:
    return datetime.fromisoformat(moment).strftime("%b %d %H:%M")
