"""Adds what a sandbox did during a call to that call's result, since clients hide the reason.

Each sandbox has a folder in guard's state, out of its command's reach. It posts a file there for
each notice, and its relay names the folder in every hook call.
"""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Screened
from guard_gateway.datatypes.fingerprints import call_key, digest

VARIABLE = "GUARD_SANDBOX"
PREFIX = "sandbox-"

_MOST_TOLD = 5
# For a result whose call was not seen.
_LOOK_BACK = 60


def run_name(folder: str) -> str:
    """What `VARIABLE` holds for the sandbox with this folder."""
    return os.path.basename(folder).removeprefix(PREFIX)


def post(folder: str, text: str) -> None:
    with open(os.path.join(folder, f"notice-{digest(text)}"), "a", errors="replace") as file:
        if not file.tell():
            file.write(text)
        os.utime(file.fileno())


def call_starts(action: Action, folders: Folders) -> None:
    if folder := run_folder(action.env, folders):
        with suppress(Exception):  # Whatever is wrong with the call, judging it will tell.
            (folder / f"call-{call_key(action)}").touch()


def with_notices(action: Action, screened: Screened, folders: Folders) -> Screened:
    if (folder := run_folder(action.env, folders)) is None:
        return screened
    since, texts = time.time() - _LOOK_BACK, []
    with suppress(OSError):
        mark = folder / f"call-{call_key(action)}"
        since = mark.stat().st_mtime
        mark.unlink()
    with suppress(OSError):
        posted = sorted((each.stat().st_mtime, each) for each in folder.glob("notice-*"))
        texts = [each.read_text() for at, each in posted if at >= since]
    if not texts:
        return screened
    more = [f"`guard log` lists {len(texts) - _MOST_TOLD} more."] if texts[_MOST_TOLD:] else []
    said = " ".join(("guard:", *texts[:_MOST_TOLD], *more))
    return replace(
        screened,
        verdict="annotate" if screened.verdict == "pass" else screened.verdict,
        reason=screened.reason or said,
        notice=f"{screened.notice} {said}".lstrip(),
    )


def run_folder(env: Mapping[str, str], folders: Folders) -> Path | None:
    """The folder of the sandbox that a call with these variables came from."""
    name = env.get(VARIABLE)
    return folders.state / (PREFIX + name) if name and re.fullmatch(r"\w{1,32}", name) else None
