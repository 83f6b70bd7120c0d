"""Judging the calls in hosts' own transcripts, without touching them or guard's record."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from guard_gateway.action import Action
from guard_gateway.config.folders import Folders
from guard_gateway.contract import Caller, HasHistory
from guard_gateway.pipeline import Pipeline
from guard_gateway.registry import Registry
from guard_gateway.store import queries
from guard_gateway.store.records import Record


class Transcript(NamedTuple):
    reader: HasHistory
    path: Path


def find_transcripts(registry: Registry, caller: Caller, host: str | None) -> list[Transcript]:
    readers = [
        cast(HasHistory, adapter)
        for name, adapter in registry.adapters.items()
        if hasattr(adapter, "history") and host in (None, name)
    ]
    return [Transcript(reader, path) for reader in readers for path in reader.transcripts(caller)]


def judge_history(
    transcripts: Iterable[Transcript],
    caller: Caller,
    folders: Folders,
    registry: Registry,
    config_file: Path | None,
    unreadable: list[Path],
) -> Iterator[Record]:
    """The records that guard would have made. Files that fail to open join `unreadable`."""
    with tempfile.TemporaryDirectory(prefix="guard-replay-") as state:
        pipeline = Pipeline(
            replace(folders, state=Path(state)),
            budget=False,
            models=False,
            config_file=config_file,
            registry=registry,
        )
        with closing(pipeline):
            for reader, path in transcripts:
                try:
                    for event in reader.history(path, caller):
                        if isinstance(event, Action):
                            pipeline.check(replace(event, can_ask=True))
                except OSError:
                    unreadable.append(path)
            yield from queries.every(pipeline.store, queries.Selection())
