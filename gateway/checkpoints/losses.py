"""Finds the work that a call destroyed and that was neither committed nor its session's own."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from guard_gateway.checkpoints import calls, databases, states
from guard_gateway.checkpoints import git_folders as git
from guard_gateway.checkpoints.calls import PathChange, Span
from guard_gateway.checkpoints.states import PathState
from guard_gateway.checkpoints.store import ALIVE, CheckpointStore
from guard_gateway.workspace import build_output
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import Repository, find_repository
from guard_gateway.workspace.git.runner import run_git
from guard_gateway.workspace.git.status import is_tracked

# A text was replaced if less than this share of its pairs of words is left.
_SURVIVING = 0.25
_SAMPLE = 1 << 16
_MOST_FILES = 2000
_WORD = re.compile(rb"[\w\x80-\xff]+")
_BY_PRODUCT = re.compile(
    r"\.(log|pid|sw[op]|tmp|orig|rej|lock|map|snap|[ado]|so|dylib|dll|exe|whl)$|~$|-(shm|journal|wal)$"
    r"|(^|[-.])lock\.(json|yaml)$|^(go\.sum|core|CACHEDIR\.TAG)$"
)
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")


class Loss(NamedTuple):
    """`how` is deleted, reverted or replaced. It is `held` if an undo can bring it back."""

    path: str
    how: str
    held: bool


def find_losses(store: CheckpointStore, span: Span, *, is_edit: bool = False) -> list[Loss]:
    """An `is_edit` call shows what it replaces, so taking an edit back there is no loss."""
    changes = calls.changes_in(store, span)
    if not any(change.before for change in changes):
        return []
    # What an undo takes away, it keeps.
    undos = calls.select(store, "host = ? AND after > ?", calls.UNDO, span.before)
    if any(span.overlaps(undo) for undo in undos):
        return []
    return list(_Search(store, span, changes, is_edit).losses())


class _Search:
    def __init__(
        self, store: CheckpointStore, span: Span, changes: list[PathChange], is_edit: bool
    ) -> None:
        self._store, self._span, self._is_edit = store, span, is_edit
        self._folders = git.GitFolders(store, span.before, span.after)
        self._in_git = [change for change in changes if self._folders.of(change.path)]
        self._files = [change for change in changes if not self._folders.of(change.path)]
        self._own: list[Span] | None = None
        self._written: set[tuple[bytes, bytes]] | None = None
        self._outputs: dict[str, bool] = {}
        self._documents: dict[str, set[str]] = {}
        # git's names for what HEAD and the index held of a path, and the paths that now hold one.
        self._saved_before: dict[str, set[str]] = {}
        self._checked_out: set[str] = set()
        self._replaced: set[str] = set()

    def losses(self) -> Iterator[Loss]:
        yield from self._of_git()
        arrived = {c.after.content or c.after.inode for c in self._files if c.after}
        suspects: defaultdict[Repository | None, list[tuple[PathChange, PathState]]]
        suspects = defaultdict(list)
        changes = [change for change in self._files if self._may_be_work(change)]
        # Deletions first, and files that were edited last, should there be too many.
        changes.sort(key=lambda c: (c.after is not None, -(c.before.mtime if c.before else 0)))
        for change in changes[:_MOST_FILES]:
            assert change.before is not None
            if (change.before.content or change.before.inode) in arrived:
                continue
            if (theirs := self._others_version(change.path, change.before)) is not None:
                suspects[find_repository(os.path.dirname(change.path))].append((change, theirs))
        found = [loss for each in suspects.items() for loss in self._unsaved(*each)]
        yield from sorted(self._without_copies(found))

    def _may_be_work(self, change: PathChange) -> bool:
        path, before, after = change
        if before is None or before.gap in (states.CACHE, states.SPECIAL, states.WAITING[2]):
            return False
        if before.gap == states.BULKY:
            return after is None and not self._is_output(path)
        name = os.path.basename(path)
        if not before.is_file or not before.size or (before.gap and after and after.size):
            return False
        if build_output.is_cache(name) or _BY_PRODUCT.search(name):
            return False
        output = next(filter(self._is_output, reversed((path, *states.ancestors(path)))), None)
        if output and output not in self._documents:
            inside = [each.path for each in self._files if is_within(each.path, output)]
            self._documents[output] = set(build_output.documents_among(inside))
        # A build writes its own documents again, so there only a deletion counts.
        return not output or (path in self._documents[output] and after is None)

    def _is_output(self, path: str) -> bool:
        if path not in self._outputs:
            name, root = os.path.basename(path), self._store.root
            is_named_so = name in build_output.OUTPUT or build_output.is_cache(name)
            is_inside = path != root and is_within(path, root)
            self._outputs[path] = is_named_so and is_inside and not is_tracked(path)
        return self._outputs[path]

    def _own_spans(self) -> list[Span]:
        if self._own is None:
            span, mine = self._span, "host = ? AND session = ? AND after > before AND number < ?"
            self._own = list(calls.select(self._store, mine, span.host, span.session, span.number))
        return self._own

    def _others_version(self, path: str, state: PathState) -> PathState | None:
        """The last version that the session did not write. None if nothing of one is left."""
        number = self._span.before
        while version := self._store.version(path, number):
            born, found = version
            if not any(s.before < born <= s.after and s.covers(path) for s in self._own_spans()):
                is_in_it = found == state or not self._is_replaced(found, state)
                return found if is_in_it else None
            number = born - 1
            if not self._store.state(path, number):
                moved = calls.differences(self._store, number, born)
                sources = (c for c in moved if c.before and c.before.inode == found.inode)
                path = next((change.path for change in sources), path)
        return None

    def _unsaved(
        self, repository: Repository | None, suspects: list[tuple[PathChange, PathState]]
    ) -> Iterator[Loss]:
        replaced = self._replaced = {
            change.path
            for change, _ in suspects
            if change.before and self._is_gone(change.before, change.after)
        }
        if self._is_edit or repository is None:
            suspects = [each for each in suspects if each[0].path in replaced]
        saved = self._saved(repository, suspects) if repository and suspects else {}
        for change, theirs in suspects:
            assert change.before is not None
            names, size = saved.get(change.path, (set(), 20))
            if "" in names or {self._blob(s, size) for s in (theirs, change.before)} & names:
                continue
            held = not change.before.gap
            if names and self._is_reverted(change, size):
                yield Loss(change.path, "reverted", held)
            elif change.path in replaced:
                yield Loss(change.path, "replaced" if change.after else "deleted", held)

    def _is_reverted(self, change: PathChange, size: int) -> bool:
        if not change.after or not change.before or change.after.gap:
            return False
        # A commit of the file as the call changed it takes nothing back.
        old = self._saved_before.get(change.path, set())
        is_old = self._blob(change.after, size) in old or change.path in self._checked_out
        # A formatter may take back what was only a change of layout.
        before, after = (_WORD.findall(self._store.read(s)) for s in (change.before, change.after))
        return is_old and before != after

    def _saved(
        self, repository: Repository, suspects: list[tuple[PathChange, PathState]]
    ) -> dict[str, tuple[set[str], int]]:
        """For each path, git's names for its saved versions, with "" if it was one of them."""
        store, span, folder = self._store, self._span, repository.git_dir
        relative = {c.path: c.path[len(repository.root) + 1 :] for c, _ in suspects}
        relative = {path: name for path, name in relative.items() if "\n" not in name}
        before, after = (
            git.refs_at(store, repository.common_dir, n) or {} for n in (span.before, span.after)
        )
        head = git.head_at(store, folder, span.before)
        old_head = before.get(head, head if re.fullmatch("[0-9a-f]+", head) else "HEAD")
        new_tips = [tip for name, tip in after.items() if before.get(name) != tip][:8]
        old, new = (
            git.stashes_at(store, repository.common_dir, n) for n in (span.before, span.after)
        )
        stashes = [git.STASH, *[each for each in new if each not in old][:8]]
        stashed = (f"{stash}{parent}" for stash in stashes for parent in ("", "^3"))
        places = [old_head, "HEAD", ":0", *stashed, *new_tips]
        asked = "".join(f"{place}:{name}\n" for name in relative.values() for place in places)
        answer = run_git(repository, (), "cat-file", "--batch-check=%(objectname)", stdin=asked)
        lines = (answer or "").split("\n")
        size = git.hash_size_at(store, folder, span.before)
        found = {}
        for at, path in enumerate(relative):
            own = lines[at * len(places) : (at + 1) * len(places)]
            found[path] = {line for line in own if line and " " not in line}
            self._saved_before[path] = set(own[:1])
        self._note_unchanged(folder, relative, suspects, found)
        return {path: (names, size) for path, names in found.items()}

    def _note_unchanged(
        self,
        folder: str,
        relative: dict[str, str],
        suspects: list[tuple[PathChange, PathState]],
        found: dict[str, set[str]],
    ) -> None:
        """The index knows files that filters or line endings make differ from their blobs."""
        store, span = self._store, self._span
        size = git.hash_size_at(store, folder, span.before)
        # Reading it is slow. git writes it whenever it checks a file out.
        is_written = any(change.path == f"{folder}/index" for change in self._in_git)
        doubtful = [
            (change, theirs)
            for change, theirs in suspects
            if (is_written or change.path in self._replaced)
            and found.get(change.path)
            and self._blob(theirs, size) not in found[change.path]
        ]
        if not doubtful:
            return
        was = git.unchanged_blobs(
            store, folder, span.before, {relative[c.path]: theirs for c, theirs in doubtful}
        )
        now = git.unchanged_blobs(
            store, folder, span.after, {relative[c.path]: c.after for c, _ in doubtful if c.after}
        )
        staged = git.index_at(store, folder, span.before) or {} if now else {}
        for change, _ in doubtful:
            name, old = relative[change.path], self._saved_before[change.path]
            old |= {line.split(" ")[1] for line in staged.get(name, ())}
            if was.get(name) in found[change.path]:
                found[change.path].add("")
            if now.get(name) in old:
                self._checked_out.add(change.path)

    def _blob(self, state: PathState, size: int) -> str:
        content = self._store.read(state)
        digest = hashlib.new("sha1" if size == 20 else "sha256", usedforsecurity=False)
        digest.update(b"blob %d\0%b" % (len(content), content))
        return digest.hexdigest()

    def _start(self, state: PathState | None) -> bytes:
        is_held = state is not None and state.is_file and not state.gap
        return next(self._store.pieces(state), b"")[:_SAMPLE] if state and is_held else b""

    def _is_gone(self, before: PathState, after: PathState | None) -> bool:
        """Whether little of a file is left, in its own place or in another that the call wrote."""
        start = self._start(before)
        if start.startswith(_PROGRAMS) or (after and not self._is_replaced(before, after)):
            return False
        if b"\0" in start or before.gap:
            return True
        if self._written is None:
            starts = (self._start(change.after) for change in self._files[:200])
            self._written = {pair for each in starts if b"\0" not in each for pair in _pairs(each)}
        pairs = _pairs(start)
        return bool(pairs) and len(pairs & self._written) < 0.6 * len(pairs)

    def _is_replaced(self, before: PathState, after: PathState) -> bool:
        if not after.is_file or not after.size:
            return True
        if before.gap or after.gap:
            return False
        old, new = self._start(before), self._start(after)
        if b"\0" not in old:
            pairs = _pairs(old)
            was, now = _WORD.findall(old), _WORD.findall(new)
            # Spaced anew, or sorted.
            is_same_words = b"".join(was) == b"".join(now) or set(was) == set(now)
            return not is_same_words and len(pairs & _pairs(new)) < _SURVIVING * len(pairs)
        if old.startswith(databases.HEADER) and new.startswith(databases.HEADER):
            # Its count of changes only falls if the database was made anew.
            return new[24:28] < old[24:28] or after.size < before.size // 4
        moved_in = any(c.before and c.before.content == after.content for c in self._files)
        return moved_in or old[:4] != new[:4]

    def _without_copies(self, found: list[Loss]) -> list[Loss]:
        """A file whose very bytes are still elsewhere in the project is not lost."""
        before = {change.path: change.before for change in self._files}
        contents = {loss: state.content for loss in found if (state := before[loss.path])}
        wanted = [each for each in set(contents.values()) if each][:500]
        query = (
            f"SELECT content FROM versions WHERE died = {ALIVE} AND folder >= ? AND folder < ? "
            f"AND content IN ({', '.join('?' * len(wanted))})"
        )
        root = os.fsencode(self._store.root)
        rows = self._store.db.execute(query, (root, root + b"0", *wanted)) if wanted else ()
        copied = {row[0] for row in rows}
        return [loss for loss in found if contents[loss] not in copied]

    def _of_git(self) -> Iterator[Loss]:
        store, span = self._store, self._span
        for path, before, after in self._in_git:
            folder = self._folders.of(path) or ""
            if before is None or folder != git.shared_folder(folder):
                continue
            if path == folder and after is None:
                is_moved = any(c.after and c.path.endswith("/HEAD") for c in self._in_git)
                if not is_moved and self._is_others(f"{folder}/HEAD"):
                    yield Loss(folder, "deleted", True)
            elif path == f"{folder}/logs/{git.STASH}" and store.state(folder, span.after):
                old, new = (git.stashes_at(store, folder, n) for n in (span.before, span.after))
                own = {
                    commit
                    for each in self._own_spans()
                    for commit in git.stashes_at(store, folder, each.after).keys()
                    - git.stashes_at(store, folder, each.before).keys()
                }
                dropped = old.keys() - new.keys() - own
                if any(not self._is_applied(folder, commit) for commit in dropped):
                    yield Loss(f"{folder}/{git.STASH}", "deleted", True)

    def _is_others(self, path: str) -> bool:
        made = (s for s in self._own_spans() if not self._store.state(path, s.before))
        return not any(self._store.state(path, each.after) and each.covers(path) for each in made)

    def _is_applied(self, folder: str, stash: str) -> bool:
        """Whether the lines that a stash added are in the working files."""
        root = os.path.dirname(folder)
        words = ("diff-tree", "-r", "-p", "-U0", "--no-prefix", f"{stash}^", stash)
        patch = run_git(Repository(root, folder, folder), (), *words)
        text, missing, total = b"", 0, 0
        for line in os.fsencode(patch or "").split(b"\n"):
            if line.startswith(b"+++ "):
                path = f"{root}/{os.fsdecode(line[4:].rstrip())}"
                text = self._store.read(self._store.state(path, self._span.after))
            elif line.startswith(b"+"):
                total, missing = total + 1, missing + (line[1:] not in text)
        return missing * 2 < total or (not total and bool(self._files))


def _pairs(text: bytes) -> set[tuple[bytes, bytes]]:
    words = _WORD.findall(text)
    return set(pairwise(words)) if len(words) > 1 else {(word, b"") for word in words}
