"""Whether pi loads guard. None of pi's ways of skipping an extension prints a word."""

import json
import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from guard_gateway import GuardError
from guard_gateway.adapters.pi import places
from guard_gateway.plugin import Caller, Probe, Problem, Setup, expand_home, jsonc


def checks(setup: Setup) -> Iterator[Problem | Probe]:
    caller, agent = setup.caller, places.agent_folder(setup.caller)
    yield from _switches(caller, places.extension_in(agent))
    yield from _loading_probe(shutil.which("pi", path=caller.env.get("PATH", "")), agent)


def _switches(caller: Caller, ours: Path) -> Iterator[Problem]:
    agent, project = ours.parent.parent, Path(caller.cwd, ".pi")
    for folder in (agent, project):
        file = folder / "settings.json"
        try:
            document = jsonc.Document.read(file)
        except GuardError as error:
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
