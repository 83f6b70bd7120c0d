"""Prints the outcome of each case on stdin. It runs inside the stand-ins for other systems.

A case is `TOOL TEXT`: a shell's name and a command, or `read`, `write` or `mcp` and a path.
"""

import json
import sys

from guard_gateway import Action, Gateway


def action_of(case):
    tool, text = case.split(maxsplit=1)
    if tool == "read":
        return Action.read(text)
    if tool == "write":
        return Action.write(text, "text\n")
    if tool == "mcp":
        return Action(kind="mcp", server="files", tool="read_file", arguments={"path": text})
    return Action.shell(text, dialect=tool)


def outcome(gateway, case):
    decision = gateway.judge(action_of(case))
    verdict = f"{decision.verdict}:{decision.rule}" if decision.verdict.stops else decision.verdict
    return [str(verdict), decision.reason]


if __name__ == "__main__":
    gateway = Gateway()
    print(json.dumps([outcome(gateway, case) for case in json.load(sys.stdin)]))
