"""`guard changes`: what each call of a session really added, changed and deleted."""

import json
import re
from argparse import ArgumentParser, Namespace

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.summary import summarise
from guard_gateway.cli.checkpoints import find_call, find_session, is_id
from guard_gateway.config.errors import UsageError
from guard_gateway.reports.changes import as_json, change_lines, diff_of, heading, secret_contents
from guard_gateway.text.terminal import console, cut, one_line, visible

_MOST_LISTED = 40
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="one call, from `guard log`")
    parser.add_argument(
        "--session",
        nargs="?",
        const="",
        metavar="SESSION",
        help="a session's id, or its start (default: the last one here)",
    )
    parser.add_argument("--diff", action="store_true", help="show the changed lines too")
    parser.add_argument("--json", action="store_true", help="print a JSON list of the calls")


def run(args: Namespace) -> int:
    if args.id and args.session is not None:
        raise UsageError("give a call's id or --session, not both.")
    one = bool(args.id and is_id(args.id))
    history, last = (
        find_call(args.folders, args.id)
        if one
        else find_session(args.folders, args.id or args.session or "")
    )
    with history.locked() as store:
        own = calls.select(store, "host = ? AND session = ?", last.host, last.session)
        each = [summarise(store, span) for span in ([last] if one else reversed(list(own)))]
        shown = [changed for changed in each if one or changed.is_something or changed.span.gap]
        listed = [as_json(changed, store.root) for changed in shown]
        files = [change for changed in shown for change in changed.files]
        secret = secret_contents(store, files, history.bounds) if args.diff else set()
        for changed, call in zip(shown, listed, strict=True) if args.diff else ():
            for change, file in zip(changed.files, call["files"], strict=True):
                file["diff"] = diff_of(store, change, history.bounds, secret)
    if args.json:
        print(json.dumps(listed))
        return 0
    out = console()
    if not one:
        print(
            one_line(
                f"Session {last.session or '-'} of {last.host or 'the library'}, in {store.root}"
            )
        )
    for changed, call in zip(shown, listed, strict=True):
        title = cut(heading(changed.span), out.width if out.is_terminal else 300)
        out.print(("" if one else "\n") + title, style="bold", soft_wrap=True)
        lines = list(change_lines(call, None if one or args.diff else _MOST_LISTED))
        lines += [f"  Undone by {call['undone_by']}."] if call["undone_by"] else []
        print("\n".join(lines) or "  It changed nothing.")
        diffs = "\n".join(filter(None, (file.get("diff") for file in call["files"])))
        for line in visible(diffs).splitlines():
            style = "bold" if re.match(r"(\+\+\+|---) ", line) else _COLOURS.get(line[:1])
            out.print(line, style=style, soft_wrap=True) if out.is_terminal else print(line)
    return 0
