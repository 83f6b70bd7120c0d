"""Finds the files of the managed policy, and checks that only root can have written them."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from guard_gateway.config.document import decode, read_bytes
from guard_gateway.config.errors import ConfigError

_OWNERS = (0,)


class PolicyFile(NamedTuple):
    """With a `fault`, the file cannot be relied on, and `content` is what could be read."""

    path: Path
    content: bytes
    fault: str = ""


def policy_files(folder: Path) -> tuple[PolicyFile, ...]:
    """`policy.toml`, then `policy.d/*.toml` by name. Without the folder, this costs one stat."""
    try:
        os.lstat(folder)
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except OSError as error:
        return (_unreadable(folder, error),)
    try:
        paths = paths_in(folder)
    except OSError as error:
        return (_unreadable(Path(error.filename or folder), error),)
    return tuple(map(_read, paths))


def paths_in(folder: Path) -> list[Path]:
    """Raises OSError."""
    names, drop_ins = os.listdir(folder), folder / "policy.d"
    more = sorted(os.listdir(drop_ins)) if drop_ins.name in names else ()
    first = [folder / "policy.toml"] if "policy.toml" in names else []
    return first + [drop_ins / x for x in more if x.lower().endswith(".toml") and x[0] != "."]


def digest_of(files: Iterable[PolicyFile]) -> str:
    """The same for the same texts, wherever they lie and however an editor saved them."""
    return hashlib.sha256(b"\0".join(map(_plain, files))).hexdigest()[:16]


def _plain(file: PolicyFile) -> bytes:
    try:
        return re.sub(r"\r\n?", "\n", decode(file.path, file.content)).encode()
    except ConfigError:
        return file.content


def ownership_fault(path: Path) -> str:
    """How someone other than root could change or replace `path`; empty if nobody could."""
    if sys.platform == "win32":
        # Owners and modes mean nothing there. Program Files is closed to users by its ACL.
        return ""
    real = Path(os.path.realpath(path))
    for each in dict.fromkeys((path, *path.parents, *real.parents)):
        try:
            status = each.stat()
        except OSError as error:
            return f"{each} cannot be read: {error.strerror}."
        if status.st_uid not in _OWNERS:
            return f"{each} does not belong to root. Run `chown root` on it."
        # Others can add to a sticky folder, but cannot replace what root has put there.
        is_shielded = status.st_mode & stat.S_ISVTX and each not in (path.parent, path, real.parent)
        if status.st_mode & 0o022 and not is_shielded:
            return f"{each} can be written by others than root. Run `chmod go-w` on it."
    return ""


def _read(path: Path) -> PolicyFile:
    try:
        return PolicyFile(path, read_bytes(path) or b"", ownership_fault(path))
    except ConfigError as error:
        return PolicyFile(path, b"", str(error))


def _unreadable(path: Path, error: OSError) -> PolicyFile:
    fault = f"{path} cannot be read: {error.strerror}. It must be a folder that all users can read."
    return PolicyFile(path, b"", fault)
