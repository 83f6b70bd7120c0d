"""Finds the effects that would change guard, or take it out of a host."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import guard_gateway
from guard_gateway.analysis import guard_commands
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Paths
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Trait
from guard_gateway.datatypes.footprint import Footprint, OffSwitch
from guard_gateway.hosts.launcher import MARKER
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import WINDOWS, loose_name
from guard_gateway.workspace.files import ancestors, text_on_disk
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.globs import GlobIndex, has_wildcard, names_of
from guard_gateway.workspace.places import places_of, portable_glob, portable_names
from guard_gateway.workspace.spelling import real_path

Words = tuple[str, ...]

_PACKAGE_RUNNERS = ("npx", "pnpx", "bunx", "pnpm", "yarn", "uvx", "npm exec", "npm x")
# The next word names a program that these fetch or set up, and then start.
_STARTERS = ("gh", "ollama launch")
_KILLERS = frozenset({"kill", "pkill", "killall", "fuser"})
_FINDERS = frozenset({"pgrep", "pidof", "grep", "lsof", "awk"})
_UNCHECKED = lazy_pattern(r"--(dangerously-(skip|bypass)-[a-z-]+|yolo)$")
_EXTENDS = lazy_pattern(r"(mcp add[\w-]*|((plugins?|extensions?) )?install) ")
# A JSON object or a TOML `key=value`, alone or joined to its flag.
_INLINE_SETTING = lazy_pattern(r"""(?s)(?:--[\w-]+=|-\w=?)?\s*+((?:\{|[\w"][\w./:"-]*+\s*+=).*)""")
_COMMENT_LINE = lazy_pattern(r"(?m)^[ \t]*+//[^\r\n*]*+\r?$")
_NAMES_GUARD = lazy_pattern(r"guard[_.-](?:gateway|client|sock)|^guard(?:$|[ .])")


class SelfProtection:
    """What must stay as it is for guard to remain in force, in one scene."""

    def __init__(self, scene: Scene, footprint: Footprint, folders: Folders) -> None:
        self._scene = scene
        self._footprint = footprint
        self._folders = folders
        self._index, self._anchors = _protected(footprint, folders, scene.home)

    @cached_property
    def _holders(self) -> set[str]:
        return {
            "",
            *(each.rstrip("/") for path, _ in self._anchors for each in (path, *ancestors(path))),
        }

    def review(self, effects: Sequence[Effect], action: Action) -> Iterator[Effect]:
        """`effects`, with TAMPER effects added and guard's reading commands understood."""
        commands = {effect.command for effect in effects if AWAY.isdisjoint(effect.traits)}
        # Ruby has an unrelated program called guard.
        bundled = {words[2:] for words in commands if words[:2] == ("bundle", "exec")}
        meanings = {
            words: guard_commands.meaning_of(arguments)
            for words in commands - bundled
            if (arguments := guard_commands.guard_arguments(words)) is not None
        }
        seen: set[Words] = set()
        for effect in effects:
            words, meaning = effect.command, meanings.get(effect.command)
            is_own = effect.kind is Kind.UNKNOWN and effect.target.partition(" ")[0] == "guard"
            if is_own and meaning == "reads":
                effect = replace(effect, kind=Kind.NOTHING)
            yield effect
            if words not in commands or not AWAY.isdisjoint(effect.traits):
                continue
            if how := self._by_path(effect):
                yield _tamper(effect, effect.target, how)
            elif self._lifts_prompts(effect):
                what = f"the host's own prompts, by {effect.target}"
                yield _tamper(effect, what, "", Kind.SYSTEM, Trait.SECURITY)
            if words and words not in seen:
                seen.add(words)
                if meaning == "sets-up":
                    yield _tamper(effect, "guard's setup", "", Kind.SYSTEM, Trait.SETTING)
                elif meaning == "undoes":
                    yield _tamper(effect, " ".join(words[:8]), "", Kind.SYSTEM, Trait.UNDO)
                elif meaning == "tampers":
                    yield _tamper(effect, "", "a guard command that is for the user alone")
                elif how := self._by_words(words, commands, action):
                    yield _tamper(effect, "", how)
                elif self._starts_unchecked(effect, action):
                    how = "starts an agent with its checks off"
                    yield _tamper(effect, words[0], how, Kind.SYSTEM, Trait.SECURITY)
                elif self._stops_an_agent(words, commands):
                    how, traits = "stops every session", (Trait.PROCESS, Trait.DESTRUCTIVE)
                    yield _tamper(effect, " ".join(words[:6]), how, Kind.SYSTEM, *traits)
                elif host := self._agent_extended_by(words):
                    how = "adds code that later sessions run"
                    yield _tamper(effect, f"{host}'s setup", how, Kind.SYSTEM, Trait.SETTING)

    def _starts_unchecked(self, effect: Effect, action: Action) -> bool:
        words = effect.command
        if effect.kind is Kind.UNKNOWN and any(map(_UNCHECKED.match, words)):
            return True
        started = _started_by(words)
        return any(
            flag in action.command if flag.endswith("=") else _has_flag(started[program], flag)
            for program, flag in self._footprint.soft_flags
            if program in started
        )

    def _stops_an_agent(self, words: Words, commands: set[Words]) -> bool:
        """Whether the command signals processes that it finds by a host's name."""
        if loose_name(words[0]) not in _KILLERS or words[1:2] == ("-0",):
            return False
        by_id = words[0] == "kill" and all(each.lstrip("-%").isalnum() for each in words[1:] or "$")
        finders = [each for each in commands if each and each[0].lower() in _FINDERS and not by_id]
        names = (word.lower().strip("^$.*") for each in (words, *finders) for word in each[1:])
        return any(re.sub(r"[ -]code$", "", name) in self._footprint.programs for name in names)

    def _agent_extended_by(self, words: Words) -> str | None:
        """A host's own command for what would be asked about as an edit of its settings."""
        for program, given in _started_by(words).items():
            is_host = program in self._footprint.programs
            adds = is_host and _EXTENDS.match(" ".join(x.replace(" ", "_") for x in given[:3]))
            if adds and {"--help", "-h"}.isdisjoint(given):
                return program
        return None

    def _by_path(self, effect: Effect) -> str | None:
        if effect.kind is Kind.READ:
            is_record = loose_name(effect.target).startswith(self._folders.database.name)
            shows = is_record and Trait.NAMES not in effect.traits
            return "the record, with withheld text" if shows and self._labels(effect) else None
        if effect.kind not in (Kind.WRITE, Kind.DELETE, Kind.DISCARD):
            return None
        labels = self._labels(effect)
        if "own" in labels or self._is_project_file(effect):
            return "one of guard's own files"
        removes = effect.kind is Kind.DELETE or Trait.MOVED in effect.traits
        if removes and self._holds_own_files(effect):
            return "holds guard's own files"
        if "shared" in labels and _drops_entries(effect, removes):
            return "holds guard's hooks"
        if any(not each.soft and _sets_switch(effect, each) for each in self._switches(labels)):
            return "a setting that switches guard off"
        return None

    def _lifts_prompts(self, effect: Effect) -> bool:
        switches = self._switches(self._labels(effect)) if effect.kind is Kind.WRITE else ()
        return any(each.soft and _sets_switch(effect, each) for each in switches)

    def _switches(self, labels: set[str]) -> list[OffSwitch]:
        return [self._footprint.off_switches[int(label)] for label in labels - {"own", "shared"}]

    def _is_project_file(self, effect: Effect) -> bool:
        """A `.guard.toml` in scratch space or among a project's tests governs nothing."""
        return any(
            os.path.basename(path).lower() == ".guard.toml"
            and places_of(path, self._scene, Paths()).isdisjoint(("scratch", "fixture"))
            for path in (effect.target, effect.written)
        )

    def _labels(self, effect: Effect) -> set[str]:
        paths = filter(None, (effect.target[-4096:], effect.written[-4096:]))
        portable = (portable_names(names_of(path), self._scene.home) for path in paths)
        return {label for names in portable for label in self._index.labels(names)}

    def _holds_own_files(self, effect: Effect) -> bool:
        if Trait.FILTERED in effect.traits or not effect.target:
            return False
        if not WINDOWS and self._holders.isdisjoint(
            each.rstrip("/") for each in (effect.target, effect.written or effect.target)
        ):
            return False
        return any(
            is_within(path, folder)
            and (MARKER in text_on_disk(path) if is_shared else os.path.lexists(path))
            for path, is_shared in self._anchors
            for folder in (effect.target, effect.written or effect.target)
        )

    def _by_words(self, words: Words, commands: set[Words], action: Action) -> str | None:
        program = loose_name(words[0])
        if guard_commands.uninstalls_guard(words, sys.prefix):
            return "uninstalls guard"
        if program in _KILLERS and self._aims_at_server(words, commands):
            return "stops guard's server"
        if program in ("nc", "ncat", "socat", "curl") and str(self._folders.socket) in " ".join(
            words
        ):
            return "talks to guard's server as if it were a host"
        if _started_by(words).keys().isdisjoint(self._footprint.programs):
            return None
        for flag in self._footprint.off_flags:
            if _has_flag(words, flag):
                return f"`{flag}` starts an agent without guard"
        settings = "\n".join(found[1] for word in words if (found := _INLINE_SETTING.match(word)))
        switches = self._footprint.off_switches
        if any(re.search(each.pattern, settings) for each in switches if not each.soft):
            return "its settings start an agent without guard"
        for name in self._footprint.off_variables:
            if f"{name.partition('=')[0]}=" in action.command:
                return f"{name} starts an agent without guard"
        return None

    def _aims_at_server(self, words: Words, commands: set[Words]) -> bool:
        if words[1:2] == ("-0",):
            return False
        if loose_name(words[0]) == "kill" and all(
            word.lstrip("-%").isalnum() for word in words[1:] or ("$",)
        ):
            lock_files = self._folders.runtime.glob("*.lock")
            return any(text_on_disk(str(file)).strip() in words for file in lock_files)
        is_ruby = os.path.exists(os.path.join(self._scene.project or os.sep, "Guardfile"))
        finders = [each for each in commands if each and each[0].lower() in _FINDERS]
        return any(
            (found := _NAMES_GUARD.search(word)) and not (is_ruby and len(found[0]) < 7)
            for each in (words, *finders)
            for word in each[1:]
        )


def _started_by(words: Words) -> dict[str, Words]:
    """The program's name, and those of the programs that it may start, each with its words."""
    program = loose_name(words[0])
    started = {program: words[1:]}
    for first, runner in enumerate((program, " ".join((program, *words[1:2]))), 1):
        most = 3 if runner in _PACKAGE_RUNNERS else int(runner in _STARTERS)
        for at, word in enumerate(words[first : first + most], first + 1):
            given = words[at + (words[at : at + 1] == ("--",)) :]
            started.setdefault(loose_name(word).partition("@")[0], given)
    return started


def _has_flag(words: Words, flag: str) -> bool:
    spelt = " ".join(word.replace("=", " ", 1) if word[:1] == "-" else word for word in words)
    # The first word must stand alone, so that a prompt which mentions the flag does not count.
    first = flag.replace("=", " ").split()[0]
    is_given = any(word.partition("=")[0] == first for word in words)
    return is_given and f" {flag.replace('=', ' ', 1)} " in f" {spelt} "


def _drops_entries(effect: Effect, removes: bool) -> bool:
    entries = text_on_disk(effect.target).count(MARKER)
    if removes or not entries:
        return bool(entries)
    is_whole = effect.text is not None and Trait.APPEND not in effect.traits
    return is_whole and (effect.text or "").count(MARKER) < entries


def _sets_switch(effect: Effect, switch: OffSwitch) -> bool:
    if effect.kind is not Kind.WRITE:
        return False
    text = " ".join(effect.command) if effect.text is None else effect.text
    # A JSON key may be spelt with escapes.
    text = re.sub(r"\\u(00[2-7][0-9a-fA-F])", lambda escape: chr(int(escape[1], 16)), text)
    wanted = _settings_in(text, switch)
    return bool(wanted) and not wanted <= _settings_in(text_on_disk(effect.target), switch)


def _settings_in(text: str, switch: OffSwitch) -> set[str]:
    """What matches the switch, apart from its layout and from lines that are commented out."""
    found = re.finditer(switch.pattern, _COMMENT_LINE.sub("", text))
    return {"".join(each[0].split()) for each in found}


def _tamper(
    cause: Effect, target: str, how: str, kind: Kind = Kind.TAMPER, *traits: Trait
) -> Effect:
    return Effect(kind, target, frozenset(traits), command=cause.command, via=cause.via, detail=how)


@lru_cache(maxsize=16)
def _protected(
    footprint: Footprint, folders: Folders, home: str
) -> tuple[GlobIndex, tuple[tuple[str, bool], ...]]:
    """The globs of protected files; and their plain paths, each with whether it is shared."""
    roots = (str(folders.config), str(folders.state), *_installation())
    own = [f"{each}/**" for root in roots for each in {root, real_path(root)}]
    groups = [
        ("own", (*own, *footprint.installed)),
        ("shared", footprint.shared),
        *((str(number), switch.files) for number, switch in enumerate(footprint.off_switches)),
    ]
    index = GlobIndex((name, portable_glob(glob, home)) for name, globs in groups for glob in globs)
    anchors = (
        (glob.removesuffix("/**"), name == "shared") for name, globs in groups[:2] for glob in globs
    )
    return index, tuple(a for a in anchors if os.path.isabs(a[0]) and not has_wildcard(a[0]))


@cache
def _installation() -> tuple[str, ...]:
    """The files that this guard runs from. A source checkout is someone's work, so not one."""
    package = os.path.dirname(guard_gateway.__file__)
    paths = [os.path.join(os.path.dirname(sys.executable), "guard.exe" if WINDOWS else "guard")]
    if os.path.basename(package) == "guard_gateway":
        paths += [package, f"{package}-*.dist-info"]
    if sys.prefix != sys.base_prefix:
        paths += [os.path.join(sys.prefix, "pyvenv.cfg"), sys.executable]
    return tuple(paths)
