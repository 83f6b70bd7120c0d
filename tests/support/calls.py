"""Calls that several test files share. They are only ever text for guard."""

from guard_gateway import Action
from guard_gateway.store import queries

ROUTINE = "ls lib"
UNKNOWN = "./frobnicate --now"
SOFT = "git reset --hard"
HARD = "rm -rf ~"


def call(world, command, **more):
    """A shell command in one session of one host."""
    return Action.shell(command, **world.context(**{"host": "lab", "session": "one"} | more))


def recorded(pipeline):
    return list(queries.every(pipeline.store, queries.RecordFilter()))
