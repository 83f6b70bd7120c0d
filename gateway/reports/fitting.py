"""The rules that would let one recorded call through, and little else."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from guard_gateway.config.schema import UserRule
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.effects import AWAY, FILE_KINDS, Effect, Kind, Trait
from guard_gateway.policy.rule_limits import full_target, whole_command
from guard_gateway.redaction.secrets import MARKER
from guard_gateway.workspace.folders import Scene

# The decision on some of a call's effects, with further rules in the config.
Trial = Callable[[Sequence[UserRule], Sequence[Effect]], Decision]

_MOST_RULES = 12
_LONGEST_COMMAND = 1000
_SUBCOMMAND = r"[a-z][a-z0-9:_-]*"
# After one of these, the next word says what is run.
_RUNS = ("run", "exec", "x", "dlx", "compose", "tool", "pip", "-m")
# Alone, each of these would allow any code or any destination.
_OPEN_ENDED = (
    r"(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd|(?:python|pypy|py)[\d.]*|node|deno|bun|ruby|perl|php"
    r"|lua|java|Rscript|osascript|g?awk|sed|eval|source|\.|env|xargs|sudo|doas|ssh|find|curl|wget"
)
_OF_A_FAMILY = (Kind.UNKNOWN, Kind.INSTALL, Kind.GIT, Kind.RUN_PROJECT, Kind.REMOTE, Kind.SYSTEM)


def exact_rules(trial: Trial, effects: Sequence[Effect], tool: str, scene: Scene) -> list[UserRule]:
    """Rules that clear what stops a call, each for one command on one target. Empty if none do."""
    rules: list[UserRule] = []
    stopped = [effect for effect in effects if trial((), [effect]).verdict.stops]
    commands = set(map(whole_command, stopped))
    for effect in effects:
        is_needed = effect in stopped
        # The rest of a stopped command would otherwise still wait for the host's prompt.
        if not (is_needed or whole_command(effect) in commands):
            continue
        now = trial(rules, [effect])
        if now.verdict is Verdict.ALLOW:
            continue
        clears = tuple(sorted({each.rule for each in now.findings if each.tier == "soft"}))
        choices = (replace(rule, clears=clears) for rule in exact_choices(effect, tool, scene))
        found = next((r for r in choices if not trial([*rules, r], [effect]).verdict.stops), None)
        if found is None and is_needed:
            return []
        if found:
            # Effects of one command on one target share a rule.
            twins = [r for r in rules if replace(r, clears=clears) == found]
            merged = {*clears, *(name for twin in twins for name in twin.clears or ())}
            rules = [r for r in rules if r not in twins]
            rules.append(replace(found, clears=tuple(sorted(merged))))
    return rules if len(rules) <= _MOST_RULES and not trial(rules, effects).verdict.stops else []


def useful_rules(
    trial: Trial, effects: Sequence[Effect], tool: str, scene: Scene
) -> list[UserRule]:
    """Rules that allow a deferred call and its like. They clear no shipped rule."""
    rules: list[UserRule] = []
    for effect in effects:
        if trial(rules, [effect]).verdict is Verdict.ALLOW:
            continue
        choices = (*_family(effect, tool), *exact_choices(effect, tool, scene))
        for rule in (replace(each, clears=()) for each in choices):
            if trial([*rules, rule], [effect]).verdict is Verdict.ALLOW:
                rules.append(rule)
                break
        else:
            return []
    return rules if len(rules) <= _MOST_RULES else []


def exact_choices(effect: Effect, tool: str, scene: Scene) -> Iterator[UserRule]:
    """The rules that could allow `effect` alone, narrowest first."""
    if effect.kind is Kind.HIDDEN or (
        Trait.UNRESOLVED in effect.traits and effect.kind in FILE_KINDS
    ):
        return  # The same words could mean anything next time.
    if _destroys_by_input(effect):
        return
    is_here = AWAY.isdisjoint(effect.traits)
    target = literal(full_target(effect, scene))
    command = shlex.join(map(literal, whole_command(effect)))
    if command and len(command) <= _LONGEST_COMMAND and not _is_fed_code(effect):
        yield UserRule("allow", command=command, exact=True, target=target)
    if effect.kind in FILE_KINDS and effect.target.strip() and is_here:
        reads = effect.kind is Kind.READ
        yield UserRule("allow", path=target, exact=True, only="read" if reads else "write")
    elif not effect.command and tool.strip():
        yield UserRule("allow", tool=tool, target=target)


def literal(text: str) -> str:
    """A glob for just `text`, but for wildcards in place of secrets and unprintable characters."""
    pieces = glob.escape(MARKER.sub("\0", text))
    return "".join(each if each.isprintable() else "*" if each == "\0" else "?" for each in pieces)


def _destroys_by_input(effect: Effect) -> bool:
    """In `echo 'DROP TABLE a' | psql`, no word of `psql` tells this table from the next."""
    verb = effect.detail.partition(" ")[0]
    is_statement = effect.kind is Kind.DATA and bool(effect.command) and verb.isupper()
    is_unnamed = verb not in " ".join(whole_command(effect)).upper()
    return is_statement and is_unnamed and Trait.DESTRUCTIVE in effect.traits


def _is_fed_code(effect: Effect) -> bool:
    """A bare `python` runs whatever it is given, and names no source to hold it to."""
    is_bare = len(effect.command) == 1 and "/" not in effect.command[0]
    if effect.kind is Kind.RUN_FOREIGN:
        return is_bare and not any(each.origin == "download" for each in effect.sources)
    return is_bare and effect.kind is Kind.UNKNOWN and bool(effect.detail)


def _family(effect: Effect, tool: str) -> Iterator[UserRule]:
    """A program with its subcommand, such as `pip install`; or a whole tool."""
    if not effect.command:
        if tool.strip() and effect.kind not in FILE_KINDS:
            yield UserRule("allow", tool=tool)
        return
    is_push = effect.kind is Kind.REF and Trait.PUSH in effect.traits
    if not (effect.kind in _OF_A_FAMILY or is_push) or whole_command(effect) != effect.command:
        return
    program, *rest = effect.command
    words = [program]
    is_open_ended = re.fullmatch(_OPEN_ENDED, os.path.basename(program))
    for word in rest[:3]:
        if len(words) > 1 and words[-1] not in _RUNS:
            # `git checkout --theirs` is one kind of call, and `git checkout` many.
            words += [word] * (word.startswith("--") and Trait.DESTRUCTIVE in effect.traits)
            break
        names_code = is_open_ended and (word == "-m" or re.fullmatch(r"[\w.][\w./-]*", word))
        if not (names_code or re.fullmatch(_SUBCOMMAND, word)):
            break
        words.append(word)
    stands_alone = effect.kind is Kind.UNKNOWN and not is_open_ended
    if (len(words) > 1 and words[-1] not in _RUNS) or (len(words) == 1 and stands_alone):
        yield UserRule("allow", command=shlex.join(map(literal, words)))
