"""Carries out a plan. It follows no link, and checks each path just before it touches it."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.descriptors import NO_LINK, open_folder, parent_of, status_in
from guard_gateway.checkpoints.plan import CHANGED_SINCE, FileStep, GitStep, UndoPlan, is_mode_only
from guard_gateway.checkpoints.states import TEMPORARY, PathState, ancestors, state_of
from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.config.errors import StoreError
from guard_gateway.workspace.git.repository import Repository
from guard_gateway.workspace.git.runner import run_git, without_filters

_GIT_SECONDS = 120


class _MovedOnError(Exception):
    """The path is no longer as the plan found it."""


def carry_out(store: CheckpointStore, plan: UndoPlan) -> dict[str, str]:
    """Returns the reason for each step that failed. The others are still taken."""
    failed: dict[str, str] = {}

    def attempt(action: Callable[[FileStep], None], steps: Iterable[FileStep]) -> None:
        for step in (each for each in steps if each.path not in failed):
            try:
                action(step)
            except _MovedOnError:
                failed[step.path] = CHANGED_SINCE
            except (OSError, StoreError) as error:
                failed[step.path] = getattr(error, "strerror", None) or str(error)

    modes = [step for step in plan.steps if is_mode_only(step)]
    moved = {*plan.moves, *plan.moves.values()}
    steps = [step for step in plan.steps if not is_mode_only(step) and step.path not in moved]
    holders = {folder for path in plan.moves.values() for folder in ancestors(path)}
    going = [step for step in reversed(steps) if _must_go(step)]
    folders = [step for step in steps if step.wanted and step.wanted.is_folder]
    files = [step for step in steps if step.wanted and not step.wanted.is_folder]
    attempt(_set_mode, modes)
    attempt(_open_up, (step for step in steps if step.now and step.now.is_folder))
    attempt(_remove, (step for step in going if step.path not in holders))
    attempt(_make_folder, folders)
    returning = (step for step in plan.steps if step.path in plan.moves)
    attempt(lambda step: _move(plan.moves[step.path], step), returning)
    attempt(_remove, (step for step in going if step.path in holders))
    # Objects before the refs that name them.
    files.sort(key=lambda step: not (step.wanted and step.wanted.pooled))
    attempt(lambda step: _write(store, step), files)
    attempt(_set_mode, reversed(folders))
    return failed | _through_git(plan.git_steps)


def copy_out(store: CheckpointStore, states: dict[str, PathState]) -> dict[str, str]:
    """Write `states` to paths where nothing is. Returns the reason for each that failed."""
    steps = [FileStep(path, None, state) for path, state in sorted(states.items())]
    return carry_out(store, UndoPlan(steps))


def _must_go(step: FileStep) -> bool:
    now, wanted = step.now, step.wanted
    return now is not None and (wanted is None or now.is_folder != wanted.is_folder)


def _check(parent: int, name: str, path: str, expected: PathState | None) -> None:
    status = status_in(parent, name)
    if status is None or expected is None:
        is_so = status is None and expected is None
    elif expected.is_folder:
        is_so = stat.S_ISDIR(status.st_mode)
    else:
        # Not by its ctime, which changes when this undo removes another name of the file.
        is_so = state_of(path, status)._replace(ctime=expected.ctime).stamp == expected.stamp
    if not is_so:
        raise _MovedOnError


def _remove(step: FileStep) -> None:
    with parent_of(step.path) as (parent, name):
        _check(parent, name, step.path, step.now)
        if step.now and step.now.is_folder:
            with suppress(OSError), parent_of(f"{step.path}/{TEMPORARY}") as (inner, _):
                os.unlink(TEMPORARY, dir_fd=inner)
            os.rmdir(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)


def _move(source: str, step: FileStep) -> None:
    with parent_of(source) as (old, old_name), parent_of(step.path, make=True) as (new, name):
        _check(old, old_name, source, step.wanted)
        _check(new, name, step.path, None)
        os.rename(old_name, name, src_dir_fd=old, dst_dir_fd=new)


def _open_up(step: FileStep, *, always: bool = False) -> None:
    if step.now and (always or step.now.mode & 0o700 != 0o700):
        _set_mode(step._replace(wanted=step.now._replace(mode=step.now.mode | 0o700)))


def _make_folder(step: FileStep) -> None:
    if not (step.now and step.now.is_folder):
        with parent_of(step.path, make=True) as (parent, name):
            _check(parent, name, step.path, None)
            os.mkdir(name, 0o700, dir_fd=parent)
            _give_to_owner(parent, name, os.fstat(parent))
        # At once, since a second try would take a folder with another mode for someone's change.
        _open_up(step._replace(now=step.wanted), always=True)


def _set_mode(step: FileStep) -> None:
    mode = step.wanted.mode if step.wanted else 0
    with parent_of(step.path) as (parent, name):
        # On Linux this opens even what may not be read.
        descriptor = os.open(name, getattr(os, "O_PATH", os.O_RDONLY) | NO_LINK, dir_fd=parent)
        try:
            if stat.S_IFMT(os.fstat(descriptor).st_mode) != stat.S_IFMT(mode):
                raise _MovedOnError
            place = f"/proc/self/fd/{descriptor}" if sys.platform == "linux" else descriptor
            os.chmod(place, stat.S_IMODE(mode))
        finally:
            os.close(descriptor)


def _write(store: CheckpointStore, step: FileStep) -> None:
    wanted, expected = step.wanted, None if _must_go(step) else step.now
    assert wanted is not None
    with parent_of(step.path, make=True) as (parent, name):
        with suppress(FileNotFoundError):
            os.unlink(TEMPORARY, dir_fd=parent)
        try:
            owner = status_in(parent, name) or os.fstat(parent)
            if wanted.is_link:
                os.symlink(wanted.content, TEMPORARY, dir_fd=parent)
                _give_to_owner(parent, TEMPORARY, owner)
            else:
                _fill(store, parent, wanted, owner, replaces=expected is not None)
            _check(parent, name, step.path, expected)
            os.rename(TEMPORARY, name, src_dir_fd=parent, dst_dir_fd=parent)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(TEMPORARY, dir_fd=parent)


def _fill(
    store: CheckpointStore, parent: int, wanted: PathState, owner: os.stat_result, *, replaces: bool
) -> None:
    if wanted.pooled and os.stat(source := store.pooled_file(wanted)).st_mode == wanted.mode:
        with suppress(OSError):
            os.link(source, TEMPORARY, dst_dir_fd=parent)
            return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | NO_LINK
    with open(os.open(TEMPORARY, flags, 0o600, dir_fd=parent), "wb") as file:
        file.writelines(store.pieces(wanted))
        file.flush()
        _give_to_owner(parent, TEMPORARY, owner)
        os.fchmod(file.fileno(), stat.S_IMODE(wanted.mode))
        if replaces:
            os.fsync(file.fileno())


def _give_to_owner(parent: int, name: str, like: os.stat_result) -> None:
    """What root restores in a user's folder belongs to that user."""
    if os.geteuid() == 0:
        with suppress(OSError):
            os.chown(name, like.st_uid, like.st_gid, dir_fd=parent, follow_symlinks=False)


def _through_git(steps: list[GitStep]) -> dict[str, str]:
    failed = {}
    grouped: defaultdict[str, list[GitStep]] = defaultdict(list)
    for step in steps:
        grouped[step.folder].append(step)
    for folder, own in grouped.items():
        repository = Repository(os.path.dirname(folder), folder, git.shared_folder(folder))
        if _holds_a_link(folder):
            failed[folder] = "git would write through a link in it"
            continue
        # Writing the index may run filters on files that look changed.
        settings = without_filters(repository)
        for label, words, stdin in _commands(own):
            done = settings is not None and run_git(
                repository, settings, *words, stdin=stdin, seconds=_GIT_SECONDS
            )
            if not isinstance(done, str):
                failed[f"{folder}/{label}"] = f"`git {words[0]}` refused"
    return failed


def _commands(steps: list[GitStep]) -> Iterable[tuple[str, tuple[str, ...], str]]:
    """What each is about, its words, and its input. git refuses a ref that has moved meanwhile."""
    # Deletions first, since `a` and `a/b` cannot both be refs.
    for step in sorted((s for s in steps if s.kind == "ref"), key=lambda s: bool(s.wanted)):
        change = (step.name, step.wanted) if step.wanted else ("-d", step.name)
        yield step.name, ("update-ref", "--no-deref", "-m", "guard undo", *change, step.now), ""
    for step in (each for each in steps if each.kind == "stash"):
        words = (
            "update-ref",
            "--create-reflog",
            "-m",
            step.name or "stash",
            git.STASH,
            step.wanted,
        )
        yield git.STASH, words, ""
    lines = []
    for step in (each for each in steps if each.kind == "index"):
        zeros = "0" * len((step.now or step.wanted).split(" ")[1])
        lines += [f"{line}\t{step.name}\0" for line in (f"0 {zeros}", *step.wanted.splitlines())]
    if lines:
        yield "index", ("update-index", "-z", "--index-info"), "".join(lines)


def _holds_a_link(folder: str) -> bool:
    try:
        os.close(open_folder(folder))
    except OSError:
        return True
    shared = git.shared_folder(folder)
    tops = [f"{f}/{n}" for f in {folder, shared} for n in ("refs", "logs", "packed-refs", "index")]
    listed = (each for top in tops for each in os.walk(top))
    inside = (f"{at}/{name}" for at, folders, files in listed for name in (*folders, *files))
    redirected = folder == shared and os.path.lexists(f"{folder}/commondir")
    return redirected or any(map(os.path.islink, (*tops, *inside)))
