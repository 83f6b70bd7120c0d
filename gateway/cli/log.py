"""`guard log`: decisions, across all hosts."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing

from rich.console import Console
from rich.text import Text

from guard_gateway.cli.explanation import COLOURS
from guard_gateway.cli.selection import add_filters, selection_of
from guard_gateway.config.errors import UsageError
from guard_gateway.reports.wording import as_json, judged_as, remarks, subject_line
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import console, hanging, one_line

_POLL_SECONDS = 0.25


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--limit", type=int, help="the last N; 0 for all (default: 50)")
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing new ones")
    parser.add_argument("--json", action="store_true", help="print all, a JSON object a line")
    add_filters(parser)


def run(args: Namespace) -> int:
    selection, out, seen = selection_of(args), console(), 0
    limit = args.limit if args.limit is not None else 0 if args.json else 50
    if limit < 0:
        raise UsageError("--limit takes a count, or 0 for all.")
    with closing(Store(args.folders.database)) as store:
        newest = queries.newest_id(store)
        found = queries.last(store, selection, limit) if limit else queries.every(store, selection)
        while True:
            for record in found:
                seen = record.id or seen
                if args.json:
                    print(json.dumps(as_json(record)), flush=args.follow)
                else:
                    _print(out, record)
            if not args.follow:
                break
            time.sleep(_POLL_SECONDS)
            # Past those that the filters left out too, or each poll would read them again.
            after, newest = max(seen, newest), queries.newest_id(store)
            found = queries.every(store, selection, after)
    if not seen and not args.json:
        print("No decision matches." if any(selection) else "Nothing is recorded yet.")
    return 0


def _print(out: Console, record: Record) -> None:
    when = time.strftime("%b %d %H:%M:%S", time.localtime(record.at))
    head = one_line(f"{record.id:>5}  {when}  {record.host:6} ")
    line = Text.assemble(
        (head, "dim"),
        (f"{record.verdict:5} ", COLOURS.get(judged_as(record), "yellow")),
        one_line(
            subject_line(record, max(out.width - len(head) - 6, 40) if out.is_terminal else 200)
        ),
    )
    if about := ", ".join(filter(None, (record.rule, *remarks(record)))):
        indent = len(head) + 6
        line.append("\n" + hanging(" " * indent + about, indent), "dim")
    out.print(line, soft_wrap=True)
