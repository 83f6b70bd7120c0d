"""`guard doctor`: runs each installed hook, and gives a fix for whatever is wrong."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.installation import vanishing
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import StoreError
from guard_gateway.hosts.contract import Adapter, Health, Problem
from guard_gateway.reports.outbound_status import backlog_of, outbound_problems
from guard_gateway.server.control import server_status
from guard_gateway.text.terminal import plugins_aside


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if there is a problem. Warnings alone leave it at 0."
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    with plugins_aside():
        checkup = Checkup(args.folders)
        healths = {name: checkup.proven_health(host) for name, host in checkup.hosts.items()}
        own = _own_problems(checkup, healths)
        by_host = {
            name: _problems_of(checkup.hosts[name], healths[name], checkup) for name in healths
        }
    serious = sum(not each.warning for some in (own, *by_host.values()) for each in some)
    server = server_status(checkup.folders)
    if args.json:
        hosts = [
            {"name": name, "present": health.present, "installed": health.installed}
            | {"protected": is_protected(health), "proven": bool(health.probes)}
            for name, health in healths.items()
        ]
        problems = [
            asdict(each) | {"host": name or None}
            for name, some in ({"": own} | by_host).items()
            for each in some
        ]
        exports = checkup.config().config.export.endpoint
        backlog = backlog_of(args.folders).waiting if exports else None
        found = {"ok": not serious, "server": server, "hosts": hosts, "problems": problems}
        print(json.dumps(found | {"export_backlog": backlog}))
        return int(bool(serious))
    page = Page(checkup.caller.home)
    page.say(f"server {server}", "bold", label="guard: ")
    for problem in own:
        page.problem(problem)
    for name, health in healths.items():
        label = f"{title_of(checkup.hosts[name])}: "
        if is_protected(health):
            proof = "; a sample call through its hook was stopped" if health.probes else ""
            how = " by a managed hook" if health.managed else ""
            page.say(f"protected{how}{proof}", "bold green", label=label)
        elif health.installed or health.present:
            page.say("not protected", "bold red", label=label)
        for problem in by_host[name]:
            page.problem(problem)
    page.say()
    page.say(f"{serious} problem{'s' * (serious > 1)}." if serious else "No problems.", "bold")
    return int(bool(serious))


def _own_problems(checkup: Checkup, healths: dict[str, Health]) -> list[Problem]:
    problems = list(checkup.own_problems())
    problems += outbound_problems(checkup.config().config, checkup.folders)
    if warning := vanishing(Path(sys.prefix), checkup.caller):
        problems.append(warning)
    if not any(health.installed for health in healths.values()) and not _proxy_is_used(checkup):
        problems.append(Problem("No host is protected.", "Run `guard setup`."))
    return problems


def _proxy_is_used(checkup: Checkup) -> bool:
    with suppress(StoreError):
        return bool(checkup.wrappers.keys() & checkup.last_calls().keys())
    return False


def _problems_of(host: Adapter, health: Health, checkup: Checkup) -> list[Problem]:
    problems, fix = list(health.problems), f"Run `guard setup {host.name}`."
    if is_protected(health):
        if warning := checkup.shadow_warning(host.name):
            problems.append(warning)
    elif health.present and not health.installed:
        if checkup.mark_of(host).exists():
            problems.append(Problem("guard was set up here, and its hook is gone.", fix))
        else:
            problems.append(Problem("guard is not set up here.", fix, warning=True))
    return problems
