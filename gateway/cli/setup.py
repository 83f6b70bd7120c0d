"""`guard setup`: asks, shows what it will write, writes it, and proves that it works."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from guard_gateway.checkpoints.projects import why_off
from guard_gateway.cli import confined_hosts, installation
from guard_gateway.cli.checkup import Checkup, is_protected, title_of
from guard_gateway.cli.page import Page
from guard_gateway.cli.questions import Questions
from guard_gateway.cli.setup_plan import SetupPlan
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.loading import load
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Adapter, Problem
from guard_gateway.hosts.wrapping import ServerWrapper
from guard_gateway.hosts.writing import changed_files, is_own_link
from guard_gateway.plugins.registry import Registry
from guard_gateway.server.control import ask_server

_STYLES = {
    "supervised": "ask me before anything harmful",
    "unattended": "lift prompts for routine work; refuse what is harmful, so the agent goes on",
    "shadow": "change nothing, and only record what guard would have done",
}
_SANDBOX = "The start in the sandbox"
_LIFT_DEFER = "also lift prompts for calls that guard cannot vouch for"
_RISK_OF_LIFTING = (
    "An unattended agent still waits at calls that guard finds neither routine nor harmful, such "
    "as `pip install` or an unknown program. guard can lift those prompts too. The risk: such a "
    "call then runs with nobody looking, and may do harm that guard cannot see. Your host's own "
    "deny and ask rules still hold."
)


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
    add("--lift-defer", action=BooleanOptionalAction, help=f"when unattended, {_LIFT_DEFER}")
    add("--wrap", action=BooleanOptionalAction, help="put the hosts' MCP servers behind guard")
    add("--link", action=BooleanOptionalAction, help="link `guard` into ~/.local/bin if need be")
    add("--sandbox", action=BooleanOptionalAction, help="start the hosts in `guard sandbox`")
    add("--no-key", action="store_true", help="do not offer to store a model's key")
    add("--managed", action="store_true", help="force the hooks for every user of this machine")
    add("--root", type=Path, metavar="FOLDER", help="with --managed: write below this folder")
    flags: dict[str, str] = {}
    for adapter in Registry.load().adapters.values():
        flags |= getattr(adapter, "setup_flags", dict)()
    for flag, meaning in flags.items():
        add(flag, dest="flags", action="append_const", const=flag, help=meaning)
    parser.set_defaults(flags=[])


def run(args: Namespace) -> int:
    if args.managed or args.root:
        from guard_gateway.cli import setup_managed

        return setup_managed.run(args)
    checkup = Checkup(args.folders, frozenset(args.flags))
    page = Page(checkup.caller.home)
    questions = Questions(page, yes=args.yes or args.dry_run)
    hosts = _choose_hosts(args, checkup, questions)
    if args.remove:
        plan = _plan_removal(args, hosts, checkup, page)
    elif hosts:
        plan = _plan_install(args, hosts, checkup, questions, page)
    else:
        page.say("No host was chosen, so nothing was changed.")
        return 0
    confined = _plan_sandbox(args, hosts, plan, page)
    if not plan.show(page, in_full=args.dry_run):
        page.say("Nothing was written." if plan.failed else "Nothing to change.")
    elif args.dry_run:
        page.say("Nothing was written.")
    elif not (args.yes or questions.asks):
        raise UsageError("there is no terminal to ask at, so nothing was written. Add --yes.")
    elif questions.agree("Go ahead?", default=True):
        plan.carry_out(page)
        confined_hosts.make_runnable(confined)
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
    if confined and _SANDBOX not in plan.failed:
        for line in confined_hosts.how_it_starts(confined, checkup.config().config):
            page.say(line)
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
) -> SetupPlan:
    plan = SetupPlan(
        checkup, {title_of(host): partial(host.install, checkup.setup) for host in hosts}
    )
    config = load(checkup.folders).config
    current = _style_of(config)
    choices = list(_STYLES.items())
    style = args.style or questions.choose("How should guard work?", choices, current)
    if args.style or style != current:
        plan.keys = _keys_for(style, config)
    plan.keys |= _offer_lifting(args, style, config, questions, page)
    if args.wrap is not False:
        _offer_wrapping(args, hosts, plan, questions, page)
    program = installation.program_to_link(checkup.caller, checkup.folders)
    if program and _agreed(args.link, questions, "Link `guard` into ~/.local/bin?", default=True):
        plan.link = program
    if warning := installation.vanishing(Path(sys.prefix), checkup.caller):
        page.problem(warning)
    return plan


def _plan_sandbox(
    args: Namespace, hosts: Sequence[Adapter], plan: SetupPlan, page: Page
) -> list[Path]:
    """The launchers that will be written. With neither flag, those that exist are renewed."""
    caller, folders = plan.checkup.caller, plan.checkup.folders
    own = {title_of(host): confined_hosts.launcher_of(host, caller, folders) for host in hosts}
    paths = [path for path in own.values() if path]
    if args.remove or args.sandbox is False:
        plan.steps[_SANDBOX] = partial(confined_hosts.plan_freeing, paths, caller, folders)
        return []
    if args.sandbox:
        confined_hosts.check_system(caller)
        for title in (title for title, path in own.items() if not path):
            page.say(f"{title} cannot be started in the sandbox, so it starts as before.")
    if paths := [path for path in paths if args.sandbox or path.exists()]:
        launcher = plan.checkup.setup.launcher
        plan.steps[_SANDBOX] = partial(confined_hosts.plan_confining, paths, caller, launcher)
    return paths


def _offer_lifting(
    args: Namespace, style: str, config: Config, questions: Questions, page: Page
) -> dict[str, Any]:
    lifts = config.on_defer == "allow"
    if style != "unattended":
        if args.lift_defer:
            raise UsageError("--lift-defer goes with --unattended.")
        wanted = lifts and args.lift_defer is None and args.style != "supervised"
    elif args.lift_defer is False:
        wanted = False
    else:
        page.say(_RISK_OF_LIFTING)
        wanted = _agreed(args.lift_defer, questions, "Lift those prompts too?", default=lifts)
        if not (wanted or questions.asks):
            page.say("--lift-defer switches that on.")
    return {} if wanted == lifts else {"on_defer": "allow" if wanted else "prompt"}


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
    args: Namespace, hosts: Sequence[Adapter], plan: SetupPlan, questions: Questions, page: Page
) -> None:
    setup = plan.checkup.setup
    for wrapper in plan.checkup.wrappers.values():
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


def _plan_removal(
    args: Namespace, hosts: Sequence[Adapter], checkup: Checkup, page: Page
) -> SetupPlan:
    setup = checkup.setup
    plan = SetupPlan(checkup, {title_of(host): partial(host.remove, setup) for host in hosts})
    others = [host for host in checkup.hosts.values() if host not in hosts]
    staying = [host for host in others if checkup.health(host).installed]
    for host, other in product(hosts, list(staying)):
        shared = _files_of(host, checkup) & _files_of(other, checkup)
        if shared and checkup.mark_of(other).exists():
            plan.steps.pop(title_of(host), None)
            page.say(
                f"{min(shared)} stays, since {title_of(other)} uses it too. It guards both until "
                f"`guard setup {other.name} --remove`."
            )
        elif shared:
            staying = [each for each in staying if each is not other]
    still_used = set(_server_files(staying, checkup))
    for wrapper in checkup.wrappers.values() if args.wrap is not False else ():
        for path in _server_files(hosts, checkup):
            if path not in still_used and _names_guard(path):
                plan.steps[str(path)] = partial(wrapper.unwrap_servers, path, setup)
        for path in () if args.hosts else _wrapped_elsewhere(wrapper, hosts, checkup):
            plan.steps[str(path)] = partial(wrapper.unwrap_servers, path, setup)
    link = installation.link_path(checkup.caller)
    plan.unlink = not staying and args.link is not False and is_own_link(link, checkup.folders)
    return plan


def _files_of(host: Adapter, checkup: Checkup) -> set[Path]:
    """Those that hold its hook. A failure is reported when the host's own step is taken."""
    with suppress(Exception):
        return {edit.path for edit in host.remove(checkup.setup)}
    return set()


def _wrapped_elsewhere(
    wrapper: ServerWrapper, hosts: Sequence[Adapter], checkup: Checkup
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
    if not why_off(checkup.config().config):
        page.say(
            "`guard undo` reverses a call. For that, guard keeps copies of your projects' files, "
            f"`.env` included, in {checkup.folders.checkpoints}, which only you can read. "
            "`guard config set checkpoints.enabled false` stops this."
        )
    page.say("Restart any session that is open. `guard log` lists guard's decisions.")
    if advice := installation.not_on_path(checkup.caller):
        page.say(advice)
