"""What undoing some calls would do. It reads the store and changes nothing.

A path is touched only if a call changed it and it is still as that call left it.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from guard_gateway.checkpoints import databases, states
from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.calls import PathChange, Span, changes_in, differences
from guard_gateway.checkpoints.states import GAP_REASONS, PathState, ancestors, lies_in, same
from guard_gateway.checkpoints.store import CheckpointStore

T = TypeVar("T")

CHANGED_SINCE = "it has changed since"
NOT_KEPT = "what is there now could not be kept"
_DATABASE_OPEN = "a program has this database open. Close it and undo again"
_INDEX_LOCKED = "git is using it. If none is running, delete index.lock"
# Where a host reports no result, a file written this many seconds after the call began is more
# likely a person's work than the call's.
_LATE = 120
_TOO_LATE = "it changed minutes later, and the host did not say when the call ended"


class FileStep(NamedTuple):
    path: str
    now: PathState | None
    wanted: PathState | None


class GitStep(NamedTuple):
    """A change that git must make, since its files have moved on.

    For a ref, `now` and `wanted` are objects, or empty. For a stash, `name` is its message. For
    the index, they are the lines of the entry `name`.
    """

    folder: str
    kind: Literal["ref", "stash", "index"]
    name: str
    now: str
    wanted: str


@dataclass
class UndoPlan:
    """`left` has the reason for each thing that stays as it is.

    `moves` has the present place of each path that is not held, but was only moved.
    """

    steps: list[FileStep] = field(default_factory=list)
    git_steps: list[GitStep] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    moves: dict[str, str] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self.steps and not self.git_steps

    @property
    def must_be_repeated(self) -> bool:
        """Whether something is left only because it is in use."""
        return not {_DATABASE_OPEN, _INDEX_LOCKED}.isdisjoint(self.left.values())


def plan_undo(store: CheckpointStore, spans: Sequence[Span], paths: Sequence[str] = ()) -> UndoPlan:
    """The plan from the newest checkpoint, for `spans` newest first. `paths` narrow it."""
    return _Planner(store, spans, paths).plan()


def rewind(
    now: T, edits: Iterable[tuple[Span, T, T]], alike: Callable[[T, T], bool] = lambda a, b: a == b
) -> tuple[T, bool]:
    """What is left when the edits are taken back, newest first, and whether all of them were."""
    state, is_whole = now, True
    last: Span | None = None
    for span, before, after in sorted(edits, key=lambda edit: -edit[0].after):
        # Calls that ran side by side each saw part of the other's changes.
        if last and last.overlaps(span):
            state, last = (before, span) if span.before < last.before else (state, last)
        elif alike(state, after):
            state, last = before, span
        elif not alike(state, before):
            is_whole = False
    return state, is_whole


class _Planner:
    def __init__(self, store: CheckpointStore, spans: Sequence[Span], paths: Sequence[str]) -> None:
        self._store, self._spans, self._paths = store, spans, set(paths)
        self._now, self._first = store.newest, min(span.before for span in spans)
        self._folders = git.GitFolders(store, *{n for s in spans for n in (s.before, s.after)})
        self._edits: defaultdict[str, list[tuple[Span, PathState | None, PathState | None]]]
        self._edits = defaultdict(list)
        self._steps: dict[str, FileStep] = {}
        self._unheld: list[FileStep] = []
        self._plan = UndoPlan()

    def plan(self) -> UndoPlan:
        for span in self._spans:
            for path, before, after in self._in_time(span, changes_in(self._store, span)):
                self._edits[path].append((span, before, after))
        grouped: defaultdict[str | None, list[str]] = defaultdict(list)
        for path in self._edits:
            grouped[self._folders.of(path)].append(path)
        self._plain(grouped.pop(None, []))
        for folder, paths in grouped.items():
            if folder and self._is_wanted(folder):
                self._repository(folder, paths)
            elif folder:
                for path in paths:
                    if git.part_of(folder, path) == "other" and self._is_wanted(path):
                        self._file(path)
        self._move_back()
        self._drop_blocked()
        self._plan.steps = sorted(self._steps.values(), key=lambda step: step.path)
        return self._plan

    def _in_time(self, span: Span, changes: list[PathChange]) -> list[PathChange]:
        if span.ending == "reported" or self._paths:
            return changes

        def unit(path: str) -> str:
            folder = self._folders.of(path)
            is_ref = folder and git.part_of(folder, path) == "refs"
            return f"{folder}/refs" if is_ref else databases.main_file(path)

        last = (span.at + _LATE) * 1e9
        late = {
            unit(c.path) for c in changes if c.after and c.after.ctime > last and not c.is_cache
        }
        self._plan.left |= dict.fromkeys(late, _TOO_LATE)
        return [change for change in changes if unit(change.path) not in late]

    def _is_wanted(self, path: str) -> bool:
        return not self._paths or lies_in(path, self._paths)

    def _plain(self, paths: list[str]) -> None:
        units = {databases.main_file(path) for path in paths}
        in_units: set[str] = set()
        for main in units:
            members = databases.files_of(main)
            if self._is_database(main, members):
                in_units.update(members)
                if any(map(self._is_wanted, members)):
                    self._database(members)
        holders = {folder for path in self._paths for folder in ancestors(path)}
        for path in paths:
            was_holder = path in holders and self._edits[path][-1][1] is not None
            if path not in in_units and (self._is_wanted(path) or was_holder):
                self._file(path)

    def _rewound(self, path: str) -> tuple[FileStep, bool]:
        now = self._store.state(path)
        wanted, is_whole = rewind(now, self._edits.get(path, ()), same)
        return FileStep(path, now, wanted), is_whole

    def _file(self, path: str, *, quietly: bool = False) -> None:
        step, is_whole = self._rewound(path)
        problem = "" if same(step.now, step.wanted) else _obstacle(step)
        if not problem and not same(step.now, step.wanted):
            self._steps[path] = step
        elif problem and is_whole:
            self._unheld.append(step)
        problem = problem or ("" if is_whole else CHANGED_SINCE)
        made_cache = step.now and step.now.gap == states.CACHE and not step.wanted
        if problem and not quietly and not made_cache and not path.endswith("/__pycache__"):
            self._plan.left[path] = problem

    def _move_back(self) -> None:
        """What is too large to hold can still get its name back."""
        places = {_identity(s.now): s for s in self._unheld if s.now and not s.wanted}
        for step in (each for each in self._unheld if not each.now):
            if (
                step.wanted
                and step.wanted.inode
                and (at := places.pop(_identity(step.wanted), None))
            ):
                self._plan.moves[step.path] = at.path
                for each in (step, at):
                    self._steps[each.path] = each
                    self._plan.left.pop(each.path, None)

    def _as_one(self, paths: Iterable[str], first: int) -> str:
        """Plan `paths` if that makes each just as the checkpoint `first` had it. Else why not."""
        steps = [self._rewound(path)[0] for path in paths]
        if not all(same(step.wanted, self._store.state(step.path, first)) for step in steps):
            return CHANGED_SINCE
        steps = [step for step in steps if not same(step.now, step.wanted)]
        problem = next(filter(None, map(_obstacle, steps)), "")
        if not problem:
            self._steps |= {step.path: step for step in steps}
        return problem

    def _is_database(self, main: str, members: Sequence[str]) -> bool:
        known = [self._store.state(main, self._first), self._store.state(main)]
        known += [each for edit in self._edits.get(main, ()) for each in edit[1:]]
        if not any(databases.may_be_one(each) for each in known):
            return False
        has_log = any(p in self._edits or self._store.state(p) for p in members[1:])
        return has_log or any(databases.is_one(self._store, each) for each in known)

    def _database(self, members: Sequence[str]) -> None:
        """A database and its log are one thing: an old file beside a newer log is neither."""
        *kept, shared_memory = members
        edited = [self._edits[path][-1][0].before for path in kept if path in self._edits]
        if not edited:
            return
        problem = self._as_one(kept, min(edited))
        if self._steps.keys().isdisjoint(kept):
            self._plan.left |= {kept[0]: problem} if problem else {}
        elif databases.is_open(members):
            self._plan.left[kept[0]] = _DATABASE_OPEN
            for path in kept:
                self._steps.pop(path, None)
        elif now := self._store.state(shared_memory):
            self._steps[shared_memory] = FileStep(shared_memory, now, None)

    def _since_first(self, folder: str) -> list[str]:
        changed = (change.path for change in differences(self._store, self._first, self._now))
        return [path for path in changed if self._folders.of(path) == folder]

    def _repository(self, folder: str, paths: list[str]) -> None:
        store = self._store
        if not git.is_repository(store, folder, self._first) and self._made(folder):
            self._remove_repository(folder, paths)
            return
        removers = [s for s in self._spans if s.covers(folder) and self._lacks(folder, s.after)]
        if removers:
            self._bring_repository_back(folder, paths, removers[0])
            return
        if self._lacks(folder, self._now):
            self._plan.left[folder] = CHANGED_SINCE
            return
        parts: defaultdict[git.Part, list[str]] = defaultdict(list)
        for path in paths:
            parts[git.part_of(folder, path)].append(path)
        for path in (*parts["other"], *parts["note"]):
            self._file(path, quietly=path in parts["note"])
        if parts["refs"]:
            moved = (p for p in self._since_first(folder) if git.part_of(folder, p) == "refs")
            if self._as_one({*parts["refs"], *moved}, self._first):
                self._refs_through_git(folder, self._spans_of(parts["refs"]))
        if parts["index"]:
            self._index(folder, parts["index"][0])
        self._objects(folder, paths, needs_all=bool(parts["refs"] or parts["index"]))

    def _made(self, folder: str) -> bool:
        edits = self._edits.get(f"{folder}/HEAD")
        return bool(edits) and edits is not None and edits[-1][1] is None

    def _lacks(self, folder: str, number: int) -> bool:
        return self._store.state(folder, number) is None

    def _spans_of(self, paths: Iterable[str]) -> list[Span]:
        numbers = {edit[0].number for path in paths for edit in self._edits[path]}
        return [span for span in self._spans if span.number in numbers]

    def _remove_repository(self, folder: str, paths: list[str]) -> None:
        """One that a call made goes whole or not at all."""
        index, store = f"{folder}/index", self._store
        everything = {*paths, *self._since_first(folder)}
        # Any `git status` writes the index again.
        left_as, now = (git.index_at(store, folder, n) for n in (self._spans[0].after, self._now))
        refreshed = {index} if now is not None and now == left_as else set()
        if problem := self._as_one(everything - refreshed, self._first):
            self._plan.left[folder] = problem
        elif refreshed and (state := store.state(index)):
            self._steps[index] = FileStep(index, state, store.state(index, self._first))

    def _bring_repository_back(self, folder: str, paths: list[str], remover: Span) -> None:
        found = self._store.under(folder, self._now)
        # What is there may be from an undo that was cut short.
        if all(
            states.is_object(path)
            or state.is_folder
            or same(state, self._store.state(path, remover.before))
            or same(state, self._store.state(path, self._first))
            for path, state in found.items()
        ):
            for path in paths:
                if git.part_of(folder, path) != "objects":
                    self._file(path, quietly=self._rewound(path)[1] is False)
            self._objects(folder, paths, needs_all=False)
        else:
            self._plan.left[folder] = "another repository has been made there since"

    def _objects(self, folder: str, paths: list[str], *, needs_all: bool) -> None:
        """Objects are only ever added. A later `git gc` may have dropped some that refs need."""
        lost = {path: edit[1] for path in paths for edit in self._edits[path] if edit[1]}
        damaged = {path for path in lost if self._edits[path][0][2]}
        shared = git.shared_folder(folder)
        if needs_all:
            later = differences(self._store, self._first, self._now)
            lost |= {
                c.path: c.before for c in later if c.before and c.path.startswith(f"{shared}/")
            }
        for path, state in lost.items():
            is_needed = git.part_of(folder if path.startswith(f"{folder}/") else shared, path)
            now = self._store.state(path)
            if is_needed == "derived" and state.is_folder and not now:
                self._steps[path] = FileStep(path, None, state)
            if is_needed != "objects" or (now and (path not in damaged or same(now, state))):
                continue
            if problem := _obstacle(step := FileStep(path, now, state)):
                self._plan.left[f"{shared}/objects"] = problem
            elif not now or self._rewound(path)[1]:
                self._steps[path] = step

    def _refs_through_git(self, folder: str, spans: list[Span]) -> None:
        store, plan = self._store, self._plan
        numbers = {self._now, *(n for span in spans for n in (span.before, span.after))}
        read = {number: git.refs_at(store, folder, number) for number in numbers}
        refs = {number: each for number, each in read.items() if each is not None}
        if len(refs) < len(read):
            plan.left[f"{folder}/refs"] = CHANGED_SINCE
            return
        for name in sorted({name for each in refs.values() for name in each} - {git.STASH}):
            edits = [(s, refs[s.before].get(name, ""), refs[s.after].get(name, "")) for s in spans]
            now = refs[self._now].get(name, "")
            wanted, is_whole = rewind(now, (edit for edit in edits if edit[1] != edit[2]))
            if wanted != now:
                plan.git_steps.append(GitStep(folder, "ref", name, now, wanted))
            if not is_whole:
                plan.left[f"{folder}/{name}"] = CHANGED_SINCE
        present = set(git.stashes_at(store, folder, self._now))
        for span in reversed(spans):
            before, after = (git.stashes_at(store, folder, n) for n in (span.before, span.after))
            for commit in (each for each in before if each not in after and each not in present):
                plan.git_steps.append(GitStep(folder, "stash", before[commit], "", commit))
                present.add(commit)
            present |= after.keys() - before.keys()

    def _index(self, folder: str, path: str) -> None:
        store, spans = self._store, self._spans_of([path])
        step, is_whole = self._rewound(path)
        if os.path.lexists(f"{path}.lock"):
            self._plan.left[path] = _INDEX_LOCKED
            return
        if is_whole:
            self._file(path)
            return
        numbers = {self._now, *(n for span in spans for n in (span.before, span.after))}
        read = {number: git.index_at(store, folder, number) for number in numbers}
        indexes = {number: each for number, each in read.items() if each is not None}
        if len(indexes) < len(read):
            self._plan.left[step.path] = CHANGED_SINCE
            return
        edits: defaultdict[str, list[tuple[Span, tuple[str, ...], tuple[str, ...]]]]
        edits = defaultdict(list)
        for span in spans:
            before, after = indexes[span.before], indexes[span.after]
            for name in {name for name, _ in before.items() ^ after.items()}:
                edits[name].append((span, before.get(name, ()), after.get(name, ())))
        for name in sorted(edits):
            now = indexes[self._now].get(name, ())
            wanted, is_whole = rewind(now, edits[name])
            if wanted != now:
                lines = ("\n".join(each) for each in (now, wanted))
                self._plan.git_steps.append(GitStep(folder, "index", name, *lines))
            if not is_whole:
                self._plan.left[f"{path} ({name})"] = CHANGED_SINCE

    def _drop_blocked(self) -> None:
        """Drop steps that a link or file is in the way of, and folders that would not be empty."""
        store, steps, left = self._store, self._steps, self._plan.left
        for path in sorted(steps.keys() - self._plan.moves.values(), reverse=True):
            _, now, wanted = steps[path]
            if now and now.is_folder and not (wanted and wanted.is_folder):
                inside = {f"{path}/{name}": each for name, each in store.children(path).items()}
                staying = [p for p in inside if p not in steps or steps[p].wanted]
                if staying:
                    del steps[path]
                    if wanted:
                        left[path] = "a folder with newer files is in its place"
        blocked: dict[str, bool] = {}
        for path in sorted(path for path, step in steps.items() if step.wanted):
            for folder in ancestors(path):
                if folder not in blocked:
                    state = steps[folder].wanted if folder in steps else store.state(folder)
                    blocked[folder] = bool(state and not state.is_folder)
                if blocked[folder]:
                    del steps[path]
                    steps.pop(self._plan.moves.pop(path, ""), None)
                    left[path] = "a link or a file has taken the place of its folder"
                    break


def is_mode_only(step: FileStep) -> bool:
    """Whether a path that cannot be read only needs its mode back."""
    now, wanted = step.now, step.wanted
    if not now or not wanted or now.gap != states.UNREADABLE:
        return False
    is_same_file = now.is_file and (now.size, now.mtime, now.inode) == (
        wanted.size,
        wanted.mtime,
        wanted.inode,
    )
    return now.mode != wanted.mode and (is_same_file or (now.is_folder and wanted.is_folder))


def _identity(state: PathState) -> tuple[int, ...]:
    return state.mode, state.size, state.mtime, state.inode


def _obstacle(step: FileStep) -> str:
    if is_mode_only(step):
        return ""
    if step.wanted and step.wanted.gap:
        return f"no checkpoint holds it: {GAP_REASONS[step.wanted.gap]}"
    if step.now and step.now.gap:
        return f"{NOT_KEPT}: {GAP_REASONS[step.now.gap]}"
    return ""
