"""Judging the calls in hosts' own transcripts, without touching them or guard's record."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from guard_gateway.config.errors import UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.fingerprints import digest, whole_call
from guard_gateway.hosts.contract import Caller, HasHistory
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.plugins.registry import Registry
from guard_gateway.store.evidence import content_of, record_of
from guard_gateway.store.records import Record
from guard_gateway.workspace.folders import Scene

_UNIQUE_ID = 16


class Transcript(NamedTuple):
    reader: HasHistory
    path: Path


def find_transcripts(registry: Registry, caller: Caller, host: str | None) -> list[Transcript]:
    """Raises UsageError if `host` is not one whose transcripts guard reads."""
    readers = {
        name: cast(HasHistory, adapter)
        for name, adapter in registry.adapters.items()
        if getattr(adapter, "history", None)
    }
    if host is not None and host not in readers:
        raise UsageError(f"guard reads no transcripts of `{host}`, only of {', '.join(readers)}.")
    chosen = [reader for name, reader in readers.items() if host in (None, name)]
    return [Transcript(reader, path) for reader in chosen for path in reader.transcripts(caller)]


def judge_history(
    transcripts: Iterable[Transcript],
    caller: Caller,
    folders: Folders,
    registry: Registry,
    config_file: Path | None,
    unreadable: list[Path],
) -> Iterator[Record]:
    """A record for each call, with its content. Files that fail to open join `unreadable`."""
    seen: set[str] = set()
    # The store is only there to remember sessions, such as which files each has made.
    with tempfile.TemporaryDirectory(prefix="guard-replay-") as state:
        pipeline = Pipeline(
            replace(folders, state=Path(state)),
            budget=False,
            models=False,
            config_file=config_file,
            registry=registry,
        )
        with closing(pipeline):
            for action in _actions(transcripts, caller, unreadable):
                decision = pipeline.check(replace(action, can_ask=True))
                keys = _keys_of(action)
                is_new = seen.isdisjoint(keys) or not action.call_id
                seen.update(keys)
                if is_new:
                    content = content_of(action, Scene(action.home, None), decision.effects)
                    yield record_of(action, keys[0], decision, content, time.monotonic())


def _keys_of(action: Action) -> list[str]:
    """A forked session copies its parent's calls, and a moved one is stored under both folders.

    Some models only number their calls, so a short id counts within one folder or session.
    """
    session = "" if len(action.call_id) >= _UNIQUE_ID else action.session or action.cwd
    return [digest(action.call_id, each, whole_call(action)) for each in (action.cwd, session)]


def _actions(
    transcripts: Iterable[Transcript], caller: Caller, unreadable: list[Path]
) -> Iterator[Action]:
    for reader, path in transcripts:
        try:
            yield from (each for each in reader.history(path, caller) if isinstance(each, Action))
        except OSError:
            unreadable.append(path)
