"""`guard report`: totals over the record."""

import json
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from guard_gateway.cli.progress import with_progress
from guard_gateway.cli.selection import add_filters, selection_of
from guard_gateway.config.saving import save
from guard_gateway.reports import page
from guard_gateway.reports.changes import recorded_changes
from guard_gateway.reports.totals import Totals
from guard_gateway.reports.wording import counted
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--html",
        nargs="?",
        const=Path("guard-report.html"),
        type=Path,
        metavar="FILE",
        help="write a page with charts and timelines (default: guard-report.html)",
    )
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    add_filters(parser)


def run(args: Namespace) -> int:
    totals = Totals()
    timeline: deque[Record] = deque(maxlen=page.TIMELINE_ROWS if args.html else 0)
    with closing(Store(args.folders.database)) as store:
        for record in with_progress(queries.every(store, selection_of(args)), "Reading the record"):
            totals.add(record)
            timeline.append(record)
    if args.html:
        changes = recorded_changes(args.folders)
        save(args.html, page.render(totals, timeline, changes).encode())
    if args.json:
        print(json.dumps(totals.as_json()))
    elif args.html:
        print(one_line(f"Wrote {args.html}."))
    elif totals.calls or totals.results:
        print("\n".join(map(one_line, _lines(totals))))
    else:
        print("No decision matches." if any(selection_of(args)) else "Nothing is recorded yet.")
    return 0


def verdict_lines(totals: Totals) -> Iterator[str]:
    """The share of each verdict, and the noisiest rules."""
    for verdict in ("allow", "defer", "ask", "deny"):
        count = totals.calls[verdict]
        yield f"  {verdict:6}{count:>9,}{count / max(totals.calls.total(), 1):8.1%}"
    if totals.rules:
        yield ""
        yield f"{'Noisiest rules':30}{'stops':>7}{'approved' * bool(totals.approved):>10}".rstrip()
    for rule, stops in totals.rules.most_common(10):
        yield f"  {rule:28}{stops:>7,}{totals.approved[rule] or '':>10}".rstrip()


def _lines(totals: Totals) -> Iterator[str]:
    days = sorted(totals.days)
    period = f", {days[0]} to {days[-1]}" if days else ""
    yield f"{counted(totals.calls.total(), 'call')}{period} ({_listed(totals.hosts)})"
    if totals.in_shadow:
        yield f"{totals.in_shadow:,} in shadow mode, counted as enforcing would have decided."
    yield from verdict_lines(totals)
    yield ""
    more = f"; auto_approve would save up to {totals.prompts_savable:,} more"
    yield f"Prompts saved  up to {totals.prompts_saved:,}{more if totals.prompts_savable else ''}"
    yield f"Results        {_listed(totals.results) or 'none redacted or flagged'}"
    if totals.checkpoints:
        lost, undone, gaps = (totals.checkpoints[each] for each in ("loss", "undo", "gap"))
        yield (
            f"Checkpoints    {counted(lost, 'call')} lost work; "
            f"{counted(undone, 'undo')}; {counted(gaps, 'gap')}"
        )
    times = totals.as_json()["milliseconds"]
    yield f"Latency        median {times['median']} ms, 99% within {times['p99']} ms"
    yield f"Models         asked {counted(totals.model_calls, 'time')}, for ${totals.cost:.4f}"


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name or 'library'} {count:,}" for name, count in counts.items())
