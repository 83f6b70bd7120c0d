"""What a harmful effect would destroy right now, so that an approval can tell when that grows."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Trait
from guard_gateway.workspace.git.repository import Repository, find_repository
from guard_gateway.workspace.git.status import is_loss, ref_tips, unsaved_work
from guard_gateway.workspace.places import is_regenerable

_LARGEST_READ = 1 << 20


def stakes_of(effects: list[Effect], cwd: str) -> str:
    """A digest that changes when `effects` would destroy anything else than they would now."""
    whole = hashlib.blake2b(digest_size=16)
    for effect in effects:
        if AWAY.isdisjoint(effect.traits):
            for part in _stakes(effect, cwd):
                whole.update(os.fsencode(part) + b"\0")
    return whole.hexdigest()


def _stakes(effect: Effect, cwd: str) -> Iterator[str]:
    if effect.kind is Kind.REF and (repository := _repository_of(effect, cwd)):
        yield ref_tips(repository, effect.target)
    elif effect.kind is Kind.DISCARD:
        yield from _discarded(effect)
    elif os.path.isabs(effect.target) and Trait.PATTERN not in effect.traits:
        replaces = effect.kind is Kind.WRITE and Trait.DESTRUCTIVE in effect.traits
        if effect.kind is Kind.DELETE or replaces:
            yield from _removed(effect.target)
    yield from (part for source in sorted(effect.sources) for part in _sent(*source))


def _repository_of(effect: Effect, cwd: str) -> Repository | None:
    words = effect.command
    moves = words[2:3] if words[1:2] == ("-C",) else ()
    return find_repository(os.path.realpath(os.path.join(cwd, *moves)))


def _discarded(effect: Effect) -> Iterator[str]:
    if effect.text:
        for path in effect.text.split("\0"):
            yield from _versions(path)
    elif repository := find_repository(effect.target):
        # The analysis could not name what would go, so all that is unsaved counts.
        yield from _unsaved(repository, repository.root)
        yield from _versions(os.path.join(repository.common_dir, "logs", "refs", "stash"))


def _removed(path: str) -> Iterator[str]:
    if not os.path.isdir(path) or os.path.islink(path):
        yield from _versions(path)
        return
    # Only names, or a folder that holds a running program's data could never be approved.
    yield from _files(path)
    if repository := find_repository(path):
        yield from _unsaved(repository, path)


def _sent(origin: str, name: str) -> Iterator[str]:
    if origin == "folder" and os.path.isabs(name):
        yield from _files(name)


def _unsaved(repository: Repository, path: str) -> Iterator[str]:
    for entry in unsaved_work(repository, [path]) or ():
        if is_loss(entry, repository):
            yield from (entry.path,) if entry.is_ignored else _versions(entry.path)


def _versions(path: str) -> Iterator[str]:
    for file in _files(path):
        yield file
        with suppress(OSError, ValueError):
            status = os.lstat(file)
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_READ:
                with open(file, "rb") as opened:
                    yield hashlib.blake2b(opened.read()).hexdigest()
            elif stat.S_ISREG(status.st_mode):
                yield f"{status.st_size} {status.st_mtime_ns}"


def _files(path: str) -> Iterator[str]:
    """`path` if it is no folder, else the files in it that cannot be made again."""
    if not os.path.isdir(path) or os.path.islink(path):
        yield path
        return
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if name != ".git" and not is_regenerable(name))
        yield from (os.path.join(folder, f) for f in sorted(files) if not is_regenerable(f))
