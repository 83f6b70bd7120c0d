"""`guard doctor`: runs each installed hook, and gives a fix for whatever is wrong."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.page import Page
from guard_gateway.cli.whereabouts import vanishing
from guard_gateway.config.errors import StoreError
from guard_gateway.contract import Adapter, Health, Problem
from guard_gateway.server.control import server_status


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if there is a problem. Warnings alone leave it at 0."


def run(args: Namespace) -> int:
    checkup = Checkup(args.folders)
    page = Page(checkup.caller.home)
    healths = {name: checkup.proven_health(host) for name, host in checkup.hosts.items()}
    problems = list(checkup.own_problems())
    if warning := vanishing(Path(sys.prefix), checkup.caller):
        problems.append(warning)
    if not any(health.installed for health in healths.values()) and not _proxy_is_used(checkup):
        problems.append(Problem("No host is protected.", "Run `guard setup`."))
    page.say(f"server {server_status(checkup.folders)}", "bold", label="guard: ")
    for problem in problems:
        page.problem(problem)
    for name, host in checkup.hosts.items():
        problems += _report(host, healths[name], checkup, page)
    serious = sum(not problem.warning for problem in problems)
    page.say()
    page.say(f"{serious} problem{'s' * (serious > 1)}." if serious else "No problems.", "bold")
    return int(bool(serious))


def _proxy_is_used(checkup: Checkup) -> bool:
    with suppress(StoreError):
        others = checkup.registry.adapters.keys() - checkup.hosts.keys()
        return bool(others & checkup.last_calls().keys())
    return False


def _report(host: Adapter, health: Health, checkup: Checkup, page: Page) -> list[Problem]:
    problems, label = list(health.problems), f"{title_of(host)}: "
    fix = f"Run `guard setup {host.name}`."
    if is_protected(health):
        proof = "; a sample call through its hook was stopped" if health.probes else ""
        page.say(f"protected{proof}", "bold green", label=label)
        if warning := checkup.shadow_warning(host.name):
            problems.append(warning)
    elif health.installed or health.present:
        page.say("not protected", "bold red", label=label)
        if not health.installed and checkup.mark_of(host).exists():
            problems.append(Problem("guard was set up here, and its hook is gone.", fix))
        elif not health.installed:
            problems.append(Problem("guard is not set up here.", fix, warning=True))
    for problem in problems:
        page.problem(problem)
    return problems
