"""What guard remembers about one agent session, subagents included."""

from typing import Literal, NamedTuple, Protocol

# created   a path that the session made
# written   a path, with the text last written to it ("" if that is not known)
# awaited   a path, with its size and modification time when a write to it was judged
# read      a path, with its size and modification time then
# derived   a path, with the sources that flowed into it
# DATA_KINDS_TOPIC   a path, with the kinds of those sources, if their names may not be stored
# branch, worktree, pull-request   one that the session set out to create, with the time
# remote    a git remote that the session added
# cwd       where the shell was left, for hosts that hide it
# flagged   a destination named by text that screening flagged; key "" once any text was.
#           IN_PASSING if a page there may still be read
# named     a destination named by the person, or by text that passed
# typed     a secret that the session itself spelt out in a file
# versions  a tracked file, with the versions that the session has taken it through
# project, project-file, message, answer, running, idle   kept by the gateway itself
Topic = Literal[
    "created",
    "written",
    "awaited",
    "read",
    "derived",
    "cargo",
    "branch",
    "worktree",
    "pull-request",
    "remote",
    "cwd",
    "flagged",
    "named",
    "typed",
    "project",
    "project-file",
    "message",
    "answer",
    "versions",
    "running",
    "idle",
]
# Released records hold the topic under this name.
DATA_KINDS_TOPIC: Topic = "cargo"
# The value of `created`, `branch` and `worktree` for what is wholly the session's.
OWN = "own"
IN_PASSING = "in-passing"


class Fact(NamedTuple):
    """Something to remember. A later fact with the same topic and key replaces it."""

    topic: Topic
    key: str = ""
    value: str = ""


class Memory(Protocol):
    """Keys are stored hashed, so they can be looked up but not listed."""

    def recall(self, topic: Topic, key: str = "") -> str | None:
        """The remembered value, or None."""


class NoMemory:
    """The memory of a call that stands alone."""

    def recall(self, topic: Topic, key: str = "") -> str | None:
        return None
