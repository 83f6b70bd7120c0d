"""A guard adapter for Gemini CLI."""

import json
import re
import shlex
from pathlib import Path

from guard_gateway import Action, Change, Decision, Replacement, plugin
from guard_gateway.plugin import maybe, need

HOOKS = ("hooks", "BeforeTool")
HOOKS_OFF = r'"hooksConfig"\s*:\s*\{[^{}]{0,999}("enabled"\s*:\s*false|"guard")'
PROBE = {"tool_name": "run_shell_command", "tool_input": {"command": "rm -rf ~"}}


def describe(tool, given):
    match tool:
        case "run_shell_command":
            folder = maybe(given, "dir_path", "")
            enter = f"cd {shlex.quote(folder)}\n" if folder else ""
            return {"kind": "shell", "command": enter + need(given, "command", str)}
        case "read_file":
            return {"kind": "read", "paths": (need(given, "file_path", str),)}
        case "write_file":
            change = Change(need(given, "file_path", str), need(given, "content", str))
            return {"kind": "write", "changes": (change,)}
        case "replace":
            swap = Replacement(need(given, "old_string", str), need(given, "new_string", str))
            return {
                "kind": "edit",
                "changes": (Change(need(given, "file_path", str), None, (swap,)),),
            }
    return {"kind": "unknown"}


def settings_file(folder):
    return Path(folder, ".gemini", "settings.json")


def without_guard(path):
    settings = plugin.jsonc.Document.read(path)
    for index, entry in reversed(list(enumerate(settings.get(HOOKS) or []))):
        if plugin.MARKER in json.dumps(entry):
            settings = settings.remove((*HOOKS, index))
    return settings


class Gemini:
    name = "gemini"

    def decode(self, payload, caller):
        tool, given = need(payload, "tool_name", str), need(payload, "tool_input", dict)
        return Action(
            **describe(tool, given),
            tool=tool,
            arguments=given,
            cwd=maybe(payload, "cwd", caller.cwd),
            home=caller.home,
            env=caller.env,
            host=self.name,
            session=maybe(payload, "session_id", ""),
            can_ask=False,  # The payload does not say whether a person is there.
        )

    def encode(self, payload, outcome, caller):
        if isinstance(outcome, Decision) and outcome.verdict.stops:
            return plugin.Reply(json.dumps({"decision": "deny", "reason": outcome.reason}))
        return plugin.Reply("{}")

    def install(self, setup):
        path = settings_file(setup.caller.home)
        command = setup.launcher.shell_hook(self.name, path)
        entry = {"hooks": [{"type": "command", "name": "guard", "command": command}]}
        return [plugin.FileEdit(path, without_guard(path).append(HOOKS, entry).content)]

    def remove(self, setup):
        path = settings_file(setup.caller.home)
        return [plugin.FileEdit(path, without_guard(path).content)] if path.exists() else []

    def diagnose(self, setup):
        path = settings_file(setup.caller.home)
        entries = plugin.jsonc.Document.read(path).get(HOOKS) or []
        ours = [each["hooks"][0]["command"] for each in entries if plugin.MARKER in str(each)]
        problems = [
            plugin.Problem(f"{file} switches guard off.", "Remove its `hooksConfig`.")
            for file in (path, settings_file(setup.caller.cwd))
            if file.is_file() and re.search(HOOKS_OFF, file.read_text(errors="replace"))
        ]
        if ours and ours != [setup.launcher.shell_hook(self.name, path)]:
            problems.append(plugin.Problem("The hook is out of date.", "Run `guard setup gemini`."))
        sample = json.dumps({**PROBE, "session_id": "guard-probe"})
        probes = [plugin.Probe(("sh", "-c", line), sample, '"deny"') for line in ours]
        return plugin.Health(path.parent.is_dir(), bool(ours), tuple(problems), tuple(probes))

    def footprint(self, caller):
        return plugin.Footprint(
            shared=(str(settings_file(caller.home)),),
            settings=(".gemini/settings.json",),
            instructions=("GEMINI.md",),
            credentials=(".gemini/oauth_creds.json",),
            off_switches=(plugin.OffSwitch((".gemini/settings.json",), HOOKS_OFF),),
        )


@plugin.hookimpl
def guard_adapters():
    return [Gemini()]
