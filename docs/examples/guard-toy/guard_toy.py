"""A guard adapter for Toy Agent, an invented host."""

import re
from pathlib import Path

from guard_gateway import plugin
from guard_gateway.plugin import tools

HOOKS_OFF = r'"hooksConfig"\s*:\s*\{[^{}]{0,999}("enabled"\s*:\s*false|"guard")'

TOOLS = {
    "shell": tools.shell("command", folder="dir_path"),
    "read_file": tools.read("file_path"),
    "write_file": tools.write("file_path", "content"),
    "replace": tools.edit("file_path", "old_string", "new_string", everywhere="allow_multiple"),
    "glob": tools.search("dir_path", "pattern", names_only=True),
    "write_todos": tools.bookkeeping,
}


def deny(reason):
    return {"decision": "deny", "reason": reason}


REPLIES = plugin.Replies(
    deny=deny,
    withhold=deny,
    annotate=lambda note: {"hookSpecificOutput": {"additionalContext": note}},
    nothing={},
)


def settings_file(folder):
    return Path(folder, ".toy", "settings.json")


def installs(setup):
    path = settings_file(setup.caller.home)

    def hooks(launcher):
        command = launcher.failsafe_hook("toy", path, deny)
        entry = {"hooks": [{"type": "command", "name": "guard", "command": command}]}
        return {"BeforeTool": entry, "AfterTool": entry}

    return [plugin.SharedFile(path, hooks)]


def checks(setup):
    for file in map(settings_file, (setup.caller.home, setup.caller.cwd)):
        if file.is_file() and re.search(HOOKS_OFF, file.read_text(errors="replace")):
            yield plugin.Problem(f"{file} switches guard off.", "Remove its `hooksConfig`.")


def footprint(caller):
    return plugin.Footprint(
        shared=(str(settings_file(caller.home)),),
        settings=(".toy/settings.json",),
        instructions=("TOY.md",),
        credentials=(".toy/login.json",),
        off_switches=(plugin.OffSwitch((".toy/settings.json",), HOOKS_OFF),),
    )


TOY = plugin.HookHost(
    name="toy",
    title="Toy Agent",
    programs=("toy",),
    before=("BeforeTool",),
    after=("AfterTool",),
    tools=TOOLS,
    texts=lambda event: plugin.strings_in(plugin.need(event, "tool_response", dict)["output"]),
    replies=REPLIES,
    installs=installs,
    checks=checks,
    sample=lambda command: {"tool_name": "shell", "tool_input": {"command": command}},
    protects=footprint,
)


@plugin.hookimpl
def guard_adapters():
    return [TOY]
