"""Codex's trust in its hooks: in `config.toml`, a hash of each under its place in `hooks.json`."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters.codex import config
from guard_gateway.plugin import MARKER, jsonc

# It tells guard that a file written without these entries would take guard out.
_REMARK = f"  # for {MARKER}"
_HEADER = r"""^[ \t]*\[hooks\.state\.(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')\]"""
_ENTRY = re.compile(rf"(?m)(?:\r?\n){{0,2}}({_HEADER}[^\r\n]*(?:\r?\n[ \t]*\w+ *=[^\r\n]*)*)")


def hashes(path: Path, content: bytes | None, *, ours: bool) -> dict[str, str]:
    """By their keys and in order, the hashes of guard's hooks in `content`, or of the others."""
    return {
        f"{path}:{place}": digest
        for place, digest, hook in _hooks(content)
        if (MARKER in str(hook.get("command"))) == ours
    }


def _hooks(content: bytes | None) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name, groups in config.table(jsonc.Document(content or b"").value, "hooks").items():
        event = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            hooks = config.table(group).get("hooks")
            for position, each in enumerate(hooks if isinstance(hooks, list) else ()):
                hook = config.table(each)
                # Codex does not document this form, so `guard doctor` has it confirm the result.
                about = {"event_name": event, "hooks": [{"async": False, **hook}]}
                text = json.dumps(about, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
                yield f"{event}:{number}:{position}", f"sha256:{digest}", hook


def entry_text(key: str, entry: Mapping[str, Any], remark: str = "") -> str:
    pairs = (f"{name} = {json.dumps(value)}" for name, value in entry.items())
    return "\n".join((f"[hooks.state.{json.dumps(key, ensure_ascii=False)}]", *pairs)) + remark


def with_state(path: Path, wanted: Mapping[str, Any], ours: Mapping[str, str]) -> bytes:
    """The config at `path`, with `wanted` as its `hooks.state`. Raises GuardError.

    Entries are cut out and added as text, so that removal gives back the very same bytes.
    """
    text, data = config.read(path)
    found = config.table(data, "hooks", "state")

    def unless_stale(entry: re.Match[str]) -> str:
        with suppress(ValueError):
            (key,) = tomllib.loads(entry[1])["hooks"]["state"]
            return entry[0] if found.get(key) == wanted.get(key) else ""
        return entry[0]

    changed = _ENTRY.sub(unless_stale, text)
    changed = changed.lstrip("\r\n") if text.startswith("[hooks.state.") else changed
    for key, entry in wanted.items():
        if found.get(key) != entry:
            new = entry_text(key, entry, _REMARK * (key in ours))
            body = changed.rstrip("\r\n")
            new = (f"\n\n{new}" if changed else f"{new}\n").replace("\n", _newline(text))
            changed = body + new + changed[len(body) :]
    with suppress(ValueError):
        result = tomllib.loads(changed.removeprefix("\ufeff"))
        if config.table(result, "hooks", "state") == wanted and _rest(result) == _rest(data):
            return changed.encode()
    raise GuardError(
        f"guard cannot record Codex's trust in {path}. Write each entry under `hooks` as a table "
        'of its own, like [hooks.state."KEY"], then run setup again.'
    )


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _rest(data: Mapping[str, Any]) -> str:
    hooks = {key: each for key, each in config.table(data, "hooks").items() if key != "state"}
    return repr(sorted({**data, "hooks": hooks}.items()))
