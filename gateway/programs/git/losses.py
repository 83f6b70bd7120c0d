"""Weighs what a destructive git command would lose. What cannot be shown to be safe is a loss."""

import os
from collections.abc import Callable, Sequence

from guard_gateway.datatypes.effects import Trait
from guard_gateway.datatypes.facts import OWN
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.programs.git.ignoring import IgnoreRules
from guard_gateway.shell.commands import Value
from guard_gateway.workspace.authorship import versions
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.status import Unsaved, is_loss, is_tracked, saved_versions

_CONFLICTS = frozenset({"UU", "AA", "DD", "AU", "UA", "DU", "UD"})
_NAMED = 3


def weigh_edits(
    checkout: Checkout, pathspecs: Sequence[Value] = (), *, only_unstaged: bool = False
) -> None:
    """Report the loss of uncommitted changes to tracked files, under `pathspecs` or anywhere."""

    def is_lost(entry: Unsaved) -> bool:
        if only_unstaged:
            return entry.is_edit and entry.code[1] != " " and entry.code not in _CONFLICTS
        return entry.is_edit or (entry.is_untracked and _holds_staged(checkout, entry.path))

    _weigh(checkout, pathspecs, is_lost, "uncommitted changes")


def weigh_overwrite(checkout: Checkout, pathspecs: Sequence[Value], *, conflicts: bool) -> None:
    """Report the loss from replacing files. With `conflicts`, picking a side loses nothing."""
    named = {checkout.call.resolve(each) for each in pathspecs}

    def is_lost(entry: Unsaved) -> bool:
        if conflicts and entry.code in _CONFLICTS:
            return False
        return entry.is_edit or (entry.is_untracked and entry.path in named)

    _weigh(checkout, pathspecs, is_lost, "uncommitted changes")


def weigh_cleaning(
    checkout: Checkout, pathspecs: Sequence[Value], *, untracked: bool, ignored: bool
) -> None:
    """Report the loss from deleting files that git does not track."""
    repository = checkout.repository
    follows_git = sum(words[:1] == ("git",) for words in checkout.call.earlier) > 1
    rules = IgnoreRules(checkout, (checkout.unsaved(repository) if follows_git else None) or ())
    untracked |= bool(rules.changed)
    ignored |= rules.loosened

    def is_lost(entry: Unsaved) -> bool:
        if untracked and entry.code[0] == "A" and checkout.is_reindexed:
            return True
        is_hit = (untracked and entry.is_untracked) or (ignored and entry.is_ignored)
        return is_hit and repository is not None and is_loss(entry, repository)

    _weigh(checkout, pathspecs or [Value(".")], is_lost, "untracked files")


def _holds_staged(checkout: Checkout, path: str) -> bool:
    return any(is_within(each, path) for each in checkout.staged)


def _weigh(
    checkout: Checkout, pathspecs: Sequence[Value], is_lost: Callable[[Unsaved], bool], what: str
) -> None:
    # Even with nothing to lose now, such a command is never routine.
    checkout.change(Trait.DESTRUCTIVE)
    paths = _resolved(checkout, pathspecs)
    entries = None if paths is None else checkout.unsaved(checkout.repository, paths)
    if entries is None:
        where = " ".join(each.text for each in pathspecs[:_NAMED])
        checkout.discard(f"any {what} in {where}" if where else f"any {what}")
        return
    at_stake = [e for e in entries if is_lost(e) and not checkout.call.owns_all(e.path)]
    own = _own_edits(checkout, at_stake)
    lost = [entry.path for entry in at_stake if entry.path not in own]
    if lost:
        names = ", ".join(os.path.relpath(path, checkout.root) for path in lost[:_NAMED])
        more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
        checkout.discard(f"{what}: {names}{more}", others=True, files=lost)


def _own_edits(checkout: Checkout, entries: Sequence[Unsaved]) -> set[str]:
    """The files in which all that differs from HEAD, staged or not, is the session's doing."""
    memory, repository = checkout.call.memory, checkout.repository
    histories = {
        entry.path: history
        for entry in entries
        if entry.code.strip() in ("M", "MM")
        and memory.recall("created", entry.path) in (None, OWN)
        and (history := versions.own_history(entry.path, memory))
    }
    saved = saved_versions(repository, list(histories)) if repository and histories else None
    return {
        path
        for (path, history), (committed, staged) in zip(
            histories.items(), saved or (), strict=False
        )
        if committed in history[:-1] and staged in history[history.index(committed) :]
    }


def _resolved(checkout: Checkout, pathspecs: Sequence[Value]) -> list[str] | None:
    """The files and folders that cover `pathspecs`; None if one cannot be found."""
    paths = []
    for word in filter(None, map(checkout.path_of, pathspecs)):
        if word.glob:
            # In a pathspec a wildcard crosses folders, so all under its fixed start is at stake.
            fixed = word.text.replace("?", "*").replace("[", "*").partition("*")[0]
            word = Value(os.path.dirname(fixed) or ".", word.known)
        path = checkout.call.resolve(word)
        if path is None or not is_within(path, checkout.root) or not _exists(path):
            return None
        paths.append(path)
    return paths


def _exists(path: str) -> bool:
    return os.path.lexists(path) or is_tracked(path)
