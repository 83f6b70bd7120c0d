"""`guard setup --managed`: the files that force guard's hooks on every user of a machine."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from guard_gateway.cli.checkup import title_of
from guard_gateway.cli.page import Page
from guard_gateway.cli.questions import Questions
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.policy_files import policy_files
from guard_gateway.config.saving import save
from guard_gateway.hosts.contract import Adapter, FileEdit, Problem
from guard_gateway.hosts.jsonc import read_bytes
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.hosts.managed import installation_faults, managed_launcher
from guard_gateway.plugins.registry import Registry

_INSTALL = (
    "Install guard as root where all can read it, such as in a virtual environment in /opt/guard, "
    "and run that one."
)


def run(args: Namespace) -> int:
    if not args.managed:
        raise UsageError("--root goes with --managed.")
    if args.style or args.wrap or args.link or args.flags:
        raise UsageError("--managed writes only hooks. Put settings in the policy.")
    page, launcher = Page(""), managed_launcher()
    hosts = _chosen(args.hosts)
    forced = [host for host in hosts if getattr(host, "managed_files", None)]
    if forced and not args.remove and (fault := next(installation_faults(launcher), None)):
        what = f"Every user's hook would start this guard, but {fault}"
        if not (args.root or args.dry_run):
            raise GuardError(f"{what} {_INSTALL}")
        page.problem(Problem(what, _INSTALL, warning=True))
    edits = list(_edits(forced, launcher, args.root, remove=args.remove))
    for edit in edits:
        verb = "delete" if edit.content is None else "change" if edit.path.exists() else "create"
        page.say(str(edit.path), label=f"{verb:9}", indent=2)
        for line in (edit.content or b"").decode().splitlines() if args.dry_run else ():
            page.verbatim(f"    {line}")
    if args.dry_run or not edits:
        page.say("Nothing was written." if edits else "Nothing to change.")
    elif not _agreed(args, page):
        page.say("Nothing was written.")
        return 1
    else:
        for edit in edits:
            _write(edit)
    if not args.remove:
        _report(hosts, forced, args, page)
    return int(bool(args.hosts) and forced != hosts and not args.remove)


def _chosen(names: Sequence[str]) -> list[Adapter]:
    known = Registry.load().adapters
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"there is no host `{unknown[0]}`. The hosts are: {', '.join(known)}.")
    return [known[name] for name in dict.fromkeys(names or known)]


def _edits(
    hosts: Sequence[Adapter], launcher: Launcher, root: Path | None, *, remove: bool
) -> Iterator[FileEdit]:
    for host in hosts:
        for way in getattr(host, "managed_files")():  # noqa: B009
            moved = way.at(_under(root, way.path))
            edits = moved.remove(launcher) if remove else moved.install(launcher)
            yield from (edit for edit in edits if edit.content != read_bytes(edit.path))


def _under(root: Path | None, path: Path) -> Path:
    return root.absolute() / path.relative_to(path.anchor) if root else path


def _agreed(args: Namespace, page: Page) -> bool:
    """Files that are only staged in a folder change nothing yet."""
    questions = Questions(page, yes=args.yes or bool(args.root))
    if not (args.yes or args.root or questions.asks):
        raise UsageError("there is no terminal to ask at, so nothing was written. Add --yes.")
    return questions.agree("Go ahead, for every user of this machine?", default=True)


def _write(edit: FileEdit) -> None:
    # Under a stricter mask, hosts could not read the files, and would start without guard.
    mask = os.umask(0o022)
    try:
        if edit.content is None:
            edit.path.unlink()
        else:
            save(edit.path, edit.content, 0o644)
    except PermissionError as error:
        raise GuardError(
            f"{edit.path} cannot be written. Run this as root, or give --root FOLDER."
        ) from error
    finally:
        os.umask(mask)


def _report(hosts: list[Adapter], forced: list[Adapter], args: Namespace, page: Page) -> None:
    when = " once these files are in place" if args.root or args.dry_run else ""
    if forced:
        names = ", ".join(map(title_of, forced))
        page.say(f"guard's hooks are forced for every user{when}: {names}.", "bold green")
    for host in (each for each in hosts if each not in forced):
        why = getattr(host, "why_unmanaged", "") or "guard knows of no managed files for it."
        label = f"{title_of(host)} cannot be forced. "
        page.say(f"{label}{why} Each user must run `guard setup {host.name}`.", "yellow")
    folder = _under(args.root, args.folders.policy)
    if not policy_files(folder):
        page.say(f"There is no policy in {folder} yet, so each user's own config decides.")
