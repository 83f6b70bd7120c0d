import json

import pytest

from guard_gateway.hosts.contract import Caller
from guard_gateway.reports.history import find_transcripts, judge_history
from support.world import lay_out


@pytest.mark.parametrize(
    ("call_id", "session", "count"),
    [("toolu_01A9qW8eR7tY6uI5", "fork", 1), ("call_1", "one", 1), ("call_1", "two", 2)],
)
def test_a_call_stored_under_two_folders(world, pipeline, call_id, session, count):
    use = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": "ls"}}
    for folder, owner in (("lib", "one"), ("docs", session)):
        entry = {"type": "assistant", "cwd": str(world.project / folder), "sessionId": owner}
        line = json.dumps(entry | {"message": {"content": [use]}})
        lay_out(world.home, {f".claude/projects/{folder}/{owner}.jsonl": line + "\n"})
    caller, registry = Caller(str(world.project), str(world.home), world.env), pipeline.registry
    found = find_transcripts(registry, caller, "claude")
    assert len(list(judge_history(found, caller, world.folders, registry, None, []))) == count
