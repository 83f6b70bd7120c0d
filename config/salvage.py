"""What can still be read of a config file that is broken."""

import re
from collections.abc import Iterator

from guard_gateway.config.document import encoding_of
from guard_gateway.config.schema import Config, Log

_HEADER = re.compile(r"""(?m)^[ \t]*+\[\[?([\w."' \t-]++)\]\]?[ \t]*+(?:#.*+)?$""")
_WORD = re.compile(r"""(?m)^[ \t]*+([\w."'-]++)[ \t]*+=[ \t]*+\W?([\w-]*+)(.*+)""")
_INLINE_MODE = re.compile(r"\bmode[ \t]*+=[ \t]*+\W?([\w-]*+)")
# The tables that can stop a plain read, which is all that goes on under a broken file.
_RESTRICTING = ("rules", "paths", "servers")
_MOST_TABLES = 500


def salvage(content: bytes, host: str) -> Config:
    """Shadow never blocks, and the record is as asked. If the mode is in doubt, guard enforces."""
    said: dict[str, set[str]] = {}
    for table, text in _tables(content):
        for name, value, rest in _WORD.findall(text):
            key = _plain(f"{table}.{name}")
            said.setdefault(key, set()).add(value)
            said.setdefault(f"{key}.mode", set()).update(_INLINE_MODE.findall(rest))
    modes = said.get(f"hosts.{host}.mode") or said.get("mode")
    private = any(
        "none" in values for key, values in said.items() if key.rpartition(".")[2] == "content"
    )
    log = Log(content="none" if private else "redacted", keep_days=0)
    return Config(mode="shadow" if modes == {"shadow"} else "enforce", log=log)


def restricting_tables(content: bytes) -> list[bytes]:
    """Each table that may restrict reads, as a file of its own."""
    tables = (text for name, text in _tables(content) if name.partition(".")[0] in _RESTRICTING)
    return [text.encode() for text in tables][:_MOST_TABLES]


def _tables(content: bytes) -> Iterator[tuple[str, str]]:
    """The name and text of the top level, then of each table."""
    text = content.decode(encoding_of(content), errors="replace").replace("\r", "\n")
    name, start = "", 0
    for header in _HEADER.finditer(text):
        yield name, text[start : header.start()]
        name, start = _plain(header[1][:200]), header.start()
    yield name, text[start:]


def _plain(key: str) -> str:
    return re.sub(r"""["' \t]""", "", key).lstrip(".")
