"""`guard show`: one decision in full."""

import json
import os
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from guard_gateway.checkpoints.summary import summarise
from guard_gateway.cli.checkpoints import find_call
from guard_gateway.cli.explanation import describe_effects
from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.pipeline.sandbox_notices import VARIABLE
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.reports import wording
from guard_gateway.reports.changes import as_json, change_lines
from guard_gateway.reports.remedy import remedy
from guard_gateway.store import queries
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import evidence_of
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import hanging, one_line, plugins_aside

_MOST_CHANGES = 40


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `guard log`, or a held call's")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    with closing(Store(args.folders.database)) as store:
        record = queries.find(store, args.id.lstrip("#"))
    if record is None:
        raise GuardError(f"no decision has the id `{args.id}`. `guard log` lists them.")
    if record.withheld and VARIABLE in os.environ:
        record = record._replace(withheld="(It is shown only outside the sandbox.)")
    with plugins_aside():
        advice, toml, rules, _ = remedy(record, SettingsCache(args.folders, Registry.load()))
    allow = f"guard allow {record.id}" if rules else None
    changed = _changed(args.folders, record)
    if args.json:
        way = {"advice": advice, "toml": toml or None, "command": allow}
        print(json.dumps(_as_json(record) | {"changes": changed, "remedy": way}))
        return 0
    for line in _lines(record):
        # What is quoted keeps its own spacing.
        print(one_line(line) if line.startswith("  | ") else hanging(line, 9))
    for line in _changes(changed) if changed else ():
        print(hanging(line, 11))
    if allow:
        advice = f"{advice.rstrip(':')}, run `{allow}`, or add:"
    print(f"\n{hanging(advice, 0)}")
    if toml:
        print(f"\n# in {one_line(str(args.folders.config_file))}\n{toml}", end="")
    return 0


def _as_json(record: Record) -> dict[str, Any]:
    """The record as `guard log --json` has it, and its evidence."""
    evidence = evidence_of(record)
    effects = [
        {"kind": e.kind, "target": e.target, "traits": sorted(e.traits), "command": e.command}
        for e in (evidence.effects if evidence else ())
    ]
    findings = [
        dict(zip(("rule", "tier", "verdict", "harm"), each, strict=True))
        for each in (evidence.findings if evidence else ())
    ]
    more = {"notes": evidence.notes if evidence else [], "withheld": record.withheld}
    return wording.as_json(record) | {"effects": effects, "findings": findings} | more


def _changed(folders: Folders, record: Record) -> dict[str, Any] | None:
    try:
        history, span = find_call(folders, str(record.id))
        with history.locked() as store:
            return as_json(summarise(store, span), store.root)
    except GuardError:
        return None


def _changes(changed: dict[str, Any]) -> Iterator[str]:
    yield from ("", "Changes")
    yield from list(change_lines(changed, _MOST_CHANGES)) or ["  none"]
    if changed["undone_by"]:
        yield f"  Undone by {changed['undone_by']}."
    elif changed["files"] or changed["git"]:
        yield f"  `guard undo {changed['id']}` reverses these."


def _lines(record: Record) -> Iterator[str]:
    facts = {
        "Verdict": ", ".join(
            (record.verdict, *(r for r in wording.remarks(record) if r != record.reason))
        ),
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
