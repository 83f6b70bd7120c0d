"""`guard setup`: asks, shows what it will write, writes it, and proves that it works."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from guard_gateway.cli import whereabouts
from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.page import Page
from guard_gateway.cli.questions import Questions
from guard_gateway.cli.setup_plan import Plan
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.loading import load
from guard_gateway.config.schema import Config
from guard_gateway.contract import Adapter, Problem
from guard_gateway.hostfiles.wrapping import WrapsServers
from guard_gateway.hostfiles.writing import changed_files, is_own_link
from guard_gateway.registry import Registry
from guard_gateway.server.control import ask_server

_STYLES = {
    "supervised": "ask me before anything harmful",
    "unattended": "lift prompts for routine work; refuse what is harmful, so the agent goes on",
    "shadow": "change nothing, and only record what guard would have done",
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("hosts", nargs="*", metavar="HOST", help="the hosts; by default, all that are found")
    add("-y", "--yes", action="store_true", help="ask nothing: take the flags and the defaults")
    add("--dry-run", action="store_true", help="show the changes, and write nothing")
    add("--remove", action="store_true", help="take guard out, and restore the hosts' files")
    styles = parser.add_mutually_exclusive_group()
    for name, meaning in _STYLES.items():
        styles.add_argument(
            f"--{name}", dest="style", action="store_const", const=name, help=meaning
        )
    add("--wrap", action=BooleanOptionalAction, help="put the hosts' MCP servers behind guard")
    add("--link", action=BooleanOptionalAction, help="link `guard` into ~/.local/bin if need be")
    add("--no-key", action="store_true", help="do not offer to store a model's key")
    flags: dict[str, str] = {}
    for adapter in Registry.load().adapters.values():
        flags |= getattr(adapter, "setup_flags", dict)()
    for flag, meaning in flags.items():
        add(flag, dest="flags", action="append_const", const=flag, help=meaning)
    parser.set_defaults(flags=[])


def run(args: Namespace) -> int:
    checkup = Checkup(args.folders, frozenset(args.flags))
    page = Page(checkup.caller.home)
    questions = Questions(page, yes=args.yes or args.dry_run)
    hosts = _choose_hosts(args, checkup, questions)
    if args.remove:
        plan = _plan_removal(args, hosts, checkup)
    elif hosts:
        plan = _plan_install(args, hosts, checkup, questions, page)
    else:
        page.say("No host was chosen, so nothing was changed.")
        return 0
    if not plan.show(page, in_full=args.dry_run):
        page.say("Nothing was written." if plan.failed else "Nothing to change.")
    elif args.dry_run:
        page.say("Nothing was written.")
    elif not (args.yes or questions.asks):
        raise UsageError("there is no terminal to ask at, so nothing was written. Add --yes.")
    elif questions.agree("Go ahead?", default=True):
        plan.carry_out(page)
        if args.remove and not plan.failed:
            _say_removed(checkup, page)
    else:
        page.say("Nothing was written.")
        return 1
    done = [host for host in hosts if title_of(host) not in plan.failed and not args.dry_run]
    for host in done:
        _mark(checkup.mark_of(host), present=not args.remove)
    if args.dry_run or args.remove:
        return int(bool(plan.failed))
    proven = _prove(done, checkup, page)
    if proven and not plan.failed:
        _finish(checkup, page, offer_key=questions.asks and not args.no_key)
    return int(bool(plan.failed) or not proven)


def _choose_hosts(args: Namespace, checkup: Checkup, questions: Questions) -> list[Adapter]:
    known = ", ".join(checkup.hosts)
    if unknown := [name for name in args.hosts if name not in checkup.hosts]:
        hint = " ".join((f"The hosts are: {known}.", *checkup.registry.problems))
        raise UsageError(f"there is no host `{unknown[0]}`. {hint}")
    if args.hosts or args.remove:
        return [checkup.hosts[name] for name in dict.fromkeys(args.hosts or checkup.hosts)]
    found = [host for host in checkup.hosts.values() if checkup.health(host).present]
    if not found:
        raise GuardError(
            f"no host was found. Install one, or name it: `guard setup HOST` ({known})."
        )
    return [h for h in found if questions.agree(f"Protect {title_of(h)}?", default=True)]


def _plan_install(
    args: Namespace, hosts: Sequence[Adapter], checkup: Checkup, questions: Questions, page: Page
) -> Plan:
    plan = Plan(checkup, {title_of(host): partial(host.install, checkup.setup) for host in hosts})
    config = load(checkup.folders).config
    current = _style_of(config)
    choices = list(_STYLES.items())
    style = args.style or questions.choose("How should guard work?", choices, current)
    if args.style or style != current:
        plan.keys = _keys_for(style, config)
    if args.wrap is not False:
        _offer_wrapping(args, hosts, plan, questions, page)
    program = whereabouts.program_to_link(checkup.caller, checkup.folders)
    if program and _agreed(args.link, questions, "Link `guard` into ~/.local/bin?", default=True):
        plan.link = program
    if warning := whereabouts.vanishing(Path(sys.prefix), checkup.caller):
        page.problem(warning)
    return plan


def _agreed(flag: bool | None, questions: Questions, question: str, *, default: bool) -> bool:
    return questions.agree(question, default=default) if flag is None else flag


def _style_of(config: Config) -> str:
    if config.mode == "shadow":
        return "shadow"
    return "unattended" if config.auto_approve and config.on_ask == "deny" else "supervised"


def _keys_for(style: str, config: Config) -> dict[str, Any]:
    """The keys that must change. A user who chose `strict` keeps it."""
    wanted: dict[str, Any] = {"mode": "shadow"}
    if style != "shadow":
        wanted = {
            "mode": "enforce" if config.mode == "shadow" else config.mode,
            "auto_approve": style == "unattended",
            "on_ask": "deny" if style == "unattended" else "prompt",
        }
    return {key: value for key, value in wanted.items() if getattr(config, key) != value}


def _server_files(hosts: Sequence[Adapter], checkup: Checkup) -> Iterator[Path]:
    listers = filter(None, (getattr(host, "server_files", None) for host in hosts))
    yield from dict.fromkeys(path for lister in listers for path in lister(checkup.caller))


def _offer_wrapping(
    args: Namespace, hosts: Sequence[Adapter], plan: Plan, questions: Questions, page: Page
) -> None:
    setup = plan.checkup.setup
    for wrapper in plan.checkup.wrappers:
        for path in _server_files(hosts, plan.checkup):
            try:
                names = wrapper.unwrapped_servers(path, setup)
            except GuardError as error:
                page.problem(Problem(str(error), "Its MCP servers are left alone.", warning=True))
                continue
            if not names:
                continue
            page.say(f"{path} lists MCP servers: {', '.join(names)}.")
            if _agreed(args.wrap, questions, "Put them behind guard's proxy too?", default=False):
                plan.steps[str(path)] = partial(wrapper.wrap_servers, path, setup)
            elif not questions.asks:
                page.say("--wrap puts them behind guard's proxy too.")


def _plan_removal(args: Namespace, hosts: Sequence[Adapter], checkup: Checkup) -> Plan:
    setup = checkup.setup
    plan = Plan(checkup, {title_of(host): partial(host.remove, setup) for host in hosts})
    others = [host for host in checkup.hosts.values() if host not in hosts]
    staying = [host for host in others if checkup.health(host).installed]
    still_used = set(_server_files(staying, checkup))
    for wrapper in checkup.wrappers if args.wrap is not False else ():
        for path in _server_files(hosts, checkup):
            if path not in still_used and _names_guard(path):
                plan.steps[str(path)] = partial(wrapper.unwrap_servers, path, setup)
        for path in () if args.hosts else _wrapped_elsewhere(wrapper, hosts, checkup):
            plan.steps[str(path)] = partial(wrapper.unwrap_servers, path, setup)
    link = whereabouts.link_path(checkup.caller)
    plan.unlink = not staying and args.link is not False and is_own_link(link, checkup.folders)
    return plan


def _wrapped_elsewhere(
    wrapper: WrapsServers, hosts: Sequence[Adapter], checkup: Checkup
) -> Iterator[Path]:
    """Other projects' and clients' files, whose servers would not start once guard is deleted."""
    here = {os.path.realpath(path) for path in _server_files(hosts, checkup)}
    for path in changed_files(checkup.folders):
        with suppress(GuardError):  # Not all of them are JSON.
            is_other = str(path) not in here and _names_guard(path)
            if is_other and wrapper.unwrap_servers(path, checkup.setup):
                yield path


def _names_guard(path: Path) -> bool:
    """So that a broken file which guard never touched is no obstacle to removal."""
    try:
        return b"guard" in path.read_bytes()
    except OSError:
        return False


def _mark(path: Path, *, present: bool) -> None:
    if present:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    else:
        path.unlink(missing_ok=True)


def _say_removed(checkup: Checkup, page: Page) -> None:
    page.say("Removed. Restart any session that is open.", "bold")
    if not any(checkup.health(host).installed for host in checkup.hosts.values()):
        with suppress(TimeoutError):
            ask_server(checkup.folders, "stop")
        folders = checkup.folders
        page.say(f"Your config stays in {folders.config} and the record in {folders.state}")


def _prove(hosts: Sequence[Adapter], checkup: Checkup, page: Page) -> bool:
    """Whether every hook works. A project that switches one off is named, and is no failure."""
    proven = True
    for host in hosts:
        health, title = checkup.proven_health(host), title_of(host)
        works = health.installed and len(health.probes) == len(checkup.health(host).probes)
        proven &= works and (is_protected(health) or _is_protected_elsewhere(host, checkup))
        if is_protected(health):
            proof = " A sample call through its hook was stopped." if health.probes else ""
            shadow = checkup.config(host.name).config.mode == "shadow"
            state = "is recorded, in shadow mode" if shadow else "is protected"
            page.say(f"{title} {state}.{proof}", "bold green")
        else:
            state = "has guard, but is not protected here" if works else "is not protected"
            page.say(f"{title} {state}.", "bold red")
        for problem in health.problems:
            page.problem(problem)
    for problem in checkup.own_problems():
        page.problem(problem)
    return proven


def _is_protected_elsewhere(host: Adapter, checkup: Checkup) -> bool:
    """Whether the host is protected in a folder that has no settings of its own."""
    with TemporaryDirectory() as empty:
        return is_protected(checkup.health(host, cwd=empty))


def _finish(checkup: Checkup, page: Page, *, offer_key: bool) -> None:
    if offer_key:
        from guard_gateway.cli import auth

        auth.offer_key(checkup.folders)
    page.say("Restart any session that is open. `guard log` lists guard's decisions.")
    if advice := whereabouts.not_on_path(checkup.caller):
        page.say(advice)
