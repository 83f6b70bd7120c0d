"""A throwaway world, and the hook payloads that the benchmarks send."""

import itertools
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from guard_gateway.hosts.contract import Caller
from support.world import World

_IDS = itertools.count()


@contextmanager
def fresh_world():
    with tempfile.TemporaryDirectory(prefix="guard-bench-") as root:
        world = World.at(Path(root).resolve() / "home").build()
        try:
            yield world
        finally:
            world.guard("stop")


def read_commands(file):
    """The `command` of each JSON line. They are only ever text for a guard."""
    lines = Path(file).read_text(encoding="utf-8-sig").split("\n")
    return [json.loads(line)["command"] for line in lines if line.strip()]


def payload(world, command=None, tool="Bash", **tool_input):
    """Claude Code's PreToolUse payload. A new agent session begins every 200 calls."""
    number = next(_IDS)
    return json.dumps(
        {
            "hook_event_name": "PreToolUse",
            "session_id": f"bench-{number // 200}",
            "transcript_path": os.devnull,
            "cwd": str(world.project),
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": tool_input or {"command": command},
            "tool_use_id": f"call-{number}",
        }
    ).encode()


def caller(world):
    return Caller(str(world.project), str(world.home), world.env)
