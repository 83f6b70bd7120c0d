"""`guard allow`: lets a recorded call through from now on, or lists and revokes what is allowed."""

import json
import os
import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from guard_gateway.cli.confirmation import confirm
from guard_gateway.config import allowed
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import UserRule
from guard_gateway.config.worktrees import main_checkout
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.reports.remedy import Remedy, as_toml, remedy
from guard_gateway.store import grants, holds, queries, records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record
from guard_gateway.text.terminal import cut, hanging, one_line

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SCOPES = {
    "session": "in the agent session that made the call",
    "project": "in the call's project and its worktrees (the default)",
    "always": "in every project",
}
# For each `event` in the record that can be allowed, what works out the rules for it.
_REMEDIES: Mapping[str, Callable[[Record, SettingsCache], Remedy]] = {"call": remedy}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("id", nargs="?", metavar="ID", help="from `guard log`, or a held call's")
    scopes = parser.add_mutually_exclusive_group()
    for name, meaning in _SCOPES.items():
        scopes.add_argument(
            f"--{name}", dest="scope", action="store_const", const=name, help=meaning
        )
    add("--for", dest="seconds", type=_duration, metavar="TIME", help="such as 30m, 2h or 7d")
    add("-y", "--yes", action="store_true", help="do not ask for confirmation")
    add("--dry-run", action="store_true", help="show the rules, and write nothing")
    others = parser.add_mutually_exclusive_group()
    others.add_argument("--list", action="store_true", help="list what is allowed or remembered")
    others.add_argument("--revoke", action="store_true", help="take back what --list shows as ID")
    add("--json", action="store_true", help="print the list as JSON")


def run(args: Namespace) -> int:
    if (args.list or args.revoke) and (args.scope or args.seconds or args.dry_run):
        raise UsageError("--list and --revoke take no scope, no --for and no --dry-run.")
    if args.list and args.id:
        raise UsageError("--list takes no id.")
    if args.json and args.id:
        raise UsageError("--json goes only with --list.")
    if not args.id and (args.revoke or args.scope or args.seconds):
        where = "guard allow --list" if args.revoke else "guard log"
        raise UsageError(f"give an id. `{where}` shows them.")
    with closing(Store(args.folders.database)) as store:
        if not args.id:
            rows = _rows(args.folders, store)
            if args.json:
                print(json.dumps([{"id": x, "where": y, "what": z} for x, y, z in rows]))
            else:
                print("\n".join(_listing(rows)) or "Nothing is allowed or remembered.")
            return 0
        name = args.id.strip("`").lstrip("#")
        return _revoke(name, args.folders, store) if args.revoke else _allow(name, args, store)


def _allow(name: str, args: Namespace, store: Store) -> int:
    record = queries.find(store, name)
    if record is None:
        raise GuardError(f"no decision has the id `{name}`. `guard log` lists them.")
    cache = SettingsCache(args.folders, Registry.load())
    found = _REMEDIES.get(record.event, remedy)(record, cache)
    if found.is_allowed:
        print("Your config allows this call already.")
        return 0
    if not found.rules:
        why = f"`guard show {record.id}` has what else would change it." if found.toml else ""
        once = f"`guard approve {record.held}` lets it through once." if record.held else ""
        said = ("no exact rule can allow this.", why or found.advice, once)
        raise GuardError(" ".join(filter(None, said)))
    scope = args.scope or ("project" if record.project else "session")
    where = _where(scope, record)
    rules = [_limited(rule, record, scope, args.seconds) for rule in found.rules]
    until = f", until {_when(rules[0].ends)}" if args.seconds else ""
    print("\n".join(f"  | {one_line(line)}" for line in record.subject.split("\n")[:20]))
    if record.reason:
        print(hanging(f"Why it was stopped: {record.reason.partition(' The call is held.')[0]}", 2))
    print(f"\n{as_toml(rules)}")
    if args.dry_run:
        print(f"This would allow it {where}{until}. Add --yes to write it.")
        return 0
    if not args.yes and not confirm(f"Allow this {where}{until}?", flag="--yes"):
        print("Nothing was allowed.")
        return 1
    if scope == "session":
        grant = grants.Grant(str(record.id), record.host, record.session, rules=tuple(rules))
        grants.add_rules(store, grant)
    else:
        allowed.add(args.folders, str(record.id), rules)
    if record.held:
        holds.release(store, record.held)
    records.add_answer(store, record.id or 0, "approval", f"allowed-{scope}")
    print(f"Allowed {where}{until}. `guard allow --revoke {record.id}` takes it back.")
    if record.event == "call" and not cache.get(record.project, record.host).config.auto_approve:
        print("The host may still show its own prompt, since `auto_approve` is off.")
    return 0


def _where(scope: str, record: Record) -> str:
    if scope == "always":
        return _SCOPES[scope]
    if not (record.session if scope == "session" else record.project):
        raise GuardError(
            f"this call was made in no {scope}. Choose another scope, such as --always."
        )
    if scope == "session":
        return one_line(f"in the {record.host} session {record.session[:8]}")
    return one_line(f"in {main_checkout(record.project or '')}")


def _limited(rule: UserRule, record: Record, scope: str, seconds: int | None) -> UserRule:
    ends = datetime.fromtimestamp(int(time.time()) + 1 + seconds, UTC) if seconds else None
    return replace(
        rule,
        project=main_checkout(record.project or "") if scope == "project" else None,
        expires=ends.astimezone().isoformat() if ends else None,
        reason=allowed.reason_for(str(record.id)),
    )


def _revoke(name: str, folders: Folders, store: Store) -> int:
    held = None if name.isdigit() and len(name) < 8 else queries.find(store, name)
    name = str(held.id) if held else name
    if not any([allowed.remove(folders, name), grants.revoke(store, name)]):
        raise GuardError(f"nothing is allowed as `{name}`. `guard allow --list` shows the ids.")
    print("Revoked.")
    return 0


def _rows(folders: Folders, store: Store) -> list[tuple[str, str, str]]:
    rows = [(name, rule.project or "always", _line(rule)) for name, rule in allowed.listed(folders)]
    for grant in grants.listed(store):
        where = f"{grant.host} session {grant.session[:8]}"
        rows += [(grant.id, where, _line(rule)) for rule in grant.rules if rule.ends > time.time()]
        if not grant.rules:
            rows.append((grant.id, where, f"remembered yes: {grant.about or 'no content is kept'}"))
    return list(dict.fromkeys(rows))


def _listing(rows: list[tuple[str, str, str]]) -> Iterator[str]:
    home = os.path.expanduser("~")
    rows = [(name, re.sub(f"^{re.escape(home)}/", "~/", where), what) for name, where, what in rows]
    widths = [max((len(row[at]) for row in rows), default=0) for at in (0, 1)]
    for name, where, what in rows:
        yield one_line(f"{name:{widths[0]}}  {where:{widths[1]}}  {what}")


def _line(rule: UserRule) -> str:
    field = next(name for name in ("command", "path", "tool", "rule") if getattr(rule, name))
    parts = (
        f"{'exact ' * rule.exact}{field} `{cut(getattr(rule, field), 100)}`",
        f"on {cut(rule.target, 60)}" if rule.target else "",
        f"to {rule.only}" if rule.only else "",
        f"until {_when(rule.ends)}" if rule.expires else "",
    )
    return " ".join(filter(None, parts))


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _duration(text: str) -> int:
    parts = re.findall(r"(\d{1,5}) ?([smhdw])", text)
    seconds = sum(int(number) * _SECONDS[unit] for number, unit in parts)
    if not seconds or not re.fullmatch(r"(?:\d{1,5} ?[smhdw] ?){1,3}", text):
        raise ArgumentTypeError(f"{text!r} is no length of time; write 30m, 2h or 7d")
    return seconds
