"""The definition that each server's tools had when they were first seen."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.database import Store, storable
from guard_gateway.text.json_values import strings_in, with_strings


class ToolChange(NamedTuple):
    """A tool that its server now defines differently. Both definitions are JSON."""

    tool: str
    pinned: str
    pending: str


def definition_of(tool: Mapping[str, Any]) -> str:
    """The whole of `tool`, in a form that ignores the order of its keys.

    Secrets are left out, and a digest then shows any change to them.
    """
    text = json.dumps(tool, sort_keys=True)
    if redact(text) == text:
        return text
    clean = with_strings(tool, [redact(each) for each in strings_in(tool)])
    return json.dumps(clean | {"(digest with its secrets)": digest(text)}, sort_keys=True)


def observe(store: Store, server: str, tools: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Pin the new ones among (name, definition) pairs, and return those that differ from their pin.

    A tool that is back to its pinned definition is no longer pending.
    """
    changed: dict[str, str] = {}
    with store.transaction() as db:
        for name, definition in tools:
            key = (storable(server), storable(name))
            db.execute("INSERT OR IGNORE INTO pins VALUES (?, ?, ?, NULL)", (*key, definition))
            row = db.execute("SELECT * FROM pins WHERE server = ? AND tool = ?", key).fetchone()
            if row["pinned"] != definition:
                changed[name] = definition
            if row["pending"] != changed.get(name):
                db.execute(
                    "UPDATE pins SET pending = ? WHERE server = ? AND tool = ?",
                    (changed.get(name), *key),
                )
    return changed


def is_pending(store: Store, server: str, tool: str) -> bool:
    """Whether the tool differed from its pin when it was last listed."""
    with store.reading() as db:
        query = "SELECT 1 FROM pins WHERE server = ? AND tool = ? AND pending IS NOT NULL"
        return db.execute(query, (storable(server), storable(tool))).fetchone() is not None


def changes(store: Store, server: str) -> list[ToolChange]:
    with store.reading() as db:
        rows = db.execute(
            "SELECT tool, pinned, pending FROM pins WHERE server = ? AND pending IS NOT NULL "
            "ORDER BY tool",
            (storable(server),),
        )
        return [ToolChange(*row) for row in rows]


def accept(store: Store, server: str, shown: Iterable[ToolChange]) -> None:
    """Pin exactly what the person saw. If the tool has changed again since, that stays pending."""
    with store.transaction() as db:
        db.executemany(
            "UPDATE pins SET pinned = :new, pending = nullif(pending, :new) "
            "WHERE server = :server AND tool = :tool",
            [{"new": c.pending, "server": storable(server), "tool": c.tool} for c in shown],
        )


def servers(store: Store) -> dict[str, int]:
    """Each server that has pins, with the number of its tools that are pending."""
    with store.reading() as db:
        rows = db.execute("SELECT server, count(pending) FROM pins GROUP BY server ORDER BY server")
        return {row[0]: row[1] for row in rows}
