"""What a notification says."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from guard_gateway.config.notify_schema import Occasion
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import cut, one_line

# The most pressing first.
_TITLES: dict[Occasion, str] = {
    "loss": "a call in {} destroyed uncommitted work",
    "budget": "the agent in {} is stuck",
    "held": "a call in {} is held",
    "denied": "a call in {} was denied",
}
_LONGEST = 300


class Announcement(NamedTuple):
    """`facts` are what a `command` gets besides the text."""

    title: str
    text: str
    facts: dict[str, Any]

    @property
    def is_urgent(self) -> bool:
        return self.facts["event"] in ("loss", "budget")


def occasion_of(record: Record) -> Occasion:
    """Why a record that was held, lost work or spent a budget is worth telling."""
    if record.event == "loss":
        return "loss"
    if record.stage == "budget" or record.rule == "repeated-call":
        return "budget"
    return "denied" if record.stage == "on_ask" else "held"


def announce(records: Sequence[Record], *, content: bool) -> Announcement:
    """One message for these records of one session: the most pressing one, and a count."""
    counts = Counter(map(occasion_of, records))
    occasion = next(each for each in _TITLES if counts[each])
    record = next(each for each in reversed(records) if occasion_of(each) == occasion)
    host, command = _short(record.host or "a program", 40), _next_command(record)
    lines = [f"Rule: {_short(record.rule, 80)}"] if record.rule else []
    facts: dict[str, Any] = {
        "event": occasion,
        "rule": record.rule,
        "host": record.host,
        "session": record.session,
        "id": str(record.id),
        "held": record.held,
        "time": datetime.fromtimestamp(record.at, UTC).isoformat(timespec="seconds"),
        "count": len(records),
        "next": command,
    }
    if content:
        facts |= {"call": record.subject, "reason": record.reason, "project": record.project}
        shown = (("Call", record.subject), ("Project", record.project))
        lines += [f"{name}: {_short(value, _LONGEST)}" for name, value in shown if value]
    waits = record.verdict == "ask"
    lines.append(f"Answer in {host}, or run `{command}`." if waits else f"Run `{command}`.")
    if more := len(records) - 1:
        lines.append(f"And {more:,} more in this session: `guard sessions` lists them.")
    return Announcement(f"guard: {_TITLES[occasion].format(host)}", "\n".join(lines), facts)


def sample() -> Announcement:
    """What `guard notify --test` sends. It has every fact that a real one has."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    facts = {"event": "test", "rule": "test", "host": "guard", "session": "", "id": None}
    more = {"held": None, "time": now, "count": 1, "next": "guard status"}
    return Announcement("guard: a test", "Notifications from guard arrive here.", facts | more)


def _next_command(record: Record) -> str:
    if record.event == "loss":
        return f"guard undo {record.call}"
    # The record has only the part of a hold's id that opens nothing, and a sealed one needs all.
    if record.held:
        return f"guard approve {record.held}" if record.subject else "guard approve"
    return f"guard show {record.id}"


def _short(text: str, width: int) -> str:
    return cut(one_line(text[: width + 1]), width)
