"""The `allow` rules in the user's config file, as `guard allow` lists, adds and removes them."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import tomlkit
from tomlkit.items import AoT

from guard_gateway.config import document
from guard_gateway.config.editing import edit
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import read_layer
from guard_gateway.config.schema import UserRule

_ORDER = ("command", "path", "tool", "rule", "exact", "target", "only", "clears", "verdict")


def reason_for(decision_id: str) -> str:
    """The `reason` by which the rules from one decision are found again."""
    return f"guard allow {decision_id}"


def as_table(rule: UserRule) -> dict[str, Any]:
    """The keys of `rule` that are not at their defaults."""
    usual, given = asdict(UserRule("ask", rule="-")) | {"rule": None, "verdict": None}, asdict(rule)
    names = dict.fromkeys((*_ORDER, "project", "expires", *given))
    kept = {name: given[name] for name in names if given[name] != usual[name]}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in kept.items()}


def listed(folders: Folders) -> list[tuple[str, UserRule]]:
    """Each rule that allows something and has not expired, with its id."""
    now = time.time()
    return [(_id(r), r) for r in _rules(folders) if r.verdict == "allow" and r.ends > now]


def add(folders: Folders, decision_id: str, rules: Sequence[UserRule]) -> None:
    """Write `rules` in place of earlier ones from this decision, and drop grants that expired."""
    now = time.time()

    def goes(rule: UserRule) -> bool:
        return _id(rule) == decision_id or (_id(rule).isdigit() and rule.ends <= now)

    _rewrite(folders, goes, rules)


def remove(folders: Folders, name: str) -> bool:
    """False if no rule has this id."""
    return _rewrite(folders, lambda rule: _id(rule) == name, ())


def _rules(folders: Folders) -> tuple[UserRule, ...]:
    path = folders.config_file
    return read_layer(path, document.read_bytes(path) or b"").config.rules


def _id(rule: UserRule) -> str:
    granted = re.fullmatch(reason_for(r"(\d+)"), rule.reason)
    return granted[1] if granted else "r" + hashlib.sha256(repr(rule).encode()).hexdigest()[:5]


def _rewrite(folders: Folders, goes: Callable[[UserRule], bool], new: Sequence[UserRule]) -> bool:
    def change(file: tomlkit.TOMLDocument) -> None:
        old = read_layer(folders.config_file, tomlkit.dumps(file).encode()).config.rules
        entries: Any = file.get("rules", tomlkit.aot())
        for at in reversed(range(len(old))):
            if old[at].verdict == "allow" and goes(old[at]):
                _delete(file, entries, at)
        for rule in new:
            entry = tomlkit.table() if isinstance(entries, AoT) else tomlkit.inline_table()
            entry.update(as_table(rule))
            if isinstance(entries, AoT) and tomlkit.dumps(file).strip():
                entry.trivia.indent = "\n"
            entries.append(entry)
        if new and "rules" not in file:
            file["rules"] = entries
        elif "rules" in file and not entries and isinstance(entries, AoT):
            del file["rules"]

    return edit(folders, change)


def _delete(file: tomlkit.TOMLDocument, entries: Any, at: int) -> None:
    """The comments after an entry's last key belong to what follows it, so they stay."""
    entry = entries[at]
    if isinstance(entries, AoT):
        body = entry.value.body
        last = max(n for n, (key, _) in enumerate(body) if key is not None)
        rest = "".join(item.as_string() for _, item in body[last + 1 :])
        kept = entry.trivia.indent.strip("\n") + rest
        if kept.strip() and at + 1 < len(entries):
            entries[at + 1].trivia.indent = kept + entries[at + 1].trivia.indent
        elif kept.strip() and at:
            entries[at - 1].value.body.append((None, tomlkit.ws(kept)))
        elif kept.strip():
            place = next(n for n, (_, item) in enumerate(file.body) if item is entries)
            file.remove("rules")
            file.body[place] = (None, tomlkit.ws(kept))
            entries.body.clear()
            list.clear(entries)
            return
    del entries[at]
