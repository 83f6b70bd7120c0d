"""The filters that `guard log`, `report` and `replay` share."""

import os
import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime

from guard_gateway.store.queries import RecordFilter
from guard_gateway.workspace.folders import find_project

_VERDICTS = ("allow", "defer", "ask", "deny", "redact", "annotate", "withhold", "lost", "gap")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def add_filters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("filters")
    group.add_argument("--host", help="a host's name")
    group.add_argument("--session", help="an agent session's id, or its start")
    group.add_argument("--project", type=_project, help="a folder of the project")
    group.add_argument("--verdict", choices=_VERDICTS, help="shadow mode's would-be verdicts count")
    group.add_argument("--rule", help="the id of the deciding rule")
    group.add_argument("--since", type=_moment, metavar="WHEN", help="30m, 2h, 7d, or an ISO date")
    group.add_argument("--until", type=_moment, metavar="WHEN", help="as for --since")


def selection_of(args: Namespace) -> RecordFilter:
    return RecordFilter(*(getattr(args, name) for name in RecordFilter._fields))


def _project(folder: str) -> str:
    return find_project(folder, os.path.expanduser("~")) or os.path.realpath(folder)


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"(\d{1,9}) ?([smhdw])", text):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no time; write 30m, 2h, 7d or 2026-01-31") from None
