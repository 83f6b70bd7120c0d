"""Changes keys in the user's config file, keeping its comments and layout."""

import codecs
import json
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save
from guard_gateway.config.validation import InvalidKeys, validate


def set_keys(folders: Folders, values: Mapping[str, Any], *, dry_run: bool = False) -> bool:
    """Set dotted keys, and tell whether that changed anything; None removes a key.

    The file is left alone unless the result is valid.
    """

    def change(edited: tomlkit.TOMLDocument) -> None:
        for dotted, value in values.items():
            *tables, name = dotted.split(".")
            table: Any = edited
            for part in tables:
                table = table.get(part, {}) if value is None else table.setdefault(part, {})
                if not isinstance(table, dict):
                    raise ConfigError(f"`{part}` is not a table, so `{dotted}` cannot be set.")
            if value is None:
                table.pop(name, None)
            elif isinstance(old := table.get(name), list) and _extends(value, old):
                # Entries that stay keep their comments.
                for entry in value[len(old) :]:
                    old.append(entry)
            else:
                table[name] = value

    return edit(folders, change, dry_run=dry_run)


def edit(
    folders: Folders, change: Callable[[tomlkit.TOMLDocument], None], *, dry_run: bool = False
) -> bool:
    """Like `set_keys`, for any `change` to the file."""
    path = folders.config_file
    before = document.read_bytes(path) or b""
    text = document.decode(path, before)
    data = document.parse(path, text)
    edited = tomlkit.parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    change(edited)
    after = tomlkit.dumps(edited)
    try:
        validate(path, after, changed := document.parse(path, after))
    except InvalidKeys as error:
        # A fault that was there before has a line in the file; a new one has none.
        validate(path, text, data)
        raise ConfigError(f"{' '.join(error.faults)} Nothing was changed.") from error
    if changed == data or dry_run:
        return changed != data
    if "\r\n" in text:
        after = after.replace("\n", "\r\n")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    save(path, mark + after.encode())
    return True


def value_in_file(folders: Folders, dotted: str) -> Any:
    """What the user's file says for a key; None if nothing."""
    path = folders.config_file
    value: Any = document.parse(path, document.decode(path, document.read_bytes(path) or b""))
    for part in dotted.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def merged(old: Any, new: Any) -> Any:
    """`new` on top of `old`, with every entry of a list or table kept."""
    if isinstance(old, list):
        return old + [each for each in (new if isinstance(new, list) else [new]) if each not in old]
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: merged(old.get(name), value) for name, value in new.items()}
    return new


def dropped_by(dotted: str, old: Any, new: Any) -> list[str]:
    """The entries of a list or table that setting it to `new` would remove, for people."""
    # The words of a command are one value.
    if isinstance(old, list) and not dotted.endswith("key_command"):
        kept = new if isinstance(new, list) else ()
        return [f"{dotted}: {_shown(each)}" for each in old if each not in kept]
    found = []
    for name, value in old.items() if isinstance(old, dict) else ():
        if isinstance(new, dict) and name in new:
            found += dropped_by(f"{dotted}.{name}", value, new[name])
        else:
            found.append(f"{dotted}.{name} = {_shown(value)}")
    return found


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _extends(value: Any, old: Any) -> bool:
    is_longer = isinstance(value, list) and value[: len(old)] == old.unwrap()
    return bool(old) and is_longer and all(type(each) is type(value[0]) for each in value)
