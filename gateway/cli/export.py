"""`guard export`: sends what waits for the collector, as the resident server does by itself."""

import json
import os
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing

from guard_gateway.cli.progress import progress_bar
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.export.exporter import Exporter, ExportError, rejected
from guard_gateway.pipeline.settings import load_config
from guard_gateway.reports.wording import counted
from guard_gateway.store import outbox
from guard_gateway.store.database import Store


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if something could not be sent. It then stays for the next time."
    parser.add_argument(
        "--retry-for",
        type=int,
        default=5,
        metavar="SECONDS",
        help="how long to keep trying a collector that is down (default: 5)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    if args.retry_for < 0:
        raise UsageError("--retry-for takes a number of seconds, or 0 to try once.")
    loaded = load_config(args.folders, None)
    if loaded.error:
        raise loaded.error
    if not loaded.config.export.endpoint:
        raise GuardError("no collector is set. Run `guard config set export.endpoint URL`.")
    with closing(Store(args.folders.database)) as store:
        exporter = Exporter(loaded.config.export, args.folders, store, os.environ)
        before = rejected(store)
        sent, problem = _drain(exporter, outbox.backlog(store).waiting, args.retry_for)
        waiting, dropped = outbox.backlog(store).waiting, max(0, rejected(store) - before)
    if args.json:
        counts = {"sent": sent, "waiting": waiting, "rejected": dropped}
        print(json.dumps(counts | {"problem": problem or None}))
        return int(bool(problem or dropped))
    if sent or not problem:
        print(f"Sent {counted(sent, 'event')}." if sent else "Nothing is waiting.", flush=True)
    if problem:
        raise GuardError(f"{counted(waiting, 'event')} kept for the next time. {problem}")
    if dropped:
        raise GuardError(f"the collector threw away {dropped:,} of them. See its own log.")
    return 0


def _drain(exporter: Exporter, total: int, patience: int) -> tuple[int, str]:
    """How many were sent, and what kept the rest."""
    sent, pause, give_up = 0, 0.25, time.monotonic() + patience
    with progress_bar("Sending", total) as advance:
        while True:
            try:
                if not (count := exporter.send_batch()):
                    return sent, ""
            except ExportError as error:
                wait = max(pause, error.wait or 0)
                if error.wait is None or time.monotonic() + wait > give_up:
                    return sent, str(error)
                time.sleep(wait)
                pause = min(2 * pause, 5)
            else:
                advance(count)
                sent, pause, give_up = sent + count, 0.25, time.monotonic() + patience
