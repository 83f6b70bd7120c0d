"""`guard config`: the settings and where each came from."""

import difflib
import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from guard_gateway.cli.confirmation import confirm
from guard_gateway.cli.here import current_project
from guard_gateway.config.errors import UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import Key
from guard_gateway.config.schema import Config, HostOverrides, Server
from guard_gateway.pipeline.settings import compile_policy, load_as_written, load_config
from guard_gateway.plugins.registry import Registry
from guard_gateway.redaction.secrets import redact
from guard_gateway.reports.policy_status import policy_as_json, policy_lines
from guard_gateway.text.terminal import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "verb",
        nargs="?",
        choices=("get", "set", "unset"),
        help="print one key, or change your config file",
    )
    parser.add_argument("key", nargs="?", metavar="KEY", help="such as mode or budget.in_a_row")
    parser.add_argument("value", nargs="?", metavar="VALUE", help="text, or a TOML value")
    parser.add_argument(
        "--add", action="store_true", help="with set: keep what a list or table holds"
    )
    parser.add_argument("--yes", action="store_true", help="with set: drop entries without asking")
    parser.add_argument("--host", default="", help="apply this host's overrides")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    if args.verb and (args.key is None or (args.value is None) == (args.verb == "set")):
        raise UsageError("use `guard config get KEY`, `set KEY VALUE` or `unset KEY`.")
    if args.verb in ("set", "unset"):
        return _change(args.folders, args.key, args.value, add=args.add, yes=args.yes)
    loaded = load_as_written(args.folders, current_project(), args.host)
    if loaded.error:
        raise loaded.error
    compile_policy(loaded.config, Registry.load())
    if args.verb == "get":
        config = loaded.config
        if config.managed and args.key.startswith("hosts."):
            # What the user's file says of a host may be overruled.
            name = args.key.split(".")[1]
            config = replace(
                load_as_written(args.folders, current_project(), name).config, hosts={}
            )
        value = _value_of(config, args.key)
        is_bare = isinstance(value, str) and not args.json
        print(one_line(redact(value)) if is_bare else redact(json.dumps(value)))
        return 0
    settings = [
        {"key": ".".join(key), "value": value, "from": _origin(loaded.origins, key)}
        for key, value in _flatten(asdict(replace(loaded.config, managed=None)), ())
    ]
    path = args.folders.config_file
    managed = loaded.config.managed
    if args.json:
        found = {"file": str(path), "settings": settings, "ignored": loaded.ignored}
        print(redact(json.dumps(found | ({"policy": policy_as_json(managed)} if managed else {}))))
        return 0
    print(one_line(f"# {path}{'' if path.exists() else ' (no such file, and none is needed)'}"))
    for each in settings:
        assignment = f"{each['key']} = {json.dumps(each['value'], ensure_ascii=False)}"
        print(one_line(redact(f"{assignment:44}  # {each['from']}")))
    for note in loaded.ignored:
        print(one_line(f"# Ignored in the project's file: {note}."))
    for line in policy_lines(managed) if managed else ():
        print(one_line(redact(f"# {line}")))
    return 0


def default_keys() -> list[str]:
    """Every key that has a default, dotted."""
    return [".".join(key) for key, _ in _flatten(asdict(Config()), ())]


def _value_of(config: Config, key: str) -> Any:
    """The value in force. A host or server that the file does not name has the defaults."""
    value: Any = asdict(config)
    del value["managed"]
    table, _, rest = key.partition(".")
    name = rest.rpartition(".")[0] or rest
    parts = key.split(".")
    if table in ("hosts", "servers") and name:
        inherited = {each: value[each] for each in asdict(HostOverrides())}
        own = {k: v for k, v in value[table].get(name, {}).items() if v is not None}
        value = (inherited if table == "hosts" else asdict(Server())) | own
        parts = parts[-1:] if name != rest else []
    for part in parts:
        if not isinstance(value, dict) or part not in value:
            nearest = difflib.get_close_matches(key, default_keys(), n=1, cutoff=0.5)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else "`guard config` lists them."
            raise UsageError(f"there is no key `{key}`. {hint}")
        value = value[part]
    return value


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


def _change(folders: Folders, key: str, text: str | None, *, add: bool, yes: bool) -> int:
    import tomllib

    from guard_gateway.config.editing import dropped_by, merged, set_keys, value_in_file

    try:
        value = None if text is None else tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    old = value_in_file(folders, key)
    value = merged(old, value) if add and text is not None else value
    dropped = dropped_by(key, old, value)
    if dropped and text is not None:
        set_keys(folders, {key: value}, dry_run=True)
        if not (yes or _may_drop(key, dropped)):
            print("Nothing was changed.")
            return 1
    stale = _stale_keys(folders, key, value)
    if not set_keys(folders, {key: value} | dict.fromkeys(stale)) and text is None:
        print(
            one_line(f"{key} is not set in {folders.config_file}; `guard config` lists the keys.")
        )
        return 0
    print(one_line(f"{'Removed' if text is None else 'Set'} {key} in {folders.config_file}."))
    managed = load_as_written(folders, None).config.managed
    if managed and tuple(key.split(".")) in managed.overruled:
        print("The managed policy overrules it. `guard config` shows the value in force.")
    for entry in dropped:
        print(one_line(redact(f"Removed {entry}")))
    for name, was in stale.items():
        print(one_line(redact(f"Removed the last provider's {name} = {json.dumps(was)}")))
    return 0


def _may_drop(key: str, dropped: list[str]) -> bool:
    print(one_line(f"Setting {key} would remove:"))
    for entry in dropped:
        print(f"  {one_line(redact(entry))}")
    print("Use --add to keep what is there.", flush=True)
    return confirm("Remove it?" if len(dropped) == 1 else "Remove them?", flag="--yes")


def _stale_keys(folders: Folders, key: str, value: Any) -> dict[str, Any]:
    if key not in ("classifier.provider", "judge.provider"):
        return {}
    from guard_gateway.models.switching import left_behind, require_provider

    role = key.partition(".")[0]
    if value is not None:
        require_provider(role, value, Registry.load().backends)
    return left_behind(role, value, load_config(folders, None, "").config, folders, os.environ)
