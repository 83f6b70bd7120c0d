"""What a call changed, as a person would count it: files, and what happened in git."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.calls import PathChange, Span, changes_in
from guard_gateway.checkpoints.store import CheckpointStore


class GitChange(NamedTuple):
    """`word` is added, changed or deleted, and `what` a thing such as `branch main`."""

    folder: str
    word: str
    what: str


class Changed(NamedTuple):
    """`files` has a folder only if nothing under it is listed."""

    span: Span
    files: list[PathChange]
    git: list[GitChange]

    @property
    def is_something(self) -> bool:
        return bool(self.git) or not all(change.is_cache for change in self.files)


def summarise(store: CheckpointStore, span: Span) -> Changed:
    folders = git.GitFolders(store, span.before, span.after)
    grouped: defaultdict[str | None, list[PathChange]] = defaultdict(list)
    for change in changes_in(store, span):
        grouped[folders.of(change.path)].append(change)
    plain = grouped.pop(None, [])
    holders = {os.path.dirname(each) for each in (*(c.path for c in plain), *filter(None, grouped))}

    def is_implied(change: PathChange) -> bool:
        only_folder = all(each.is_folder for each in change[1:] if each)
        return change.path in holders and only_folder and change.word != "changed"

    in_git = (c for f, each in grouped.items() if f for c in _in_git(store, span, f, each))
    return Changed(span, [change for change in plain if not is_implied(change)], list(in_git))


def _in_git(
    store: CheckpointStore, span: Span, folder: str, changes: list[PathChange]
) -> Iterator[GitChange]:
    numbers = (span.before, span.after)
    was, stays = (git.is_repository(store, folder, number) for number in numbers)
    if was != stays:
        yield GitChange(folder, "deleted" if was else "added", "repository")
        return
    parts = {git.part_of(folder, change.path) for change in changes}
    if "refs" in parts:
        yield from _in_refs(store, span, folder, changes)
    if "index" in parts:
        before, after = (git.index_at(store, folder, number) for number in numbers)
        if before != after or before is None:
            yield GitChange(folder, "changed", "index")
    for change in changes:
        is_file = any(each and not each.is_folder for each in (change.before, change.after))
        if git.part_of(folder, change.path) == "other" and is_file:
            yield GitChange(folder, change.word, change.path[len(folder) + 1 :])
    if any(git.part_of(folder, c.path) == "objects" and c.before for c in changes):
        yield GitChange(folder, "deleted", "object files")


def _in_refs(
    store: CheckpointStore, span: Span, folder: str, changes: list[PathChange]
) -> Iterator[GitChange]:
    numbers = (span.before, span.after)
    before, after = (git.refs_at(store, folder, number) for number in numbers)
    if before is None or after is None:
        yield GitChange(folder, "changed", "refs")
        return
    for name in sorted({*before, *after} - {git.STASH}):
        if before.get(name) != after.get(name):
            word = "added" if name not in before else "changed" if name in after else "deleted"
            yield GitChange(folder, word, git.ref_title(name))
    old, new = (git.stashes_at(store, folder, number) for number in numbers)
    yield from (GitChange(folder, "deleted", f"stash {old[n]}") for n in old if n not in new)
    yield from (GitChange(folder, "added", f"stash {new[n]}") for n in new if n not in old)
    logs = (c for c in changes if c.path == f"{folder}/logs/HEAD" and c.before)
    if any(c.before and c.before.size > (c.after.size if c.after else 0) for c in logs):
        yield GitChange(folder, "deleted", "reflog entries")
