"""Changes keys in the user's config file, keeping its comments and layout."""

import codecs
from collections.abc import Mapping
from typing import Any

import tomlkit

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save
from guard_gateway.config.validation import InvalidKeys, validate


def set_keys(folders: Folders, values: Mapping[str, Any]) -> bool:
    """Set dotted keys, and tell whether that changed anything; None removes a key.

    The file is left alone unless the result is valid.
    """
    path = folders.config_file
    before = document.read_bytes(path) or b""
    text = document.decode(path, before)
    data = document.parse(path, text)
    edited = tomlkit.parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    for dotted, value in values.items():
        *tables, name = dotted.split(".")
        table: Any = edited
        for part in tables:
            table = table.get(part, {}) if value is None else table.setdefault(part, {})
            if not isinstance(table, dict):
                raise ConfigError(f"`{part}` is not a table, so `{dotted}` cannot be set.")
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    after = tomlkit.dumps(edited)
    try:
        validate(path, after, changed := document.parse(path, after))
    except InvalidKeys as error:
        # A fault that was there before has a line in the file; a new one has none.
        validate(path, text, data)
        raise ConfigError(f"{' '.join(error.faults)} Nothing was changed.") from error
    if changed == data:
        return False
    if "\r\n" in text:
        after = after.replace("\n", "\r\n")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    save(path, mark + after.encode())
    return True
