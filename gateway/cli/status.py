"""`guard status`: what is in force. It reads files and runs no hook."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any

from guard_gateway import __version__
from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.confined_hosts import confinement, sandbox_status
from guard_gateway.cli.here import current_project
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import StoreError
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Adapter, Health
from guard_gateway.reports.checkpoint_status import describe_checkpoints, losses_and_gaps
from guard_gateway.reports.model_status import describe
from guard_gateway.reports.outbound_status import (
    backlog_of,
    describe_export,
    describe_notify,
    outbound_problems,
)
from guard_gateway.reports.policy_status import describe_policy, policy_as_json
from guard_gateway.reports.wording import counted
from guard_gateway.server.control import server_status
from guard_gateway.store import holds
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import plugins_aside

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "`guard doctor` also runs each hook, and gives a fix for each problem."
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    with plugins_aside():
        checkup = Checkup(args.folders)
    page, config = Page(checkup.caller.home), checkup.config().config
    calls: dict[str, float] = {}
    held = 0
    with suppress(StoreError), closing(Store(args.folders.database)) as store:
        calls = checkup.last_calls()
        held = sum(not each.approved for each in holds.waiting(store)) if store.path.exists() else 0
    if args.json:
        with plugins_aside():
            found = _as_json(checkup, config, calls)
        print(json.dumps(found | {"held": held}))
        return 0
    titles = [title_of(host) for host in checkup.hosts.values()]
    width = max(map(len, ("config", *titles))) + 2

    def row(label: str, text: str, style: str = "bold") -> None:
        page.say(text, style, label=label.ljust(width))

    row("guard", f"{__version__}: {_summary(config)}")
    file = checkup.folders.config_file
    row("config", str(file) if file.exists() else "the defaults")
    if config.managed:
        row("policy", describe_policy(config.managed))
    row("server", server_status(checkup.folders))
    for number, line in enumerate(describe(config, args.folders, checkup.caller, checkup.registry)):
        row("" if number else "models", line.removeprefix("Models: "))
    row("notify", describe_notify(config.notify))
    if config.export.endpoint:
        row("export", describe_export(config.export, args.folders))
    waiting = f"{counted(held, 'call')}; `guard approve` lists {'them' if held > 1 else 'it'}"
    row("held", waiting if held else "no calls", "bold yellow" if held else "bold")
    if sandbox := sandbox_status(config, checkup.caller, args.folders):
        row("sandbox", sandbox)
    row("undo", describe_checkpoints(config, args.folders, current_project()))
    for label, text in losses_and_gaps(config, args.folders):
        page.say(text, "bold red" if label == "lost" else "yellow", label=f"{label:9}", indent=2)
    problems = [*checkup.own_problems(), *outbound_problems(config, args.folders)]
    for problem in problems:
        page.problem(problem, with_fix=False)
    page.say()
    for host in checkup.hosts.values():
        health, own = checkup.health(host), checkup.config(host.name).config
        state, style = _state(host, health, own)
        if health.installed:
            state += "; managed hook" if health.managed else ""
            state += f"; {_last_call(calls.get(host.name))}"
            state += f"; {_summary(own)}" if _summary(own) != _summary(config) else ""
        confined = confinement(host, checkup.caller, args.folders)
        row(title_of(host), "; ".join(filter(None, (state, confined))), style)
        problems += health.problems
        for problem in health.problems:
            page.problem(problem, with_fix=False)
    for name in sorted(calls.keys() & checkup.wrappers.keys()):
        row(name, _last_call(calls[name]))
    if problems:
        page.say()
        page.say("`guard doctor` gives a fix for each.")
    return 0


def _as_json(checkup: Checkup, config: Config, calls: dict[str, float]) -> dict[str, Any]:
    folders, hosts = checkup.folders, []
    times = {
        name: datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")
        for name, at in calls.items()
    }
    for name, host in checkup.hosts.items():
        health = checkup.health(host)
        hosts.append(
            {
                "name": name,
                "title": title_of(host),
                "present": health.present,
                "installed": health.installed,
                "protected": is_protected(health),
                "managed": health.managed,
                "mode": checkup.config(name).config.mode,
                "sandboxed": bool(confinement(host, checkup.caller, folders)),
                "last_call": times.get(name),
                "problems": list(map(asdict, health.problems)),
            }
        )
    noticed = list(losses_and_gaps(config, folders))
    problems = (*checkup.own_problems(), *outbound_problems(config, folders))
    return {
        "version": __version__,
        **{key: getattr(config, key) for key in ("mode", "access", "auto_approve", "on_ask")},
        "config": str(folders.config_file) if folders.config_file.exists() else None,
        "policy": policy_as_json(config.managed) if config.managed else None,
        "server": server_status(folders),
        "models": list(describe(config, folders, checkup.caller, checkup.registry)),
        "notify": config.notify.channels,
        "export_backlog": backlog_of(folders).waiting if config.export.endpoint else None,
        "undo": describe_checkpoints(config, folders, current_project()),
        "losses": [text for label, text in noticed if label == "lost"],
        "gaps": [text for label, text in noticed if label == "gap"],
        "problems": list(map(asdict, problems)),
        "hosts": hosts,
        "wrappers": {name: times[name] for name in sorted(times.keys() & checkup.wrappers.keys())},
    }


def _summary(config: Config) -> str:
    parts = [f"{config.mode} mode", f"{config.access} access"]
    parts += ["routine work auto-approved"] if config.auto_approve else []
    parts += ["denies in place of asking"] if config.on_ask == "deny" else []
    return ", ".join(parts)


def _state(host: Adapter, health: Health, config: Config) -> tuple[str, str]:
    if is_protected(health):
        shadow = config.mode == "shadow"
        return ("only recorded", "bold yellow") if shadow else ("protected", "bold green")
    if health.installed:
        return "not protected", "bold red"
    if health.present:
        return f"not protected; run `guard setup {host.name}`", "bold red"
    return "not found", "dim"


def _last_call(at: float | None) -> str:
    if at is None:
        return "has not called yet"
    age = time.time() - at
    for unit, seconds in _UNITS:
        if (count := int(age // seconds)) > 0:
            return f"last called {count} {unit}{'s' * (count > 1)} ago"
    return "last called just now"
