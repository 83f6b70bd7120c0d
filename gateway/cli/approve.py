"""`guard approve`: lists held calls, or lets one through."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import datetime
from typing import Any

from guard_gateway.cli.confirmation import confirm
from guard_gateway.config.errors import GuardError
from guard_gateway.config.loading import load
from guard_gateway.config.schema import is_locked
from guard_gateway.datatypes.decision import PROMISE
from guard_gateway.store import holds
from guard_gateway.store.database import Store
from guard_gateway.store.queries import only_start
from guard_gateway.text.terminal import cut, hanging, one_line, visible

_GONE = "no call is held as `{}`. It may have been used or expired; `guard approve` lists the rest."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="the id that the agent was given, or its start"
    )
    parser.add_argument(
        "--json", action="store_true", help="print the held calls, or that one, and approve nothing"
    )


def run(args: Namespace) -> int:
    with closing(Store(args.folders.database)) as store:
        waiting = holds.waiting(store) if store.path.exists() else []
        if args.id is None:
            if args.json:
                print(json.dumps([_as_json(each, each.shown()) for each in waiting]))
            else:
                print("\n".join(map(_line, waiting)) or "No calls are held.")
            return 0
        if not args.json and is_locked(load(args.folders).config, "approve"):
            raise GuardError("the managed policy locks `guard approve`. Ask your administrator.")
        start, _, key = args.id.strip("`").lower().partition("-")
        name = only_start(start, (each.id for each in waiting))
        hold = next((each for each in waiting if each.id == name), None)
        if hold is None:
            raise GuardError(_GONE.format(args.id))
        shown = hold.shown(key)
        if shown is None:
            raise GuardError(f"this call's text is sealed. Give the agent's whole id: {name}-...")
        if args.json:
            print(json.dumps(_as_json(hold, shown)))
            return 0
        _show(hold, shown)
        once = "" if PROMISE in shown.reason else " once"
        if not confirm(f"Let this exact call through{once}?"):
            print("Not approved.")
            return 1
        if not holds.approve(store, hold.id):
            raise GuardError(_GONE.format(args.id))
    print(f"Approved. The agent can repeat the call within {holds.APPROVED_FOR // 60} minutes.")
    return 0


def _as_json(hold: holds.Hold, shown: holds.Shown | None) -> dict[str, Any]:
    """A sealed call has null for its text."""
    when = datetime.fromtimestamp(hold.at).astimezone().isoformat(timespec="seconds")
    about = {"id": hold.id, "time": when, "host": hold.host, "rule": hold.rule}
    text = shown._asdict() if shown else dict.fromkeys(holds.Shown._fields)
    return about | {"approved": bool(hold.approved)} | text


def _line(hold: holds.Hold) -> str:
    when = time.strftime("%b %d %H:%M", time.localtime(hold.at))
    call = shown.call if (shown := hold.shown()) else "(sealed: use the agent's whole id)"
    state = "approved" if hold.approved else hold.rule
    return one_line(f"{hold.id}  {when}  {hold.host}  {state}  {cut(call, 80)}")


def _show(hold: holds.Hold, shown: holds.Shown) -> None:
    # The agent's text is set off by a bar, and guard's comes last, where it cannot scroll away.
    print("\n".join(f"  | {line}" for line in visible(shown.call).split("\n")))
    print(f"Host:   {one_line(hold.host)}")
    print(f"Folder: {one_line(shown.cwd)}")
    print(hanging(f"Why:    {shown.reason}", 8))
