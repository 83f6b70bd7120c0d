"""The checkout that one git command works on, as earlier commands of the call have left it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.datatypes.facts import OWN
from guard_gateway.programs.call import Call
from guard_gateway.programs.git import hooks
from guard_gateway.shell.commands import Value
from guard_gateway.workspace.authorship import branches
from guard_gateway.workspace.git.config import UNREAD, read_settings
from guard_gateway.workspace.git.repository import (
    USUAL_DEFAULTS,
    Repository,
    find_repository,
    open_repository,
)
from guard_gateway.workspace.git.status import Unsaved, keeps_commits, unsaved_work

HEAD = Value("HEAD")
_MAX_RUNS = 8


class Checkout:
    """Reports git's effects.

    Attributes:
        repository: None if there is none, or the folder is not known.
        root: The checkout's root, else the working folder.
        given: The settings on the command line and in the environment.
    """

    def __init__(
        self,
        call: Call,
        given: Mapping[str, str],
        git_dir: Value | None = None,
        work_tree: Value | None = None,
    ) -> None:
        self.call = call
        self.given = given
        folder = call.resolve(work_tree or Value("."))
        own_files = call.resolve(git_dir) if git_dir else None
        self.repository: Repository | None = None
        if folder and own_files:
            self.repository = open_repository(folder, own_files)
        elif folder and not git_dir:
            self.repository = find_repository(call.command.cwd or folder)
            if self.repository and work_tree:
                self.repository = self.repository._replace(root=folder)
        self.root = self.repository.root if self.repository else folder or ""

    @cached_property
    def settings(self) -> dict[str, str]:
        """The configuration in force."""
        home = self.call.scene.home
        files = ("/etc/gitconfig", f"{home}/.config/git/config", f"{home}/.gitconfig")
        merged = {key: value for file in files for key, value in read_settings(file, home)}
        merged |= self.repository.settings(home) if self.repository else {}
        if UNREAD in merged:
            why = "git's configuration is too large to read"
            self.call.emit(Kind.HIDDEN, merged[UNREAD], Trait.UNREAD, detail=why)
        for key, value in self.call.notes.items():
            if key.startswith("git setting "):
                merged[key.removeprefix("git setting ")] = value
        return merged | dict(self.given)

    def note_setting(self, key: str, value: str) -> None:
        self.call.notes[f"git setting {key}"] = value

    @cached_property
    def _branch_on_disk(self) -> str | None:
        return self.repository.branch() if self.repository else None

    @cached_property
    def _default_branches(self) -> frozenset[str]:
        return self.repository.default_branches() if self.repository else USUAL_DEFAULTS

    @property
    def branch(self) -> str | None:
        noted = self.call.notes.get(f"git branch {self.root}")
        return self._branch_on_disk if noted is None else noted or None

    def switch_to(self, branch: str | None) -> None:
        if self.repository:
            self.call.remember(branches.keep_first_branch(self.repository, self.call.memory))
        self.call.notes[f"git branch {self.root}"] = branch or ""

    def has_branch(self, name: str) -> bool:
        return self.repository is not None and self.repository.has_ref(f"refs/heads/{name}")

    def has_ref(self, name: str) -> bool:
        """Whether `name` is a branch, a tag or a remote's branch."""
        folders = ("heads", "tags", "remotes", "remotes/origin")
        repository = self.repository
        if repository is None or ".." in name or len(name) > 255:
            return False
        return any(repository.has_ref(f"refs/{folder}/{name}") for folder in folders)

    def loses_nothing(self, name: Value, start: Value) -> bool:
        """Whether all commits of the branch `name` are still on some ref once it is at `start`."""
        if not (self.repository and name.known and start.known and self.has_branch(name.text)):
            return False
        has_moved = any(effect.kind is Kind.REF for effect in self.call.effects)
        return not has_moved and keeps_commits(self.repository, name.text, start.text)

    def create_branch(
        self, name: Value, *, force: bool = False, start: Value | None = None
    ) -> None:
        if force and start and self.loses_nothing(name, start):
            self.move_ref(name)
        elif force and (self.has_branch(name.text) or not name.known or not self.repository):
            self.move_ref(name, Trait.FORCE)
        elif force:
            self.change(Trait.FORCE)
        if self.repository and name.known and not self.has_branch(name.text):
            key = branches.branch_key(self.repository, name.text)
            self.call.remember(branches.claim("branch", key))

    def made(self, path: str) -> bool:
        """Whether the session created `path`."""
        return self.call.memory.recall("created", path) == OWN

    def unsaved(self, tree: Repository | None, paths: Sequence[str] = ()) -> list[Unsaved] | None:
        """What differs from HEAD. None if that is unknown, or the call has asked too often."""
        runs = self.call.notes["git runs"] = self.call.notes.get("git runs", "") + "|"
        if tree is None or len(runs) > _MAX_RUNS or f"git unsaved {tree.root}" in self.call.notes:
            return None
        entries = unsaved_work(tree, paths)
        stashed = self.call.notes.get(f"git stashed {tree.root}")
        # A stash can fail, as it does during a merge.
        sure = any(each[:2] == ("git", "stash") for each in self.call.command.follows)
        if entries is None or stashed is None or not sure:
            return entries
        return [each for each in entries if each.code in ("!!", stashed)]

    def note_stashed(self, *, untracked: bool) -> None:
        """All edits are set aside. The note is the status of the files that are left."""
        self.call.notes[f"git stashed {self.root}"] = "" if untracked else "??"

    def note_reindexed(self) -> None:
        """Files enter or leave the index, so the disk no longer shows which are tracked."""
        self.call.notes[f"git reindexed {self.root}"] = ""

    @property
    def is_reindexed(self) -> bool:
        return f"git reindexed {self.root}" in self.call.notes

    def note_staged(self, paths: Sequence[str]) -> None:
        """These new files are tracked from here on, so a reset deletes them."""
        key = f"git staged {self.root}"
        self.call.notes[key] = "\0".join([self.call.notes.get(key, ""), *paths])

    @property
    def staged(self) -> list[str]:
        return list(filter(None, self.call.notes.get(f"git staged {self.root}", "").split("\0")))

    def note_unsaved(self) -> None:
        """Saved work becomes uncommitted, so the disk no longer shows what is at stake."""
        self.call.notes[f"git unsaved {self.root}"] = ""

    def look(self) -> None:
        """Report that the repository is only read."""
        self.call.emit(Kind.READ, self.root, Trait.NAMES)

    def change(self, *traits: Trait, detail: str = "") -> None:
        """Report a local change that git can undo."""
        self.call.emit(Kind.GIT, self.root, *traits, *self._place_traits(), detail=detail)

    def commit(self, *, skips_hooks: bool = False) -> None:
        """Report a change that moves the current branch."""
        self.change(*self.skipping(skips_hooks))
        self.call.notes.pop(f"git staged {self.root}", None)
        if self.branch:
            self.move_ref(Value(self.branch))

    def skipping(self, by_option: bool) -> tuple[Trait, ...]:
        """SKIPS_CHECKS, if an option, a setting or a hook manager's variable turns hooks off."""
        is_skipped = by_option or hooks.are_skipped(self.call, self.given)
        return (Trait.SKIPS_CHECKS,) if is_skipped and not self._is_sandpit() else ()

    def discard(
        self, what: str, path: str = "", *, others: bool = False, files: Sequence[str] = ()
    ) -> None:
        """Report a loss that git cannot undo. That of `others` counts in any checkout.

        `files` are all that would go, where that is known. An approval is bound to them.
        """
        traits = [each for each in self._place_traits() if not (others and each is Trait.OWN)]
        lost = [Value("\0".join(files))] if files else []
        self.call.emit(Kind.DISCARD, path or self.root, *traits, data=lost, detail=what)

    def discard_shared(self, what: str) -> None:
        """Report the loss of something that all of a repository's worktrees share."""
        self.discard(what, others=not self._is_throwaway())

    def move_ref(self, name: Value, *traits: Trait, detail: str = "") -> None:
        """Report that a branch, or a ref given in full, is moved or deleted."""
        short = name.text.removeprefix("refs/heads/")
        if traits == (Trait.REMOVE, Trait.FORCE) and self._is_spent_worktree_branch(name):
            traits = (Trait.REMOVE,)
        known = self._branch_traits(short) if name.known else (Trait.UNRESOLVED,)
        if Trait.PUSH in traits or not self._is_throwaway():
            self.call.emit(Kind.REF, short, *traits, *known, detail=detail)
        elif traits:
            self.change(Trait.DESTRUCTIVE)

    def _is_spent_worktree_branch(self, name: Value) -> bool:
        """Whether this is the branch of a linked worktree, and other refs hold all its commits."""
        is_linked = self.repository and self.repository.git_dir != self.repository.common_dir
        is_its_own = bool(is_linked) and name.text == self.branch
        return is_its_own and self.loses_nothing(name, Value("main-worktree/HEAD"))

    def _is_throwaway(self) -> bool:
        """Whether the session made this repository. A worktree shares the user's refs."""
        is_worktree = self.call.memory.recall("worktree", self.root) is not None
        is_linked = self.repository is not None and self.repository.git_dir != f"{self.root}/.git"
        return not is_worktree and not is_linked and Trait.OWN in self._place_traits()

    def _is_sandpit(self) -> bool:
        """Whether the session made this repository, and it has nowhere to push to."""
        return self._is_throwaway() and not (self.repository and self.repository.remotes())

    def owns_branch(self, name: str) -> bool:
        return Trait.OWN in self._branch_traits(name)

    def _branch_traits(self, name: str) -> Iterable[Trait]:
        repository, memory = self.repository, self.call.memory
        if name == self.branch:
            yield Trait.CURRENT_BRANCH
        if name in self._default_branches:
            yield Trait.DEFAULT_BRANCH
        elif repository:
            is_home = repository.root == self.call.scene.project
            is_first = is_home and name == branches.first_branch(repository, memory)
            if is_first or branches.owns_branch(repository, name, memory):
                yield Trait.OWN

    def _place_traits(self) -> Iterable[Trait]:
        if not self.root:
            yield Trait.UNRESOLVED
        elif self.root != self.call.scene.project and self.made(self.root):
            yield Trait.OWN

    def path_of(self, pathspec: Value) -> Value | None:
        """The path or glob that a pathspec covers; None for one that only excludes."""
        text = pathspec.text
        if text.startswith((":!", ":^", ":(exclude")):
            return None
        if text.startswith(":("):
            magic, _, text = text.partition(")")
            text = os.path.join(self.root, text) if "top" in magic else text
        elif text.startswith(":"):
            text = os.path.join(self.root, text.lstrip(":/"))
        is_glob = pathspec.glob or "*" in text or "?" in text
        return Value(text or ".", pathspec.known, is_glob, pathspec.sources)

    def listing(self) -> Value:
        """What a command prints that names some of the checkout's files."""
        return Value("", known=False, sources=frozenset({Source("listing", f"{self.root}/**/*")}))

    def content(self) -> Value:
        """What a command prints that shows or packs the checkout's files."""
        return Value("", known=False, sources=frozenset({Source("folder", self.root)}))
