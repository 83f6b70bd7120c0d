"""A hook's payload for a shell command, and the verdict in its reply."""

import json
import os


def payload(world, command, **more):
    fields = {
        "hook_event_name": "PreToolUse",
        "session_id": "one",
        "cwd": str(world.project),
        "permission_mode": "default",
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_use_id": os.urandom(4).hex(),
    }
    return json.dumps(fields | more).encode()


def verdict_in(stdout):
    answer = json.loads(stdout or "{}")
    return answer["hookSpecificOutput"]["permissionDecision"] if answer else None
