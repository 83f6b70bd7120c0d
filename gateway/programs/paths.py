"""From a word to the paths that it names, and what is true of them."""

import os
import re
from typing import NamedTuple

from guard_gateway.effects import Trait
from guard_gateway.programs import regenerable
from guard_gateway.programs.disk import MAX_PATH, has_wildcard
from guard_gateway.programs.git import worktree
from guard_gateway.programs.ledger import Frame, Ledger
from guard_gateway.repository import find_repository
from guard_gateway.scene import Scene, is_within
from guard_gateway.shell.commands import Value

_UNKNOWN_PART = re.compile(r"[$`{]|[<>]\(")
# One whole expansion. `${f%c}` and `$f/..` name other files than those listed.
_ONE_ITEM = re.compile(r"|\$(\w+|[?@*]|\{\w+(\[[@*]\])?\}|\([^;&]*\))|`[^`;&]*`")
# `[Bb]in`, as .NET projects write it.
_EITHER_CASE = re.compile(r"\[[A-Z]([a-z])\]")
_OUTPUT_NAME = re.compile(r"out|report|build|dist|gen|cache|doc|api|types|^(es|esm|cjs|umd)$")
_IMAGE_OUTPUT = ("dist", "build", "target")
_DRIVE = re.compile(r"[A-Z]:[\\/]")
_SOME_FILES = frozenset({Trait.RECURSIVE, Trait.FILTERED})
_NOT_SEARCHED = frozenset({".git", "node_modules", ".venv"})


class Place(NamedTuple):
    """A path that a word stands for.

    Attributes:
        name: With FILTERED, a glob of the names of the files meant, anywhere under `path`.
    """

    path: str
    traits: frozenset[Trait] = frozenset()
    written: str = ""
    name: str = ""

    @property
    def exact(self) -> bool:
        """Whether it is one path on this machine."""
        return self.traits <= {Trait.UNSURE_CWD}


def locate(ledger: Ledger, frame: Frame, word: Value, *, follow: bool = True) -> list[Place]:
    """The places that `word` names. For a glob, the pattern comes first, then what it matches."""
    text = word.text
    ledger.spend(len(text) >> 6)
    if len(text) > MAX_PATH and len(text := os.path.normpath(text)) > MAX_PATH:
        return [Place(text[:MAX_PATH], frozenset({Trait.UNRESOLVED}))]
    # Each folder above a path is looked up by its whole name.
    ledger.spend((text.count("/") + (frame.cwd or "").count("/")) ** 2 >> 10)
    if frame.away:
        return [Place(text, frame.traits | (frozenset() if word.known else {Trait.UNRESOLVED}))]
    if not word.known:
        return _listed(word) or [_partly_known(ledger, frame, text)]
    if _DRIVE.match(text):
        return [Place(text, frozenset({Trait.UNRESOLVED}))]
    relative = not text.startswith("/")
    if relative and frame.cwd is None:
        return [Place(text, frozenset({Trait.UNRESOLVED}))]
    marks = frozenset({Trait.UNSURE_CWD} if relative and not ledger.cwd_is_exact else ())
    full = f"{frame.cwd}/{text}" if relative else text
    if not (word.glob and has_wildcard(text)):
        return [_place(ledger, frame, full, marks, follow)]
    matches = ledger.disk.glob(full)
    pattern = _place(ledger, frame, full, marks | {Trait.PATTERN}, follow=False)
    places = [pattern, *(_place(ledger, frame, each, marks, follow) for each in matches.paths)]
    if not matches.complete:
        name = pattern.path.rpartition("/")[2]
        places.append(Place(fixed_folder(pattern.path), marks | _SOME_FILES, name=name))
    return places


def fixed_folder(pattern: str) -> str:
    """The deepest folder of a glob that has no wildcard in it."""
    parts = pattern.split("/")
    fixed = next((at for at, part in enumerate(parts) if has_wildcard(part)), len(parts))
    return "/".join(parts[:fixed]) or "/"


def _place(ledger: Ledger, frame: Frame, full: str, marks: frozenset[Trait], follow: bool) -> Place:
    path = ledger.disk.resolve(full, frame.cwd, follow=follow)
    written = path if path == full else os.path.normpath(full)
    return Place(path, marks, "" if written == path else written)


def _listed(word: Value) -> list[Place]:
    """The places of a word that came from a program that lists files, such as `find`."""
    if not _ONE_ITEM.fullmatch(word.text):
        return []
    places = []
    for source in sorted(word.sources):
        if source.origin == "listing":
            root, filtered, name = source.name.partition("/**/")
            if filtered:
                places.append(Place(root or "/", _SOME_FILES, name=name))
            else:
                places.append(Place(root.removesuffix("/**") or "/", frozenset({Trait.RECURSIVE})))
    return places


def _partly_known(ledger: Ledger, frame: Frame, text: str) -> Place:
    unresolved = frozenset({Trait.UNRESOLVED})
    start = _UNKNOWN_PART.search(text)
    if start is None or start.start() == 0 or text.startswith("~"):
        return Place(text, unresolved)
    cut = text.rfind("/", 0, start.start()) + 1
    if not text.startswith("/") and frame.cwd is None:
        return Place(text, unresolved)
    folder = ledger.disk.resolve(os.path.join(frame.cwd or "/", text[:cut]), frame.cwd)
    if "/.." in text[cut:]:
        return Place(text, unresolved)
    return Place(os.path.join(folder, text[cut:]), unresolved)


def is_scratch(scene: Scene, path: str) -> bool:
    """Whether `path` lies in temporary space that is neither the home nor a checkout in use."""
    kept = (scene.home, scene.project, *scene.worktrees)
    if any(folder and (is_within(path, folder) or is_within(folder, path)) for folder in kept):
        return False
    return any(is_within(path, folder) for folder in scene.scratch)


def checkout_of(scene: Scene, path: str) -> str | None:
    """The project or worktree that holds `path`."""
    roots = (root for root in (*scene.worktrees, scene.project) if root and is_within(path, root))
    return max(roots, key=len, default=None)


def describe(ledger: Ledger, place: Place, *, changing: bool) -> set[Trait]:
    """The traits of a place that can be had without running git."""
    traits = set(place.traits)
    path = place.path
    if changing and traits == {Trait.CONTAINER} and _is_image_cache(path):
        traits.add(Trait.BUILD)
    if not path.startswith("/") or not traits.isdisjoint((Trait.ELSEWHERE, Trait.CONTAINER)):
        return traits
    if Trait.UNRESOLVED not in traits and Trait.PATTERN not in traits:
        found = ledger.disk.type(path)
        if found is None:
            traits.add(Trait.ABSENT)
        elif found == "folder":
            traits.add(Trait.FOLDER)
    if changing:
        if is_build(ledger, path) or (place.name and regenerable.is_cache(place.name)):
            traits.add(Trait.BUILD)
        if ledger.owns(path) and (Trait.BUILD in traits or not _has_intruder(ledger, place)):
            traits.add(Trait.OWN)
    return traits


def _has_intruder(ledger: Ledger, place: Place) -> bool:
    """Whether someone else has put work into a place that the session made."""
    path = fixed_folder(place.path) if Trait.PATTERN in place.traits else place.path
    return not is_scratch(ledger.scene, path) and ledger.owns(path) and ledger.has_intruder(path)


def _is_image_cache(path: str) -> bool:
    """Whether a path in a container is a cache by its name, which is all there is to go by."""
    names = os.path.normpath(path).split("/")
    return "cache" in names or any(map(regenerable.is_cache, names)) or names[-1] in _IMAGE_OUTPUT


def is_tracked(ledger: Ledger, path: str) -> bool:
    """Whether git holds a version of what is at `path`."""
    origin = ledger.disk.origin(path)
    return ledger.disk.real_type(origin) is not None and worktree.is_tracked(origin)


def is_build(ledger: Ledger, path: str) -> bool:
    """Whether `path` is output or a cache of some checkout, or lies in one."""
    root = checkout_of(ledger.scene, path)
    if root is None:
        repository = find_repository(path)
        if repository is None or is_within(ledger.scene.home, repository.root):
            return False
        root = repository.root
    top = root
    for name in path[len(root) + 1 :].split("/"):
        root = f"{root}/{name}"
        if name == ".git":
            return False
        if (
            regenerable.is_cache(name)
            or name in regenerable.OUTPUT
            or (name in regenerable.IGNORED_OUTPUT and _is_ignored(ledger, top, root))
        ) and not is_tracked(ledger, root):
            return not ledger.holds_users_work(root)
    return False


def is_task_output(ledger: Ledger, path: str) -> bool:
    """Whether a path that a committed task removes is its output: not there yet, or ignored."""
    root = checkout_of(ledger.scene, path)
    if root is None or path == root or "/." in path[len(root) :] or ledger.holds_users_work(path):
        return False
    if ledger.disk.type(path) is None:
        return True
    named = _OUTPUT_NAME.search(path.rpartition("/")[2]) is not None
    return named and _is_ignored(ledger, root, path) and not is_tracked(ledger, path)


def _is_ignored(ledger: Ledger, root: str, path: str) -> bool:
    """Whether a .gitignore names `path` or a folder above it. Wildcard names are not followed."""
    parts = path[len(root) + 1 :].split("/")
    for depth in range(min(len(parts), 8)):
        text = ledger.disk.text("/".join([root, *parts[:depth], ".gitignore"])) or ""
        below = parts[depth:]
        anchored = ["/".join(below[:size]) for size in range(1, len(below) + 1)]
        names = {parts[-1], *anchored, *(f"/{each}" for each in anchored)}
        lines = _EITHER_CASE.sub(r"\1", text).splitlines()
        if any(line.removeprefix("**/").removesuffix("/*").rstrip("/") in names for line in lines):
            return True
    return False


def is_unrestorable(ledger: Ledger, place: Place) -> bool:
    """Whether losing the place loses work that git cannot bring back. This may run git."""
    if place.name in ("", "*"):
        return _holds_work(ledger, place.path)
    matches = ledger.disk.search(place.path, place.name, _NOT_SEARCHED)
    kept = [each for each in matches.paths if not (ledger.owns_all(each) or is_build(ledger, each))]
    if not matches.complete or len(kept) > 8:
        return _holds_work(ledger, place.path)
    return any(_holds_work(ledger, each) for each in kept)


def _holds_work(ledger: Ledger, path: str) -> bool:
    # Once the move has happened, git is the better judge of a folder that it tracks.
    moved_here = ledger.holds_users_work(path) and not is_scratch(ledger.scene, path)
    if moved_here and (ledger.disk.entries or not is_tracked(ledger, path)):
        return True
    path = ledger.disk.origin(path)
    if ledger.disk.real_type(path) not in ("file", "folder") or is_scratch(ledger.scene, path):
        return False
    return not ledger.may_run_git() or worktree.holds_unrestorable_work(path)
