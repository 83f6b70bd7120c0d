"""Judges many calls in one world without loading a gateway for each."""

from functools import cache

from guard_gateway import Action, Gateway


@cache
def _gateway(home):
    return Gateway(home=home)


def judge(world, command, **more):
    """The decision on a shell command, which is never run."""
    return judge_action(world, Action.shell(command, **world.context(**more)))


def judge_action(world, action):
    return _gateway(world.guard_home).judge(action)


def outcome(world, command, **more):
    """The id of the rule that stops a command, or else its verdict."""
    decision = judge(world, command, **more)
    return decision.rule if decision.verdict.stops else str(decision.verdict)


def cases(table):
    """Pairs of command and outcome, from lines of commands under lines of `outcome:`."""
    expected = None
    for line in filter(None, map(str.strip, table.split("\n"))):
        if line.endswith(":") and " " not in line:
            expected = line[:-1]
        else:
            yield line, expected
