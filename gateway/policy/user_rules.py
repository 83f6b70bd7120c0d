"""Finds which of the user's `[[rules]]` speaks for an effect."""

import os
import shlex
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from guard_gateway.config.schema import UserRule
from guard_gateway.datatypes.decision import Verdict
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.policy import unread
from guard_gateway.policy.tags import PATH_KINDS
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import for_shell, loose_name
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.globs import name_matches
from guard_gateway.workspace.places import matches_any, public_names, user_pattern

_STRICTNESS = {verdict.value: rank for rank, verdict in enumerate(Verdict)}
_ALIKE = str.maketrans("-.", "__")
_HOME = lazy_pattern(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")


class Match(NamedTuple):
    """A rule that matched. `specificity` counts whole words or names, then literal characters."""

    rule: UserRule
    specificity: tuple[int, int]


def describe(rule: UserRule) -> str:
    """A rule in a few words, such as: allow command `docker ps`."""
    field = next(name for name in ("command", "path", "tool", "rule") if getattr(rule, name))
    return f"{rule.verdict} {field} `{getattr(rule, field)}`"


def tool_matches(name: str, glob: str) -> bool:
    """Some hosts turn `-` and `.` in a tool's name into `_`, so all three are alike."""
    return name_matches(name.translate(_ALIKE), glob.translate(_ALIKE))


def matching(
    rules: Iterable[UserRule], effect: Effect, scene: Scene, tools: Sequence[str]
) -> list[Match]:
    """The rules that match `effect`, the one that wins first.

    Among rules of one sort the most specific wins, and a tie goes to the stricter. A command and a
    path cannot be compared, so they tie. Both are more specific than the command that ran a
    script, which is more specific than a tool.
    """
    commands, paths, scripts, whole = [], [], [], []
    for rule in rules:
        if rule.command:
            words = _words(rule.command, scene.home)
            match = Match(rule, _specificity(words))
            # Allowing a program does not allow the shell to write just anywhere on its behalf.
            is_covered = Verdict(rule.verdict).stops or Trait.REDIRECT not in effect.traits
            if is_covered and _command_matches(rule, words, effect.command):
                commands.append(match)
            elif any(_command_matches(rule, words, outer) for outer in effect.via):
                scripts.append(match)
            elif _outlasts_limit(rule, effect) and unread.may_run(effect, words):
                commands.append(match)
        elif rule.path and _path_matches(rule, rule.path, effect, scene):
            paths.append(Match(rule, _specificity(user_pattern(rule.path, scene))))
        elif rule.tool and any(tool_matches(name, rule.tool) for name in tools):
            whole.append(Match(rule, _specificity(rule.tool.split("/"))))
    commands, paths = _ranked(commands), _ranked(paths)
    leaders = sorted(commands[:1] + paths[:1], key=lambda m: -_STRICTNESS[m.rule.verdict])
    return [*leaders, *commands[1:], *paths[1:], *_ranked(scripts), *_ranked(whole)]


def _outlasts_limit(rule: UserRule, effect: Effect) -> bool:
    return unread.is_past_limit(effect) and Verdict(rule.verdict).stops


def _ranked(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda m: (m.specificity, _STRICTNESS[m.rule.verdict]), reverse=True)


def _specificity(words: Sequence[str]) -> tuple[int, int]:
    literal = [word.replace("*", "") for word in words]
    return sum(map(bool, literal)), sum(map(len, literal))


@lru_cache(maxsize=1024)
def _words(command: str, home: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    # The shell has spelt the home out before a rule sees the command.
    words = [_HOME.sub(lambda _: for_shell(home), word) for word in words]
    # A rule is a prefix already, so `git push *` covers a bare `git push` too.
    return tuple(words[:-1] if len(words) > 1 and words[-1] == "*" else words)


def _command_matches(rule: UserRule, pattern: tuple[str, ...], command: tuple[str, ...]) -> bool:
    if not command or not pattern:
        return False
    stops = Verdict(rule.verdict).stops
    folder, program = os.path.split(command[0])
    place, name = os.path.split(pattern[0])
    # A rule that stops /usr/bin/git also stops the git that the shell finds.
    wanted = name if stops and place in _SYSTEM_FOLDERS else pattern[0]
    if stops and "/" not in wanted:
        program, wanted = loose_name(program), loose_name(wanted)
    by_name = (stops or folder in _SYSTEM_FOLDERS) and name_matches(program, wanted)
    if not by_name and not name_matches(command[0], pattern[0]):
        return False
    return _arguments_match(pattern, command, stops)


# Asked again for each effect of a command, and a long command has as many effects as words.
@lru_cache(maxsize=16)
def _arguments_match(pattern: tuple[str, ...], command: tuple[str, ...], stops: bool) -> bool:
    if stops:
        return _matches_around_options(pattern[1:], command[1:])
    return len(command) >= len(pattern) and all(map(name_matches, command[1:], pattern[1:]))


def _matches_around_options(pattern: Sequence[str], words: Sequence[str]) -> bool:
    """A rule that stops `git push --force` also stops `git -C app push origin --force`."""
    if len(words) >= len(pattern) and all(map(name_matches, words, pattern)):
        return True
    options = [word for word in pattern if word.startswith("-")]
    if not all(any(_is_option(word, option) for word in words) for option in options):
        return False
    wanted = [word for word in reversed(pattern) if not word.startswith("-")]
    may_be_value = False
    for word in words:
        if not wanted:
            break
        if name_matches(word, wanted[-1]):
            wanted.pop()
        elif not word.startswith("-") and not may_be_value:
            return False
        may_be_value = word.startswith("-") and "=" not in word
    return not wanted


def _is_option(word: str, option: str) -> bool:
    if name_matches(word.partition("=")[0], option) or name_matches(word, option):
        return True
    are_letters = word[:1] == "-" and word[1:].isalpha() and option[1:].isalpha()
    return are_letters and set(option) <= set(word)


def _path_matches(rule: UserRule, glob: str, effect: Effect, scene: Scene) -> bool:
    if _outlasts_limit(rule, effect):
        return unread.may_reach(effect, user_pattern(glob, scene))
    if effect.kind not in PATH_KINDS:
        return False
    if not Verdict(rule.verdict).stops:
        is_sure = effect.traits.isdisjoint((Trait.UNRESOLVED, Trait.ELSEWHERE, Trait.CONTAINER))
        return is_sure and matches_any(effect.target, (glob,), scene)
    if any(path and matches_any(path, (glob,), scene) for path in (effect.target, effect.written)):
        return True
    return takes_along(effect, (glob,), scene)


def takes_along(effect: Effect, globs: Iterable[str], scene: Scene) -> bool:
    """Whether `effect` deletes a folder that holds what one of the user's globs names."""
    if effect.kind is not Kind.DELETE or Trait.FILTERED in effect.traits:
        return False
    names = public_names(effect.target)
    return any(user_pattern(glob, scene)[: len(names)] == names for glob in globs)
