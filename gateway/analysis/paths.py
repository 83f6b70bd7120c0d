"""From a word to the paths that it names, and what is true of them."""

import os
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from guard_gateway.analysis.ledger import Frame, Ledger
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import WINDOWS, is_absolute, is_vague, standard
from guard_gateway.workspace import build_output
from guard_gateway.workspace.files import MAX_MATCHES, MAX_PATH, has_wildcard
from guard_gateway.workspace.folders import Scene, is_within

_UNKNOWN_PART = lazy_pattern(r"[$`{]|[<>]\(")
# One whole expansion. `${f%c}` and `$f/..` name other files than those listed.
_ONE_ITEM = lazy_pattern(r"|\$(\w+|[?@*]|\{\w+(\[[@*]\])?\}|\([^;&]*\))|`[^`;&]*`")
# `[Bb]in`, as .NET projects write it.
_EITHER_CASE = lazy_pattern(r"\[[A-Z]([a-z])\]")
_OUTPUT_NAME = lazy_pattern(r"out|report|build|dist|gen|cache|doc|api|types|^(es|esm|cjs|umd)$")
_IMAGE_OUTPUT = ("dist", "build", "target")
_DRIVE = lazy_pattern(r"[A-Z]:[\\/]")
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
    if _DRIVE.match(text) and not WINDOWS:
        return [Place(text, frozenset({Trait.UNRESOLVED}))]
    relative = not is_absolute(text)
    if relative and frame.cwd is None:
        return [Place(text, frozenset({Trait.UNRESOLVED}))]
    marks = frozenset({Trait.UNSURE_CWD} if relative and not ledger.cwd_is_exact else ())
    full = f"{frame.cwd}/{text}" if relative else text
    if WINDOWS:
        full = standard(text, frame.cwd or ledger.scene.home)
        if is_vague(text) and not full.startswith("//"):
            return [Place(full, frozenset({Trait.UNRESOLVED}))]
        text = text.replace("\\", "/").removeprefix("//?/")
    if not (word.glob and has_wildcard(text)):
        return [_place(ledger, frame, full, marks, follow)]
    matches = ledger.disk.glob(full)
    ledger.texts.append("\n".join(matches.paths))
    ledger.spend(len(matches.paths) >> 2)
    pattern = _place(ledger, frame, full, marks | {Trait.PATTERN}, follow=False)
    places = [pattern, *(_place(ledger, frame, each, marks, follow) for each in matches.paths)]
    if not matches.complete:
        name = pattern.path.rpartition("/")[2]
        places.append(Place(fixed_folder(pattern.path), marks | _SOME_FILES, name=name))
        report_unlisted(ledger, frame, pattern.path)
    return places


def report_unlisted(ledger: Ledger, frame: Frame, pattern: str) -> None:
    """Report a glob whose matches cannot all be judged."""
    why = f"it matches more than {MAX_MATCHES:,} paths, or there are too many to look through"
    ledger.report(frame, Kind.HIDDEN, pattern, (Trait.UNREAD, Trait.PATTERN), detail=why)


def fixed_folder(pattern: str) -> str:
    """The deepest folder of a glob that has no wildcard in it."""
    parts = pattern.split("/")
    fixed = next((at for at, part in enumerate(parts) if has_wildcard(part)), len(parts))
    folder = "/".join(parts[:fixed])
    return folder + "/" if not folder or (WINDOWS and folder[1:] == ":") else folder


def _place(ledger: Ledger, frame: Frame, full: str, marks: frozenset[Trait], follow: bool) -> Place:
    path = ledger.disk.resolve(full, frame.cwd, follow=follow)
    written = path if path == full else standard(os.path.normpath(full))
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
    start = _UNKNOWN_PART.search(text := text.replace("\\", "/") if WINDOWS else text)
    if start is None or start.start() == 0 or text.startswith("~"):
        return Place(text, unresolved)
    cut = text.rfind("/", 0, start.start()) + 1
    if not is_absolute(text) and frame.cwd is None:
        return Place(text, unresolved)
    folder = text[:cut] if is_absolute(text) else f"{frame.cwd}/{text[:cut]}"
    folder = ledger.disk.resolve(folder, frame.cwd)
    if "/.." in text[cut:]:
        return Place(text, unresolved)
    return Place(posixpath.join(folder, text[cut:]), unresolved)


def is_scratch(scene: Scene, path: str) -> bool:
    """Whether `path` lies in temporary space that is neither the home nor a checkout in use."""
    # Windows keeps its temporary folder in the home.
    is_below = WINDOWS and any(
        is_within(path, f) and is_within(f, scene.home) for f in scene.scratch
    )
    kept = (None if is_below else scene.home, scene.project, *scene.worktrees)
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
    if not is_absolute(path) or not traits.isdisjoint((Trait.ELSEWHERE, Trait.CONTAINER)):
        return traits
    if ledger.disk.is_out_of_reach(path):
        return traits
    if Trait.UNRESOLVED not in traits and Trait.PATTERN not in traits:
        found = ledger.disk.type(path)
        if found is None:
            traits.add(Trait.ABSENT)
        elif found == "folder":
            traits.add(Trait.FOLDER)
    if changing:
        if is_build(ledger, path) or (place.name and build_output.is_cache(place.name)):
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
    names = posixpath.normpath(path).split("/")
    return "cache" in names or any(map(build_output.is_cache, names)) or names[-1] in _IMAGE_OUTPUT


def is_tracked(ledger: Ledger, path: str) -> bool:
    """Whether git holds a version of what is at `path`."""
    origin = ledger.disk.origin(path)
    return ledger.disk.real_type(origin) is not None and ledger.git.is_tracked(origin)


def is_build(ledger: Ledger, path: str) -> bool:
    """Whether `path` is output or a cache of some checkout, or lies in one."""
    root = checkout_of(ledger.scene, path)
    if root is None:
        repository = ledger.git.repository(path)
        if repository is None or is_within(ledger.scene.home, repository.root):
            return False
        root = repository.root
    top = root
    for name in path[len(root) + 1 :].split("/"):
        root = f"{root}/{name}"
        if name == ".git":
            return False
        if (
            build_output.is_cache(name)
            or name in build_output.OUTPUT
            or (name in build_output.IGNORED_OUTPUT and _is_ignored(ledger, top, root))
        ) and not is_tracked(ledger, root):
            is_cache = build_output.is_cache(name)
            has_documents = not is_cache and build_output.holds_documents(path)
            return not ledger.holds_users_work(root) and not has_documents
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
    if not matches.complete:
        return _holds_work(ledger, place.path)
    expect_losses(ledger, matches.paths)
    kept = (each for each in matches.paths if not (ledger.owns_all(each) or is_build(ledger, each)))
    return any(_holds_work(ledger, each) for each in kept)


def expect_losses(ledger: Ledger, paths: Sequence[str]) -> None:
    """Name paths that `is_unrestorable` may be asked about, so that git runs once for them."""
    ledger.git.expect([each for each in paths if ledger.disk.real_type(each) == "file"])


def _holds_work(ledger: Ledger, path: str) -> bool:
    # Once the move has happened, git is the better judge of a folder that it tracks.
    moved_here = ledger.holds_users_work(path) and not is_scratch(ledger.scene, path)
    if moved_here and (ledger.disk.entries or not is_tracked(ledger, path)):
        return True
    path = ledger.disk.origin(path)
    if ledger.disk.real_type(path) not in ("file", "folder") or is_scratch(ledger.scene, path):
        return False
    return ledger.git.holds_work(path)
