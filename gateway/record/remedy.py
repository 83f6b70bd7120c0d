"""The narrowest config that would change a recorded decision, tried before it is offered."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import takewhile

import tomlkit

from guard_gateway.config.schema import UserRule
from guard_gateway.decision import Decision, Verdict
from guard_gateway.effects import Effect, Kind
from guard_gateway.record.replay import decide_again
from guard_gateway.screening.secrets import MARKER
from guard_gateway.settings import SettingsCache
from guard_gateway.store.evidence import Evidence, evidence_of
from guard_gateway.store.records import Record

_PATH_KINDS = (Kind.READ, Kind.WRITE, Kind.DELETE)
_MOST_RULES = 6
_LONGEST_WORD = 120


def remedy(record: Record, cache: SettingsCache) -> tuple[str, str]:
    """A sentence, and the TOML that it introduces, if there is any."""
    if record.event == "result":
        return _for_result(record)
    evidence = evidence_of(record)
    if evidence is None:
        return "The call's content was not kept, so no rule can be fitted to it.", ""
    if record.stage == "failure":
        return "No setting changes this; the reason above names the fix.", ""
    if record.rule in ("repeated-call", "tool-changed"):
        return "To switch this rule off:", _toml([UserRule(rule=record.rule, verdict="allow")])
    now = _under([], record, evidence, cache)
    if now.verdict is Verdict.ALLOW:
        effect = next((e for e in now.effects if e.kind is not Kind.NOTHING), Effect(Kind.NOTHING))
        rule = replace(next(_allowing(effect, record, evidence)), verdict="ask")
        return "Your config now allows this. To be asked:", _toml([rule])
    if hard := sorted({each.rule for each in now.findings if each.tier == "hard"}):
        rules = [UserRule(rule=each, verdict="ask") for each in hard]
        return "A hard rule can only be lowered whole, for every call. To be asked:", _toml(rules)
    if rules := _clearing(now, record, evidence, cache):
        return "To allow this call:", _toml(rules)
    if now.findings and now.findings[0].tier == "user":
        return "One of your own or the project's rules decided; `guard config` lists them.", ""
    return "No few rules would change this.", ""


def _clearing(
    now: Decision, record: Record, evidence: Evidence, cache: SettingsCache
) -> list[UserRule]:
    """Rules that together clear what stops the call, or, if nothing does, get it allowed."""
    rules: list[UserRule] = []
    stops = now.verdict.stops
    for effect in evidence.effects:
        alone = evidence._replace(effects=(effect,))
        if _is_settled(_under(rules, record, alone, cache), stops):
            continue
        for rule in _allowing(effect, record, evidence):
            if _is_settled(_under([*rules, rule], record, alone, cache), stops):
                rules.append(rule)
                break
        if len(rules) > _MOST_RULES:
            return []
    return rules if _is_settled(_under(rules, record, evidence, cache), stops) else []


def _is_settled(decision: Decision, stopped: bool) -> bool:
    return not decision.verdict.stops if stopped else decision.verdict is Verdict.ALLOW


def _allowing(effect: Effect, record: Record, evidence: Evidence) -> Iterator[UserRule]:
    """The rules that could allow `effect`, narrowest first."""
    words = list(takewhile(_is_plain, effect.command))
    path = UserRule(path=effect.target, verdict="allow") if _names_a_path(effect) else None
    if words and (len(words) == len(effect.command) or not path):
        yield UserRule(command=shlex.join(words), verdict="allow")
    if path:
        yield path
    yield UserRule(tool="/".join(filter(None, (evidence.server, record.tool))), verdict="allow")


def _names_a_path(effect: Effect) -> bool:
    return effect.kind in _PATH_KINDS and bool(effect.target.strip())


def _is_plain(word: str) -> bool:
    return len(word) <= _LONGEST_WORD and word.isprintable() and not MARKER.search(word)


def _under(
    rules: list[UserRule], record: Record, evidence: Evidence, cache: SettingsCache
) -> Decision:
    settings = cache.with_rules(cache.get(evidence.scene.project, record.host), rules)
    return decide_again(record, evidence, settings, cache)


def _for_result(record: Record) -> tuple[str, str]:
    about = json.loads(record.evidence)
    if record.rule is None:
        return "This result passed.", ""
    if record.rule == "secret-in-result":
        return "A secret is redacted unless you approved the read, or its file is committed.", ""
    if about.get("paths"):
        return "To stop screening this:", tomlkit.dumps({"paths": {"unscreened": about["paths"]}})
    if about.get("server"):
        table = {"servers": {about["server"]: {"screen": False}}}
        return "To stop screening this server:", tomlkit.dumps(table)
    return "Screening can be lifted for a path or an MCP server, and this result names neither.", ""


def _toml(rules: list[UserRule]) -> str:
    tables = [
        {key: value for key, value in reversed(asdict(rule).items()) if value} for rule in rules
    ]
    return tomlkit.dumps({"rules": tables})
