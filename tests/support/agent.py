"""An agent session played through the real hook, in a world of the test's own."""

import itertools
import json
import subprocess
import time

from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline import hook
from guard_gateway.pipeline.router import Pipeline
from support.world import GIT_IDENTITY, lay_out

# Longer than a tick of the file system's clock, as any person's reaction is.
_MOMENT = 0.03


class Agent:
    """`judge` and `ask` only put a call to guard. The other methods also carry it out."""

    def __init__(self, world, config=""):
        world.configure(f"auto_approve = true\n{config}")
        self.world = world
        self.pipeline = Pipeline(world.folders)
        self.caller = Caller(str(world.project), str(world.home), world.env)
        self.session = "one"
        self.subagent = ""
        self._ids = itertools.count()

    def send(self, payload, host="claude"):
        reply = hook.respond(self.pipeline, host, json.dumps(payload).encode(), self.caller)
        assert not reply.code, reply
        return json.loads(reply.stdout or "{}")

    def _call(self, tool, given):
        return {
            "session_id": self.session,
            "agent_id": self.subagent,
            "cwd": str(self.world.project),
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": given,
            "tool_use_id": f"call-{next(self._ids)}",
        }

    def _verdict(self, call):
        answer = self.send(call | {"hook_event_name": "PreToolUse"}).get("hookSpecificOutput", {})
        self.reason = answer.get("permissionDecisionReason", "")
        assert "guard-failure" not in self.reason, self.reason
        return answer.get("permissionDecision", "defer")

    def judge(self, tool, **given):
        return self._verdict(self._call(tool, given))

    def ask(self, command):
        return self.judge("Bash", command=command)

    def use(self, tool, given, act):
        """Unless guard denies the call, `act` makes its change and returns its result."""
        call = self._call(tool, given)
        verdict = self._verdict(call)
        if verdict != "deny":
            after = self.send(call | {"hook_event_name": "PostToolUse", "tool_response": act()})
            self.shown = after.get("hookSpecificOutput", {})
        return verdict

    def run(self, command, output=None):
        """Really runs the command, which must be harmless, unless its `output` is given."""
        return self.use("Bash", {"command": command}, lambda: self._shell(command, output))

    def _shell(self, command, output=None):
        if output is None:
            script = f'git() {{ command git {" ".join(GIT_IDENTITY)} "$@"; }}\n{command}'
            place = {"cwd": self.world.project, "env": self.world.env}
            output = subprocess.check_output(["bash", "-c", script], text=True, **place)
        return {"stdout": output, "stderr": ""}

    def read(self, name):
        path = self.world.project / name
        content = {"type": "text", "file": {"content": path.read_text()}}
        return self.use("Read", {"file_path": str(path)}, lambda: content)

    def write(self, name, text):
        given = {"file_path": str(self.world.project / name), "content": text}
        return self.use("Write", given, lambda: lay_out(self.world.project, {name: text}))

    def edit(self, name, old, new):
        path = self.world.project / name
        given = {"file_path": str(path), "old_string": old, "new_string": new}
        return self.use("Edit", given, lambda: path.write_text(path.read_text().replace(old, new)))

    def batch(self, *calls):
        """pi judges all the `(tool, input, command)` of a turn first. Each command is then run."""
        context = {"cwd": str(self.world.project), "sessionId": "one", "hasUI": True}
        events = [
            {"toolName": tool, "input": given, "toolCallId": str(next(self._ids))}
            | {"context": context}
            for tool, given, _ in calls
        ]
        verdicts = [self.send(each | {"type": "tool_call"}, "pi")["verdict"] for each in events]
        for event, (_, _, command) in zip(events, calls, strict=True):
            if command:
                self._shell(command)
                self.send(event | {"type": "tool_result", "content": []}, "pi")
        return verdicts

    def meanwhile(self, command):
        """The user runs a command between two of the agent's calls."""
        time.sleep(_MOMENT)
        self._shell(command)
        time.sleep(_MOMENT)
