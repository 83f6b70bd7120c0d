"""`guard show`: one decision in full."""

import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing

from guard_gateway.cli.explanation import describe_effects
from guard_gateway.config.errors import GuardError
from guard_gateway.record.remedy import remedy
from guard_gateway.record.wording import remarks
from guard_gateway.registry import Registry
from guard_gateway.settings import SettingsCache
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import evidence_of
from guard_gateway.store.records import Record
from guard_gateway.terminal import hanging, one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `guard log`, or a held call's")


def run(args: Namespace) -> int:
    with closing(Store(args.folders.database)) as store:
        record = queries.find(store, args.id.lstrip("#"))
    if record is None:
        raise GuardError(f"no decision has the id `{args.id}`. `guard log` lists them.")
    for line in _lines(record):
        # What is quoted keeps its own spacing.
        print(one_line(line) if line.startswith("  | ") else hanging(line, 9))
    advice, toml = remedy(record, SettingsCache(args.folders, Registry.load()))
    print(f"\n{hanging(advice, 0)}")
    if toml:
        print(f"\n# in {one_line(str(args.folders.config_file))}\n{toml}", end="")
    return 0


def _lines(record: Record) -> Iterator[str]:
    facts = {
        "Verdict": ", ".join((record.verdict, *remarks(record))),
        "Rule": record.rule,
        "Reason": record.reason.removeprefix(f"guard [{record.rule}]: "),
        "Time": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.at))
        + f", decided by {record.stage} in {record.milliseconds:.1f} ms",
        "Host": " ".join(filter(None, (record.host, record.entry))),
        "Session": record.session + (f", subagent {record.agent}" if record.agent else ""),
        "Project": record.project,
        "Folder": record.cwd,
        "Tool": record.tool,
    }
    yield from (f"{name:9}{value}" for name, value in facts.items() if value)
    yield from _quoted("Call", record.subject)
    yield from _quoted("Withheld text", record.withheld or "")
    if evidence := evidence_of(record):
        yield from ("", "Commands and effects", *describe_effects(evidence.effects))
        if evidence.findings or evidence.notes:
            yield from ("", "Rules")
        for rule, tier, verdict, harm in evidence.findings:
            yield f"  {verdict:5} {rule} ({tier}): {harm}"
        yield from (f"  {note}" for note in evidence.notes)
    if record.model:
        yield from _quoted("Models", json.dumps(json.loads(record.model), indent=2))


def _quoted(title: str, text: str) -> Iterator[str]:
    if text:
        yield from ("", title, *(f"  | {line}" for line in text.split("\n")))
