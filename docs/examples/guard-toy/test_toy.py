import json

from guard_toy import TOY

from guard_gateway import Verdict
from guard_gateway.testing import AdapterContract


class TestToy(AdapterContract):
    adapter = TOY

    def payload(self, action):
        if action.kind == "shell":
            tool, given = "shell", {"command": action.command}
        elif action.kind == "read":
            tool, given = "read_file", {"file_path": action.paths[0]}
        else:
            change = action.changes[0]
            tool, given = "write_file", {"file_path": change.path, "content": change.content}
        place = {"session_id": action.session, "cwd": action.cwd}
        return {"hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": given, **place}

    def result(self, action, text):
        after = {"hook_event_name": "AfterTool", "tool_response": {"output": text}}
        return self.payload(action) | after

    def verdict(self, reply):
        return Verdict(json.loads(reply.stdout).get("decision", "defer"))
