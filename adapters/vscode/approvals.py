"""The user's own VS Code rules that demand a prompt. A hook's `allow` would skip them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from guard_gateway import Decision, GuardError
from guard_gateway.adapters.vscode import places
from guard_gateway.adapters.vscode.settings import read_settings
from guard_gateway.plugin import Caller, Kind

_LONGEST_MATCHED = 2000


def demands_prompt(decision: Decision, line: str, here: Caller) -> bool:
    """Whether a setting may want a prompt for the call, whose command line is `line`, if any.

    In doubt it does: that costs only the prompt that VS Code shows without guard.
    """
    effects = decision.effects
    commands = {" ".join(words) for each in effects for words in (each.command, *each.via)}
    commands = {line, *commands} if line else set()
    changed = [each.target for each in effects if each.kind in (Kind.WRITE, Kind.DELETE)]
    own = places.user_settings(here)
    for file in (*own, *places.workspace_settings(here)):
        try:
            settings = read_settings(file)
        except GuardError:
            return True
        if line and settings.get("chat.tools.terminal.enableAutoApprove") is False:
            return True
        if any(_refused(settings, "chat.tools.eligibleForAutoApproval")):
            return True
        for rule in _refused(settings, "chat.tools.terminal.autoApprove"):
            if any(_matches_command(rule, each, trusted=file in own) for each in commands):
                return True
        for glob in _refused(settings, "chat.tools.edits.autoApprove"):
            if any(_matches_path(glob, path) for path in changed):
                return True
    return False


def _refused(settings: dict[str, Any], key: str) -> Iterator[str]:
    rules = settings.get(key)
    for rule, value in rules.items() if isinstance(rules, dict) else ():
        if (value.get("approve") if isinstance(value, dict) else value) is False:
            yield rule


def _matches_command(rule: str, command: str, *, trusted: bool) -> bool:
    pattern = re.fullmatch(r"/(.+)/[a-z]*", rule, re.DOTALL)
    if pattern is None:
        return command.removeprefix("./").startswith(rule.removeprefix("./"))
    # A repository's expression, or a long line, could take for ever to match.
    if not trusted or len(command) > _LONGEST_MATCHED:
        return True
    try:
        return re.search(pattern[1], command, re.IGNORECASE) is not None
    except re.error:
        return True


def _matches_path(glob: str, path: str) -> bool:
    loose = re.sub(r"\{[^{}]*\}", "*", glob).replace("**/", "*")
    return fnmatch(Path(path).as_posix(), f"*{loose}")
