"""Sums over records."""

import json
import time
from array import array
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

from guard_gateway.reports.wording import judged_as
from guard_gateway.store.evidence import kind_of
from guard_gateway.store.records import Record

# No host prompts for these, so allowing one saves nothing.
_NEVER_PROMPTED = ("read", "search", "bookkeeping")
# In every time zone, a day begins on one.
_QUARTER_HOUR = 900


class Totals:
    """Verdicts are counted as judged, so shadow mode's count too."""

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.results: Counter[str] = Counter()
        self.checkpoints: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()
        self.days: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.rules: Counter[str] = Counter()
        self.approved: Counter[str] = Counter()
        self.in_shadow = 0
        self.prompts_saved = 0
        self.prompts_savable = 0
        self.model_calls = 0
        self.cost = 0.0
        self._milliseconds = array("f")

    def add(self, record: Record) -> None:
        verdict = judged_as(record)
        if record.model:
            self.model_calls += 1
            self.cost += json.loads(record.model).get("cost") or 0
        if record.event in ("loss", "gap", "undo"):
            self.checkpoints[record.event] += 1
            return
        if record.event == "sandbox":
            self.rules.update(filter(None, [record.rule]))
            return
        if record.event == "result":
            self.results.update([verdict] if verdict != "pass" else [])
            return
        self.calls[verdict] += 1
        self.hosts[record.host] += 1
        self.days[_day(record.at // _QUARTER_HOUR)][verdict] += 1
        self._milliseconds.append(record.milliseconds)
        self.in_shadow += bool(record.would)
        if record.rule and verdict in ("ask", "deny"):
            self.rules[record.rule] += 1
        if record.rule and (record.answer == "approved" or record.stage == "approval"):
            self.approved[record.rule] += 1
        elif verdict == "allow" and kind_of(record) not in _NEVER_PROMPTED:
            self.prompts_saved += bool(record.lifted)
            self.prompts_savable += not record.lifted

    def as_json(self) -> dict[str, Any]:
        times = sorted(self._milliseconds) or [0]
        return {
            "calls": self.calls,
            "results": self.results,
            "checkpoints": self.checkpoints,
            "hosts": self.hosts,
            "days": self.days,
            "in_shadow": self.in_shadow,
            "prompts_saved": self.prompts_saved,
            "prompts_savable": self.prompts_savable,
            "rules": [
                {"rule": rule, "stops": stops, "approved": self.approved[rule]}
                for rule, stops in self.rules.most_common(10)
            ],
            "milliseconds": {
                "median": round(times[len(times) // 2], 2),
                "p99": round(times[len(times) * 99 // 100], 2),
            },
            "model_calls": self.model_calls,
            "cost": round(self.cost, 6),
        }


@lru_cache(maxsize=8)
def _day(quarter_hour: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(quarter_hour * _QUARTER_HOUR))
