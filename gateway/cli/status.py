"""`guard status`: what is in force. It reads files and runs no hook."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from guard_gateway import __version__
from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import StoreError
from guard_gateway.config.schema import Config
from guard_gateway.contract import Adapter, Health
from guard_gateway.models.status import describe
from guard_gateway.server.control import server_status

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "`guard doctor` also runs each hook, and gives a fix for each problem."


def run(args: Namespace) -> int:
    checkup = Checkup(args.folders)
    page, config = Page(checkup.caller.home), checkup.config().config
    calls: dict[str, float] = {}
    with suppress(StoreError):
        calls = checkup.last_calls()
    titles = [title_of(host) for host in checkup.hosts.values()]
    width = max(map(len, ("config", *titles))) + 2

    def row(label: str, text: str, style: str = "bold") -> None:
        page.say(text, style, label=label.ljust(width))

    row("guard", f"{__version__}: {_summary(config)}")
    file = checkup.folders.config_file
    row("config", str(file) if file.exists() else "the defaults")
    row("server", server_status(checkup.folders))
    for number, line in enumerate(describe(config, args.folders, checkup.caller, checkup.registry)):
        row("" if number else "models", line.removeprefix("Models: "))
    problems = list(checkup.own_problems())
    for problem in problems:
        page.problem(problem, with_fix=False)
    page.say()
    for host in checkup.hosts.values():
        health, own = checkup.health(host), checkup.config(host.name).config
        state, style = _state(host, health, own)
        if health.installed:
            state += f"; {_last_call(calls.get(host.name))}"
            state += f"; {_summary(own)}" if _summary(own) != _summary(config) else ""
        row(title_of(host), state, style)
        problems += health.problems
        for problem in health.problems:
            page.problem(problem, with_fix=False)
    for name in sorted(calls.keys() & checkup.registry.adapters.keys() - checkup.hosts.keys()):
        row(name, _last_call(calls[name]))
    if problems:
        page.say()
        page.say("`guard doctor` gives a fix for each.")
    return 0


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
