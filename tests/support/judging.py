"""The one way in which verdict tests judge a call: through `Gateway`. Nothing is run.

An outcome is `allow`, `defer`, or a stop with its rule, as in `ask:discard-work`. guard's own
failure is an `ask` too, so it fails the test here.
"""

import atexit
import itertools
import tempfile
from functools import cache

from guard_gateway import Action, Gateway

_SESSIONS = itertools.count()


@cache
def _gateway(home, record=False):
    return Gateway(home=home, record=record)


@cache
def _sessions_home():
    """Sessions are stored apart from the world, which tests may share."""
    folder = tempfile.TemporaryDirectory(prefix="guard-sessions-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder.name


def _decide(gateway, action):
    decision = gateway.judge(action)
    failures = [each.harm for each in decision.findings if each.rule == "guard-failure"]
    assert not failures, (action, failures)
    return decision


def judge_action(world, action):
    return _decide(_gateway(world.guard_home), action)


def judge(world, command, **more):
    """The decision on a shell command."""
    return judge_action(world, Action.shell(command, **world.context(**more)))


def outcome_of(decision):
    verdict = decision.verdict
    return f"{verdict}:{decision.rule}" if verdict.stops else str(verdict)


def outcome(world, command, **more):
    return outcome_of(judge(world, command, **more))


class Session:
    """Calls of one agent session under the default config. Fields are those of `Action`."""

    def __init__(self, world, **context):
        self.context = world.context(session=f"test-{next(_SESSIONS)}", **context)

    def judge(self, command="", **fields):
        action = Action(**{"kind": "shell", "command": command, **self.context, **fields})
        return _decide(_gateway(_sessions_home(), record=True), action)

    def effects(self, command="", **fields):
        return self.judge(command, **fields).effects

    def outcome(self, command="", **fields):
        return outcome_of(self.judge(command, **fields))


def cases(table):
    """Pairs of command and outcome, from lines of `OUTCOME COMMAND`. `⏎` is a line break."""
    for line in filter(None, map(str.strip, table.split("\n"))):
        expected, command = line.split(maxsplit=1)
        yield command.replace("⏎", "\n"), expected


def wrong_verdicts(world, table, **more):
    """The lines of `table` that get another outcome."""
    found = ((outcome(world, command, **more), right, command) for command, right in cases(table))
    wrong = [f"{got}, not {right} {command}" for got, right, command in found if got != right]
    print(*wrong, sep="\n")
    return wrong
