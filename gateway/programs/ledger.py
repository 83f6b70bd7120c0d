"""Everything that the analysis of one action has found so far."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from guard_gateway.effects import AWAY, FILE_KINDS, Effect, Kind, Source, Trait
from guard_gateway.idle import Idleness
from guard_gateway.memory import Fact, Memory, Topic
from guard_gateway.programs.disk import Disk, ancestors
from guard_gateway.programs.intrusion import changed_by_others
from guard_gateway.scene import Scene, is_within
from guard_gateway.shell.commands import Value

Words = tuple[str, ...]

_MAX_STEPS = 30_000
_MAX_SETTLED_STEPS = 2_000
_MAX_GIT_RUNS = 40
OWN, _NOT_OWN = "own", "mixed"
_BUILDING_KINDS = (Kind.RUN_PROJECT, Kind.INSTALL)
# Stand-ins for sources of which only the kind was stored. A dotenv file is like an environment.
_NAMELESS = {
    "download": Source("download", "an earlier download"),
    "decoded": Source("decoded"),
    "key-store": Source("store"),
    "credential": Source("environment", "a credential file"),
    "environment": Source("environment"),
    "token": Source("credential"),
}


class TooMuchWork(Exception):
    """The call does more than can be followed in good time."""


class TooDeep(Exception):
    """Commands run commands to a greater depth than is followed."""


class _ManyWords(tuple[str, ...]):
    """Works out its hash once. Each of a command's effects looks the command up, several times."""

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash


class Frame(NamedTuple):
    """The circumstances that a command hands down to all that it does and runs.

    Attributes:
        cwd: None if it is not known.
        traits: Put on every effect.
        settled: The code is the project's own, committed, and untouched by the session.
        missing: The command runs only if this file does not exist.
    """

    cwd: str | None
    command: Words = ()
    via: tuple[Words, ...] = ()
    traits: frozenset[Trait] = frozenset()
    settled: bool = False
    missing: str = ""

    @property
    def away(self) -> bool:
        """Whether paths belong to another machine or a container."""
        return not AWAY.isdisjoint(self.traits)


class Ledger:
    """Collects effects and facts. It is also the session's memory, with this call's facts on top.

    Attributes:
        reported: The kind of every effect reported, repeats and dropped ones included.
        extracted: The sources of the archives unpacked in this call, by folder.
        unplaced: What was written to paths that are not known, by how they were spelt.
        awaited: The files looked into that an earlier call may be about to change.
        running: The scripts and tasks being followed, so that recursion ends.
    """

    def __init__(
        self, scene: Scene, memory: Memory, *, cwd_is_exact: bool = True, agent: str = ""
    ) -> None:
        self.scene = scene
        self.disk = Disk()
        self.cwd_is_exact = cwd_is_exact
        self.effects: list[Effect] = []
        self.commands: dict[Words, Words] = {}
        self.reported: list[Kind] = []
        self.awaited: set[str] = set()
        self.running: set[str] = set()
        self.unplaced: dict[str, Value] = {}
        self.extracted: dict[str, frozenset[Source]] = {}
        self.notes: dict[str, str] = {}
        self._seen: set[tuple[object, ...]] = set()
        self._memory = memory
        self._agent = agent
        self._intruded: dict[str, bool] = {}
        self._noted: dict[tuple[Topic, str], str] = {}
        self._recalled: dict[tuple[Topic, str], str | None] = {}
        self._steps = 0
        self._allowed = _MAX_STEPS
        self._git_runs = 0

    def spend(self, steps: int = 1) -> None:
        """Count work against the call's limit."""
        self._steps += steps
        if self._steps > self._allowed:
            raise TooMuchWork

    @contextmanager
    def leniently(self, frame: Frame, script: str) -> Iterator[None]:
        """Follow a settled script for a while. One too long to follow is unknown, not hidden."""
        outer = self._allowed
        self._allowed = min(outer, self._steps + _MAX_SETTLED_STEPS)
        try:
            yield
        except (TooMuchWork, TooDeep):
            self._allowed = outer
            self.report(frame._replace(settled=False), Kind.UNKNOWN, script, detail="too long")
        finally:
            self._allowed = outer

    def note_command(self, words: Words) -> Words:
        """List a command. Returns the one tuple that stands for all that have these words."""
        words = _ManyWords(words) if len(words) > 64 else words
        return self.commands.setdefault(words, words)

    def report(
        self,
        frame: Frame,
        kind: Kind,
        target: str = "",
        traits: Iterable[Trait] = (),
        *,
        written: str = "",
        sources: frozenset[Source] = frozenset(),
        detail: str = "",
        text: str | None = None,
    ) -> None:
        self.spend(1 + (len(sources) >> 3))
        self.reported.append(kind)
        if kind in _BUILDING_KINDS and self.scene.worktrees:
            self._report_worktree(frame)
        marks = frame.traits.union(traits)
        if frame.settled:
            # A committed task is trusted as far as it cannot be read; what it plainly does counts.
            if kind is Kind.UNKNOWN or (kind in FILE_KINDS and Trait.UNRESOLVED in marks):
                kind, target, marks, detail = Kind.NOTHING, "", frame.traits, ""
                written, sources, text = "", frozenset(), None
            elif kind is Kind.READ and target.rpartition("/")[2].startswith(".env"):
                marks |= {Trait.USED}
        if sources:
            sources = without_listings(sources)
        # The words of a command are one shared tuple, which may be too long to hash each time.
        key = (kind, target, marks, written, sources, id(frame.command), detail, text)
        if key not in self._seen:
            self._seen.add(key)
            self.effects.append(
                Effect(
                    kind, target, marks, written, sources, frame.command, frame.via, detail, text
                )
            )

    def _report_worktree(self, frame: Frame) -> None:
        """A build or an install changes the checkout that it runs in, which may be another's."""
        scene = self.scene
        roots = (
            r for r in (*scene.worktrees, scene.project) if r and is_within(frame.cwd or "", r)
        )
        if (root := max(roots, key=len, default=None)) and root != scene.project:
            self.report(frame, Kind.WRITE, root, (Trait.FOLDER, Trait.NAMES))

    def give_up(self, why: str) -> None:
        """Report that the rest of the call goes unread."""
        self.effects.append(Effect(Kind.HIDDEN, "the rest of this call", detail=why))

    def recall(self, topic: Topic, key: str = "") -> str | None:
        slot = (topic, key)
        if slot in self._noted:
            return self._noted[slot]
        if slot not in self._recalled:
            self._recalled[slot] = self._memory.recall(topic, key)
        return self._recalled[slot]

    def remember(self, fact: Fact) -> None:
        self._noted[fact.topic, fact.key] = fact.value

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(Fact(topic, key, value) for (topic, key), value in self._noted.items())

    def owns(self, path: str) -> bool:
        """Whether the session made `path`, or a folder that holds it and nothing of the user's."""
        for each in (path, *ancestors(path)):
            if each in (self.scene.project, self.scene.home):
                return False
            if (mark := self.recall("created", each)) is not None:
                return mark != _NOT_OWN
        return False

    def owns_all(self, path: str) -> bool:
        """Whether the session made `path`, and nobody else has since put work there."""
        return self.owns(path) and not self.has_intruder(path)

    def has_intruder(self, path: str) -> bool:
        """Whether a file at or under `path` was last changed by someone else."""
        if path not in self._intruded:
            idleness = Idleness(self, self._agent)
            self._intruded[path] = changed_by_others(self.disk.origin(path), idleness)
        return self._intruded[path]

    def claim(self, path: str) -> None:
        self.remember(Fact("created", path, OWN))

    def disown(self, path: str) -> None:
        """Note that the user's work now lies at `path`, so no folder above it is the session's."""
        self.remember(Fact("created", path, _NOT_OWN))
        for folder in ancestors(path):
            if folder not in (self.scene.project, self.scene.home):
                self.remember(Fact("created", folder, _NOT_OWN))

    def holds_users_work(self, path: str) -> bool:
        """Whether work that was not the session's has been moved to `path`, or under it."""
        return self.recall("created", path) == _NOT_OWN

    def may_run_git(self) -> bool:
        """Spend one of the few runs of git that a call is given."""
        self._git_runs += 1
        return self._git_runs <= _MAX_GIT_RUNS

    def wrote(self, path: str) -> bool:
        """Whether the session made or changed the file."""
        return self.recall("written", path) is not None or self.owns(path)

    def derive(self, path: str, sources: frozenset[Source]) -> None:
        """Note what flowed into `path`. The session's folders above it hold that data too."""
        if sources or self.recall("derived", path):
            self.remember(Fact("derived", path, json.dumps(sorted(sources))))
        if not (
            private := {each for each in sources if each.origin not in ("download", "decoded")}
        ):
            return
        for folder in ancestors(path):
            if self.recall("created", folder) != OWN:
                break
            self.remember(
                Fact("derived", folder, json.dumps(sorted(self._derived(folder) | private)))
            )

    def sources_of(self, path: str) -> frozenset[Source]:
        """What flowed into `path` earlier, in this call or session."""
        sources = self._derived(path)
        if self.recall("written", path) is not None:
            return sources
        for folder in ancestors(path):
            if folder == self.scene.project:
                break
            for each in self._derived(folder):
                if each.origin == "folder":
                    sources |= {Source("file", each.name + path[len(folder) :])}
                elif each.origin == "download":
                    sources |= {each}
        return sources

    def unpacked(self, path: str) -> frozenset[Source]:
        """The sources of any archive that this call unpacked into a folder above `path`."""
        return frozenset(s for folder in ancestors(path) for s in self.extracted.get(folder, ()))

    def _derived(self, path: str) -> frozenset[Source]:
        stored = self.recall("derived", path)
        if stored is None:
            return frozenset()
        if stored:
            return frozenset(Source(*each) for each in json.loads(stored))
        cargo = (self.recall("cargo", path) or "").split()
        return frozenset(_NAMELESS[each] for each in cargo if each in _NAMELESS)


def without_listings(sources: frozenset[Source]) -> frozenset[Source]:
    """`sources` less those that only say which paths a value names."""
    return frozenset(each for each in sources if each.origin != "listing")
