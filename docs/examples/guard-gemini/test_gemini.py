import json

from guard_gemini import Gemini

from guard_gateway import Verdict
from guard_gateway.testing import AdapterContract


class TestGemini(AdapterContract):
    adapter = Gemini()

    def payload(self, action):
        if action.kind == "shell":
            tool, given = "run_shell_command", {"command": action.command}
        elif action.kind == "read":
            tool, given = "read_file", {"file_path": action.paths[0]}
        else:
            change = action.changes[0]
            tool, given = "write_file", {"file_path": change.path, "content": change.content}
        place = {"session_id": action.session, "cwd": action.cwd}
        return {"hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": given, **place}

    def verdict(self, reply):
        return Verdict(json.loads(reply.stdout).get("decision", "defer"))
