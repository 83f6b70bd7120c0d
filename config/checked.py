"""Keeps the checked form of config files, since checking one costs the import of pydantic."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from guard_gateway.config.folders import Folders

T = TypeVar("T")


def checked(folders: Folders, path: Path, content: bytes, check: Callable[[Path, bytes], T]) -> T:
    """`check(path, content)`, from the last time if neither the file nor guard has changed.

    The copy lies in the state folder, which is as much the user's own as the config is. Nothing is
    kept until that folder exists.
    """
    copy = folders.state / "checked" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    here = Path(__file__)
    schema = [here.with_name(name).stat() for name in ("schema.py", "model_schema.py")]
    stamp = hashlib.sha256(repr([each.st_mtime_ns for each in schema]).encode() + content).digest()
    with suppress(Exception):
        kept = copy.read_bytes()
        if kept.startswith(stamp):
            result: T = pickle.loads(kept[len(stamp) :])
            return result
    result = check(path, content)
    if folders.state.is_dir():
        from guard_gateway.config.saving import save

        with suppress(OSError):
            save(copy, stamp + pickle.dumps(result))
    return result
