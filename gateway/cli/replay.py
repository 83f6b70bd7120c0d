"""`guard replay`: past calls, decided again."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from guard_gateway.cli.here import current_caller
from guard_gateway.cli.progress import progress_bar, with_progress
from guard_gateway.cli.report import verdict_lines
from guard_gateway.cli.selection import add_filters, selection_of
from guard_gateway.config.errors import UsageError
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.reports.history import Transcript, find_transcripts, judge_history
from guard_gateway.reports.replay import Replayer
from guard_gateway.reports.totals import Totals
from guard_gateway.reports.wording import counted, judged_as, subject_line
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import one_line, plugins_aside

_WIDTH = 160


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Nothing is run or recorded, and no model is asked."
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this in place of your own")
    parser.add_argument("--history", action="store_true", help="judge your hosts' own transcripts")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_filters(parser)


def run(args: Namespace) -> int:
    if args.config and not args.config.exists():
        raise UsageError(f"there is no file {args.config}.")
    with plugins_aside():
        registry = Registry.load()
    cache = SettingsCache(args.folders, registry, args.config)
    if error := cache.get(None, "").error:
        raise error
    return _history(args, registry) if args.history else _record(args, Replayer(cache))


def _record(args: Namespace, replayer: Replayer) -> int:
    changes, replayed, skipped = [], 0, 0
    with closing(Store(args.folders.database)) as store:
        for record in with_progress(queries.every(store, selection_of(args)), "Replaying"):
            if record.event != "call":
                continue
            with plugins_aside():
                outcome = replayer.replay(record)
            replayed += outcome is not None
            skipped += outcome is None
            if outcome and outcome.before is not outcome.after.verdict:
                changes.append(
                    {
                        "id": str(record.id),
                        "before": outcome.before.value,
                        "after": outcome.after.verdict.value,
                        "rule": outcome.after.rule or record.rule or "",
                        "subject": subject_line(record, _WIDTH),
                    }
                )
    if args.json:
        print(json.dumps({"replayed": replayed, "skipped": skipped, "changes": changes}))
        return 0
    for each in changes:
        print(one_line("{id:>5}  {before:5} -> {after:5}  {rule}  {subject}".format_map(each)))
    kinds = Counter(f"{each['before']} -> {each['after']}" for each in changes)
    summary = "".join(f"; {count:,} {kind}" for kind, count in kinds.most_common())
    print(f"{len(changes):,} of {counted(replayed, 'call')} would change{summary}.")
    if skipped:
        print(f"{skipped:,} left out: no content was kept, or effects did not decide them.")
    return 0


def _history(args: Namespace, registry: Registry) -> int:
    if any(selection_of(args)._replace(host=None)):
        raise UsageError("with --history, the only filter is --host.")
    caller = current_caller()
    transcripts = find_transcripts(registry, caller, args.host)
    totals, stops = Totals(), []
    unreadable: list[Path] = []
    with plugins_aside(), progress_bar("Transcripts", len(transcripts)) as advance:

        def reading() -> Iterator[Transcript]:
            for each in transcripts:
                yield each
                advance(1)

        records = judge_history(reading(), caller, args.folders, registry, args.config, unreadable)
        for number, record in enumerate(records, 1):
            # One transcript can take minutes.
            advance(0, counted(number, "call"))
            totals.add(record)
            if judged_as(record) in ("ask", "deny"):
                about = {"host": record.host, "verdict": record.verdict, "rule": record.rule}
                stops.append(about | {"subject": subject_line(record, _WIDTH)})
    saved = totals.prompts_saved + totals.prompts_savable
    if args.json:
        found = {"transcripts": len(transcripts), "unreadable": list(map(str, unreadable))}
        print(json.dumps(found | {"calls": totals.calls, "prompts_saved": saved, "stops": stops}))
        return 0
    if not transcripts:
        print("No transcripts were found.")
        return 0
    lines = [
        *("{verdict:5} {host:7}{rule}  {subject}".format_map(each) for each in stops),
        *(f"Could not read {path}." for path in unreadable),
        "",
        f"{counted(totals.calls.total(), 'call')} in {counted(len(transcripts), 'transcript')}",
        *verdict_lines(totals),
        "",
        f"guard would have stopped {len(stops):,}.",
        f"With auto_approve it would have saved up to {counted(saved, 'prompt')}.",
        "Files and repositories were taken as they are today.",
    ]
    print("\n".join(map(one_line, lines)).lstrip("\n"))
    return 0
