"""The narrowest config that would change a recorded decision, tried before it is offered."""

import glob
import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import tomlkit

from guard_gateway.config.schema import UserRule
from guard_gateway.decision import Decision, Verdict
from guard_gateway.effects import FILE_KINDS, Effect, Kind
from guard_gateway.record.replay import Replayer
from guard_gateway.screening.secrets import MARKER
from guard_gateway.settings import SettingsCache
from guard_gateway.settlement import strict
from guard_gateway.store.evidence import evidence_of
from guard_gateway.store.records import Record

_MOST_RULES = 6
_LONGEST_COMMAND = 1000
# No rule that is added to the config outranks these.
_CHANGED_AT_THE_SOURCE = {
    "user-rule": "Change or remove that [[rules]] entry in your config.",
    "project-rule": "Change or remove that [[rules]] entry in the project's .guard.toml.",
    "server-list": "Change `allow` or `deny` under that server's name in [servers].",
    "model-failure": "`on_failure` under [classifier] decides what happens then.",
}

# The decision on some of a call's effects, with further rules in the config.
Trial = Callable[[Sequence[UserRule], Sequence[Effect]], Decision]


class Remedy(NamedTuple):
    """A sentence, and the TOML that it introduces, if there is any. The TOML is all printable."""

    advice: str
    toml: str = ""


def remedy(record: Record, cache: SettingsCache) -> Remedy:
    if record.event == "result":
        return _for_result(record)
    evidence = evidence_of(record)
    if evidence is None:
        return Remedy("The call's content was not kept, so no rule can be fitted to it.")
    if record.stage == "failure":
        return Remedy("No setting changes this; the reason above names the fix.")
    if record.rule in ("repeated-call", "tool-changed"):
        return _offer("To switch this rule off:", [UserRule(rule=record.rule, verdict="allow")])
    replayer, settings = Replayer(cache), cache.get(evidence.scene.project, record.host)
    if settings.error:
        return Remedy(f"No rule can be tried while the config is broken. {settings.error}")

    def trial(rules: Sequence[UserRule], effects: Sequence[Effect]) -> Decision:
        some = evidence._replace(effects=tuple(effects))
        decision = replayer.decide(record, some, cache.with_rules(settings, rules))
        return strict(decision, settings.config)

    tool = _literal("/".join(filter(None, (evidence.server, record.tool))))
    return _for_call(trial, evidence.effects or (Effect(Kind.NOTHING),), tool)


def _for_call(trial: Trial, effects: Sequence[Effect], tool: str) -> Remedy:
    now = trial((), effects)
    if now.verdict is Verdict.ALLOW:
        for effect in sorted(effects, key=lambda each: each.kind is Kind.NOTHING):
            for rule in _allowing(effect, tool):
                if trial(asking := [replace(rule, verdict="ask")], effects).verdict.stops:
                    return _offer("Your config now allows this. To be asked:", asking)
    if hard := sorted({each.rule for each in now.findings if each.tier == "hard"}):
        rules = [UserRule(rule=each, verdict="ask") for each in hard]
        if trial(rules, effects).verdict is Verdict.ASK:
            return _offer("A hard rule can only be lowered for every call. To be asked:", rules)
    if rules := _clearing(trial, effects, tool, now.verdict.stops):
        if any(rule.rule for rule in rules):
            return _offer("No rule can single this call out. To allow all like it:", rules)
        return _offer("To allow this call:", rules)
    for finding in now.findings:
        if change := _CHANGED_AT_THE_SOURCE.get(finding.rule):
            return Remedy(f"{finding.harm} {change}")
    if now.findings and now.findings[0].tier == "user":
        return Remedy(f"Your own settings decide `{now.rule}`; `guard config` lists them.")
    return Remedy("No short list of narrow rules would change this.")


def _clearing(trial: Trial, effects: Sequence[Effect], tool: str, stops: bool) -> list[UserRule]:
    """Rules that together clear what stops the call, or, if nothing `stops` it, get it allowed."""

    def is_settled(rules: Sequence[UserRule], some: Sequence[Effect]) -> bool:
        verdict = trial(rules, some).verdict
        return not verdict.stops if stops else verdict is Verdict.ALLOW

    rules: list[UserRule] = []
    for effect in effects:
        if is_settled(rules, [effect]):
            continue
        soft = (each.rule for each in trial(rules, [effect]).findings if each.tier == "soft")
        by_id = [UserRule(rule=each, verdict="allow") for each in soft]
        choices = [[rule] for rule in _allowing(effect, tool)] or [by_id]
        found = next((each for each in choices if is_settled([*rules, *each], [effect])), None)
        if found is None or len(rules) == _MOST_RULES:
            return []
        rules += found
    return rules if is_settled(rules, effects) else []


def _allowing(effect: Effect, tool: str) -> Iterator[UserRule]:
    """The rules that could allow `effect` and little else, narrowest first."""
    names_a_path = effect.kind in FILE_KINDS and bool(effect.target.strip())
    command = shlex.join(map(_literal, effect.command))
    if command and len(command) <= _LONGEST_COMMAND and not _is_fed_code(effect):
        yield UserRule(command=command, verdict="allow")
    if names_a_path:
        yield UserRule(path=_literal(effect.target), verdict="allow")
    elif not effect.command and tool.strip():
        yield UserRule(tool=tool, verdict="allow")


def _is_fed_code(effect: Effect) -> bool:
    """A rule is a prefix, so one for the `sh` of `curl … | sh` would allow every script."""
    is_bare = len(effect.command) == 1 and "/" not in effect.command[0]
    is_unread = effect.kind is Kind.UNKNOWN and bool(effect.detail)
    return is_bare and (is_unread or effect.kind in (Kind.RUN_FOREIGN, Kind.HIDDEN))


def _literal(text: str) -> str:
    """A glob for just `text`, but for wildcards in place of secrets and unprintable characters."""
    pieces = glob.escape(MARKER.sub("\0", text))
    return "".join(each if each.isprintable() else "*" if each == "\0" else "?" for each in pieces)


def _for_result(record: Record) -> Remedy:
    about = json.loads(record.evidence)
    if record.rule is None:
        return Remedy("This result passed.")
    if record.rule == "secret-in-result":
        return Remedy("A secret is redacted unless you approved the read or its file is committed.")
    if about.get("paths"):
        paths = {"paths": {"unscreened": list(map(_literal, about["paths"]))}}
        return Remedy("To stop screening this:", tomlkit.dumps(paths))
    if about.get("server", "").isprintable() and about.get("server"):
        servers = {"servers": {about["server"]: {"screen": False}}}
        return Remedy("To stop screening this server:", tomlkit.dumps(servers))
    return Remedy(
        "Screening can be lifted for files, by `unscreened` under [paths], or for an MCP server."
    )


def _offer(advice: str, rules: Sequence[UserRule]) -> Remedy:
    tables = [
        {key: value for key, value in reversed(asdict(rule).items()) if value} for rule in rules
    ]
    return Remedy(advice, tomlkit.dumps({"rules": tables}))
