"""`guard config`: the settings and where each came from."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from guard_gateway.cli.here import current_project
from guard_gateway.config.errors import UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import Key
from guard_gateway.registry import Registry
from guard_gateway.screening.secrets import redact
from guard_gateway.settings import compile_policy, load_config
from guard_gateway.terminal import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("verb", nargs="?", choices=("set", "unset"), help="change your config file")
    parser.add_argument("key", nargs="?", metavar="KEY", help="such as mode or budget.in_a_row")
    parser.add_argument("value", nargs="?", metavar="VALUE", help="text, or a TOML value")
    parser.add_argument("--host", default="", help="apply this host's overrides")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    if args.verb:
        if args.key is None or (args.value is None) == (args.verb == "set"):
            raise UsageError("use `guard config set KEY VALUE` or `guard config unset KEY`.")
        return _change(args.folders, args.key, args.value)
    loaded = load_config(args.folders, current_project(), args.host)
    if loaded.error:
        raise loaded.error
    compile_policy(loaded.config, Registry.load())
    settings = [
        {"key": ".".join(key), "value": value, "from": _origin(loaded.origins, key)}
        for key, value in _flatten(asdict(loaded.config), ())
    ]
    path = args.folders.config_file
    if args.json:
        print(
            redact(json.dumps({"file": str(path), "settings": settings, "ignored": loaded.ignored}))
        )
        return 0
    print(one_line(f"# {path}{'' if path.exists() else ' (no such file, and none is needed)'}"))
    for each in settings:
        assignment = f"{each['key']} = {json.dumps(each['value'], ensure_ascii=False)}"
        print(one_line(redact(f"{assignment:44}  # {each['from']}")))
    for note in loaded.ignored:
        print(one_line(f"# Ignored in the project's file: {note}."))
    return 0


def _flatten(table: Mapping[str, Any], at: Key) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, (*at, name))
        elif name in ("rules", "project_rules") and not at:
            for rule in value:
                yield (name,), {key: each for key, each in rule.items() if each}
        elif value is not None:
            yield (*at, name), value


def _origin(origins: Mapping[Key, str], key: Key) -> str:
    return origins.get(key, "your config" if key[0] == "hosts" else "default")


def _change(folders: Folders, key: str, text: str | None) -> int:
    import tomllib

    from guard_gateway.config.editing import set_keys

    try:
        value = None if text is None else tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    stale = _stale_keys(folders, key, value)
    if not set_keys(folders, {key: value} | dict.fromkeys(stale)) and text is None:
        print(
            one_line(f"{key} is not set in {folders.config_file}; `guard config` lists the keys.")
        )
        return 0
    print(one_line(f"{'Removed' if text is None else 'Set'} {key} in {folders.config_file}."))
    for name, old in stale.items():
        print(one_line(redact(f"Removed the last provider's {name} = {json.dumps(old)}")))
    return 0


def _stale_keys(folders: Folders, key: str, value: Any) -> dict[str, Any]:
    if key not in ("classifier.provider", "judge.provider"):
        return {}
    from guard_gateway.models.switching import left_behind, require_provider

    role = key.partition(".")[0]
    if value is not None:
        require_provider(role, value, Registry.load().backends)
    return left_behind(role, value, load_config(folders, None, "").config, folders, os.environ)
