"""Everything that the analysis of one action has found so far."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from guard_gateway.config.schema import Config
from guard_gateway.datatypes.effects import (
    AWAY,
    FILE_KINDS,
    Effect,
    Kind,
    Source,
    Trait,
    without_listings,
)
from guard_gateway.datatypes.facts import DATA_KINDS_TOPIC, OWN, Fact, Memory, Topic
from guard_gateway.datatypes.limits import TooMuchWork
from guard_gateway.shell.commands import Value
from guard_gateway.workspace.authorship.idle_times import Idleness
from guard_gateway.workspace.authorship.others_changes import changed_by_others
from guard_gateway.workspace.files import Disk, ancestors
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.git.survey import Survey

Words = tuple[str, ...]

_MAX_STEPS = 30_000
_MAX_TRUSTED_STEPS = 2_000
_NOT_OWN = "mixed"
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
        trusted: The code is the project's own, committed, and untouched by the session.
        missing: The command runs only if this file does not exist.
        committed: The words and variables that trusted code gave a command besides its caller's.
        built: The code is a build's or a package manager's output, untouched by the session.
    """

    cwd: str | None
    command: Words = ()
    via: tuple[Words, ...] = ()
    traits: frozenset[Trait] = frozenset()
    trusted: bool = False
    missing: str = ""
    committed: frozenset[str] = frozenset()
    built: bool = False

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
        texts: The code and the lists of paths met so far, any of which a limit may leave unread.
    """

    def __init__(
        self,
        scene: Scene,
        memory: Memory,
        *,
        cwd_is_exact: bool = True,
        agent: str = "",
        config: Config | None = None,
    ) -> None:
        self.scene = scene
        self.config = config or Config()
        self.disk = Disk(scene.home, scene.project)
        self.git = Survey()
        self.texts: list[str] = []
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

    def spend(self, steps: int = 1) -> None:
        """Count work against the call's limit."""
        self._steps += steps
        if self._steps > self._allowed:
            raise TooMuchWork

    def for_a_while(self, follow: Callable[[], object]) -> bool:
        """Follow trusted code within a limit of its own, and say whether it got to the end."""
        outer = self._allowed
        self._allowed = min(outer, self._steps + _MAX_TRUSTED_STEPS)
        try:
            follow()
        except (TooMuchWork, TooDeep):
            return False
        finally:
            self._allowed = outer
        return True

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
        if kind is Kind.HIDDEN and Trait.UNREAD in marks:
            # Nobody can be told to shorten a committed script or a bundle.
            kind = Kind.UNKNOWN if frame.trusted or frame.built else kind
        elif frame.trusted:
            # A committed task is trusted as far as it cannot be read; what it plainly does counts.
            if kind is Kind.UNKNOWN or (kind in FILE_KINDS and Trait.UNRESOLVED in marks):
                kind, target, marks, detail = Kind.NOTHING, "", frame.traits, ""
                written, sources, text = "", frozenset(), None
            elif kind is Kind.READ and target.rpartition("/")[2].startswith(".env"):
                marks |= {Trait.USED}
        if sources:
            sources = without_listings(sources)
        # The words of a command are one shared tuple, which may be too long to hash each time.
        folder = None if kind in FILE_KINDS else frame.cwd
        key = (kind, target, marks, written, sources, id(frame.command), detail, text, folder)
        if key not in self._seen:
            self._seen.add(key)
            what = (kind, target, marks, written, sources, frame.command, frame.via, detail, text)
            self.effects.append(Effect(*what, cwd=frame.cwd))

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
        marks, text = frozenset({Trait.UNREAD}), "\n".join(dict.fromkeys(self.texts))
        self.effects.append(
            Effect(Kind.HIDDEN, "the rest of this call", marks, detail=why, text=text)
        )

    def leave_unread(self, frame: Frame, target: str, why: str, text: str) -> None:
        """Report that `text` lies past a limit."""
        self.report(frame, Kind.HIDDEN, target, [Trait.UNREAD], detail=why, text=text)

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
        kinds = (self.recall(DATA_KINDS_TOPIC, path) or "").split()
        return frozenset(_NAMELESS[each] for each in kinds if each in _NAMELESS)
