"""`guard log`: recent decisions."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing

from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.terminal import one_line

_KEYS = (
    *("id", "at", "event", "host", "entry", "session", "agent", "project", "cwd", "tool"),
    *("subject", "verdict", "would", "rule", "reason", "stage", "held", "answer", "milliseconds"),
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--limit", type=int, default=50, help="how many (default: 50)")
    parser.add_argument("--json", action="store_true", help="print a JSON object a line")


def run(args: Namespace) -> int:
    with closing(Store(args.folders.database)) as store:
        found = records.latest(store, args.limit) if store.path.exists() else []
    for each in found:
        if args.json:
            row = {key: getattr(each, key) for key in _KEYS}
            model = json.loads(each.model or "null")
            print(
                json.dumps(row | {"id": str(each.id), "lifted": bool(each.lifted), "model": model})
            )
        else:
            when = time.strftime("%b %d %H:%M:%S", time.localtime(each.at))
            verdict = f"would {each.would}" if each.would else each.verdict
            words = (str(each.id), when, each.host, verdict, each.rule or "-", each.subject[:200])
            print(one_line("  ".join(words)))
    if not found and not args.json:
        print("Nothing is recorded yet.")
    return 0
