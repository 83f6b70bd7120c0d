"""Changes keys in the user's config file, keeping its comments and layout."""

import codecs
from collections.abc import Mapping
from typing import Any

import tomlkit

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.saving import save
from guard_gateway.config.validation import validate


def set_keys(folders: Folders, values: Mapping[str, Any]) -> None:
    """Set dotted keys; None removes one. The file is left alone unless the result is valid."""
    path = folders.config_file
    before = document.read_bytes(path) or b""
    text = document.decode(path, before)
    document.parse(path, text)
    edited = tomlkit.parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    for dotted, value in values.items():
        *tables, name = dotted.split(".")
        table: Any = edited
        for part in tables:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                raise ConfigError(f"`{part}` is not a table, so `{dotted}` cannot be set.")
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    after = tomlkit.dumps(edited)
    validate(path, after, document.parse(path, after))
    if "\r\n" in text:
        after = after.replace("\n", "\r\n")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    save(path, mark + after.encode())
