"""Keeps the checked form of config files as JSON, since checking costs the import of pydantic."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config

Checked = tuple[Config, tuple[tuple[str, ...], ...]]


def checked(folders: Folders, path: Path, content: bytes, check: Callable[[], Checked]) -> Checked:
    """The file's config and keys: those of the last time, if neither it nor guard has changed.

    The copy lies in the state folder, which is as much the user's own as the config is. Nothing is
    kept until that folder exists.
    """
    copy = folders.state / "checked" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    code = sorted(e.stat().st_mtime_ns for e in os.scandir(Path(__file__).parent) if e.is_file())
    stamp = hashlib.sha256(repr(code).encode() + content).hexdigest()
    with suppress(Exception):
        kept = json.loads(copy.read_bytes())
        if kept["stamp"] == stamp:
            return _build(Config, kept["config"]), tuple(map(tuple, kept["keys"]))
    config, keys = check()
    if folders.state.is_dir():
        from guard_gateway.config.saving import save

        with suppress(OSError, TypeError, ValueError):
            data = json.loads(json.dumps(dataclasses.asdict(config)))
            # A value that JSON does not bring back as it was is checked afresh each time.
            if _build(Config, data) == config:
                save(copy, json.dumps({"stamp": stamp, "config": data, "keys": keys}).encode())
    return config, keys


def _build(shape: Any, data: Any) -> Any:
    """The value of the schema's type `shape` that `data` stands for."""
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        return shape(**{f.name: _build(f.type, data[f.name]) for f in dataclasses.fields(shape)})
    origin, inner = get_origin(shape), get_args(shape)
    if origin is tuple:
        return tuple(_build(inner[0], each) for each in data)
    if origin is Mapping:
        return {name: _build(inner[1], each) for name, each in data.items()}
    return _build(inner[0], data) if data is not None and type(None) in inner else data
