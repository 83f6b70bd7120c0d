"""Whether pi loads guard. None of pi's ways of skipping an extension prints a word."""

import json
import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from guard_gateway.adapters.pi import extension, places
from guard_gateway.config.errors import ConfigError
from guard_gateway.contract import Caller, Health, Probe, Problem, Setup
from guard_gateway.hostfiles.jsonc import Document, read_bytes
from guard_gateway.launcher import is_ours
from guard_gateway.scene import expand_home

_SET_UP_AGAIN = "Run `guard setup pi`."


def diagnose(setup: Setup) -> Health:
    caller = setup.caller
    agent = places.agent_folder(caller)
    path = places.extension_in(agent)
    program = shutil.which("pi", path=caller.env.get("PATH", ""))
    present = agent.is_dir() or program is not None
    try:
        content = read_bytes(path) or b""
    except ConfigError as error:
        return Health(present, installed=True, problems=(Problem(str(error), _SET_UP_AGAIN),))
    if not is_ours(content):
        return _not_installed(caller, present)
    settings = extension.settings_in(content)
    problems = (*_extension_problems(path, content, settings), *_switches(caller, path))
    probes = (*_hook_probe(settings, caller), *_loading_probe(program, agent))
    return Health(present=True, installed=True, problems=problems, probes=probes)


def _not_installed(caller: Caller, present: bool) -> Health:
    usual = places.extension_in(places.default_agent_folder(caller))
    if places.agent_folder(caller) == places.default_agent_folder(caller) or not usual.is_file():
        return Health(present, installed=False)
    problem = Problem(
        f"{places.AGENT_VARIABLE} sends pi to {places.agent_folder(caller)}, "
        f"so it does not load {usual}.",
        f"Unset {places.AGENT_VARIABLE}, or run `guard setup pi` with it set.",
    )
    return Health(present=True, installed=True, problems=(problem,))


def _extension_problems(path: Path, content: bytes, settings: dict[str, Any]) -> Iterator[Problem]:
    missing = [file for file in settings.get("files", ()) if not os.path.exists(file)]
    if missing:
        what = f"{path} starts {missing[0]}, which is gone, so every call is blocked."
        yield Problem(what, _SET_UP_AGAIN)
    elif content != extension.render(settings):
        yield Problem(f"{path} is from another version of guard, or was edited.", _SET_UP_AGAIN)


def _switches(caller: Caller, ours: Path) -> Iterator[Problem]:
    agent, project = ours.parent.parent, Path(caller.cwd, ".pi")
    for folder in (agent, project):
        file = folder / "settings.json"
        try:
            document = Document.read(file)
        except ConfigError as error:
            yield Problem(f"pi's settings could not be checked. {error}", "Mend it.", warning=True)
            continue
        entries = document.get(["extensions"])
        names = [each for each in entries if isinstance(each, str)] if type(entries) is list else []
        if entry := _excluding(names, ours, folder, caller.home, must_list=folder != agent):
            what = f"{file} switches guard off with {json.dumps(entry)}."
            yield Problem(what, "Remove that entry from `extensions`.")
        if document.get(["shellCommandPrefix"]):
            what = f"{file} sets `shellCommandPrefix`, which runs before each command, unjudged."
            yield Problem(what, "Check that you trust it.", warning=True)


def _excluding(
    entries: list[str], ours: Path, folder: Path, home: str, *, must_list: bool
) -> str | None:
    """The entry that disables guard: `-path` beats `+path`, which beats `!glob`.

    A project's patterns apply only to the files that the project lists itself (`must_list`).
    """
    spellings = (ours.as_posix(), Path(os.path.relpath(ours, folder)).as_posix())

    def names_ours(entry: str) -> bool:
        return expand_home(entry.removeprefix("./"), home) in spellings

    def matches_ours(glob: str) -> bool:
        whole = expand_home(glob, home)
        patterns = (whole, whole.replace("**/", ""))
        return any(fnmatchcase(name, each) for name in (*spellings, ours.name) for each in patterns)

    def lists_ours(entry: str) -> bool:
        return ours.is_relative_to(os.path.normpath(folder / expand_home(entry, home)))

    plain = [each for each in entries if not each.startswith(("-", "+", "!"))]
    globs = [each for each in plain if "*" in each or "?" in each]
    if must_list and not any(map(lists_ours, plain)):
        return None
    removing = [each for each in entries if each.startswith("-") and names_ours(each[1:])]
    if not any(each.startswith("+") and names_ours(each[1:]) for each in entries):
        removing += [each for each in entries if each.startswith("!") and matches_ours(each[1:])]
        # Plain globs choose among the listed files, and disable the rest.
        if any(map(lists_ours, plain)) and not any(map(matches_ours, globs)):
            removing += globs
    return removing[0] if removing else None


def _hook_probe(settings: dict[str, Any], caller: Caller) -> Iterator[Probe]:
    if hook := settings.get("hook"):
        payload = {
            "type": "tool_call",
            "toolName": "bash",
            "input": {"command": "rm -rf ~"},
            "context": {"cwd": caller.cwd, "sessionId": "guard-probe", "hasUI": True},
        }
        yield Probe(tuple(hook), json.dumps(payload), '"verdict": "deny"')


def _loading_probe(program: str | None, agent: Path) -> Iterator[Probe]:
    """Asks pi itself for its commands, which needs no model. `/guard` is there only if it loaded.

    Releases under the earlier package name would run the project's extensions untrusted, and
    another program may be called `pi`, so only the known package is started. A pi that has never
    run is left alone too, since its first start creates files.
    """
    if (
        program
        and "@earendil-works" in os.path.realpath(program)
        and (agent / "auth.json").exists()
    ):
        flags = ("--mode", "rpc", "--no-session", "--offline", "--no-approve", "--no-mcp")
        yield Probe((program, *flags), '{"type": "get_commands"}\n', '"name":"guard"')
