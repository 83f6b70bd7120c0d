"""The narrowest config that would change a recorded decision, tried before it is offered."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import tomlkit

from guard_gateway.config.allowed import as_table
from guard_gateway.config.endpoints import parse_endpoint
from guard_gateway.config.schema import UserRule
from guard_gateway.config.worktrees import main_checkout
from guard_gateway.datatypes.decision import BY_POLICY, Decision, Verdict
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.pipeline.approvals import STRICT, strict
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.reports import connections
from guard_gateway.reports.fitting import Trial, exact_choices, exact_rules, literal, useful_rules
from guard_gateway.reports.replay import Replayer
from guard_gateway.store.evidence import evidence_of
from guard_gateway.store.records import Record
from guard_gateway.workspace.folders import Scene

# No rule that is added to the config outranks these.
_CHANGED_AT_THE_SOURCE = {
    "user-rule": "Change or remove that [[rules]] entry in your config.",
    "project-rule": "Change or remove that [[rules]] entry in the project's .guard.toml. "
    "A session that is open keeps it.",
    "server-list": "Change `allow` or `deny` under that server's name in [servers].",
    "model-failure": "`on_failure` under [classifier] decides what happens then.",
}
_ASK_ADMIN = " No setting of yours changes it; ask your administrator."


class Remedy(NamedTuple):
    """A sentence, and the TOML that it introduces, if there is any. The TOML is all printable.

    `rules` are those that `guard allow` may write, before it limits them to a scope.
    """

    advice: str
    toml: str = ""
    rules: tuple[UserRule, ...] = ()
    is_allowed: bool = False


def remedy(record: Record, cache: SettingsCache) -> Remedy:
    if record.stage == "checkpoint":
        return Remedy("`guard undo --list` shows what can be undone here.")
    if record.event == "sandbox":
        return _for_sandbox(record, cache)
    if record.event == "result":
        return _unless_managed(_for_result(record), record, cache)
    evidence = evidence_of(record)
    if evidence is None:
        return Remedy("The call's content was not kept, so no rule can be fitted to it.")
    if record.stage == "failure":
        return Remedy("No setting changes this; the reason above names the fix.")
    if record.rule in ("repeated-call", "tool-changed"):
        off = _offer("To switch this rule off:", [UserRule(rule=record.rule, verdict="allow")])
        policy = cache.get(evidence.scene.project, record.host).policy
        found = policy.finding(record.rule, "")
        return Remedy(BY_POLICY + _ASK_ADMIN) if found and found.managed else off
    replayer, settings = Replayer(cache), cache.get(evidence.scene.project, record.host)
    if settings.error:
        return Remedy(f"No rule can be tried while the config is broken. {settings.error}")

    def trial(rules: Sequence[UserRule], effects: Sequence[Effect]) -> Decision:
        some = evidence._replace(effects=tuple(effects))
        decision = replayer.decide(record, some, cache.with_rules(settings, rules))
        return strict(decision, settings.config)

    tool = literal("/".join(filter(None, (evidence.server, record.tool))))
    return _for_call(trial, evidence.effects or (Effect(Kind.NOTHING),), tool, evidence.scene)


def _for_call(trial: Trial, effects: Sequence[Effect], tool: str, scene: Scene) -> Remedy:
    now = trial((), effects)
    if now.verdict is Verdict.ALLOW:
        for effect in sorted(effects, key=lambda each: each.kind is Kind.NOTHING):
            for rule in exact_choices(effect, tool, scene):
                if trial(asking := [replace(rule, verdict="ask")], effects).verdict.stops:
                    offer = _offer("Your config now allows this. To be asked:", asking)
                    return offer._replace(is_allowed=True)
        return Remedy("Your config now allows this.", is_allowed=True)
    if any(each.managed for each in now.findings):
        return Remedy(BY_POLICY + _ASK_ADMIN)
    if hard := sorted({each.rule for each in now.findings if each.tier == "hard"}):
        rules = [UserRule(rule=each, verdict="ask") for each in hard]
        if trial(rules, effects).verdict is Verdict.ASK:
            return _offer("A hard rule can only be lowered for every call. To be asked:", rules)
    is_deferred = not now.verdict.stops or now.rule == STRICT.rule
    if rules := (useful_rules if is_deferred else exact_rules)(trial, effects, tool, scene):
        here = [
            replace(each, project=scene.project and main_checkout(scene.project)) for each in rules
        ]
        advice = "To allow calls like this:" if is_deferred else "To allow this call:"
        return _offer(advice, here)._replace(rules=tuple(rules))
    for finding in now.findings:
        if change := _CHANGED_AT_THE_SOURCE.get(finding.rule):
            return Remedy(f"{finding.harm} {change}")
    if now.findings and now.findings[0].tier == "user":
        return Remedy(f"Your own settings decide `{now.rule}`; `guard config` lists them.")
    soft = sorted({each.rule for each in now.findings if each.tier == "soft"})
    by_id = [UserRule(rule=each, verdict="allow") for each in soft]
    if by_id and not trial(by_id, effects).verdict.stops:
        return _offer("No rule can single this call out. To allow all like it:", by_id)
    return Remedy("No short list of narrow rules would change this.")


def _for_sandbox(record: Record, cache: SettingsCache) -> Remedy:
    if (rule := connections.rule_for(record)) is None:
        return Remedy("`[sandbox]` in your config says what the sandbox lets through.")
    config = cache.get(record.project, record.host).config
    if not connections.may_be_granted(parse_endpoint(record.subject), config):
        return Remedy("The managed policy sets `[sandbox] allow`. Ask your administrator.")
    offer = _offer("To let the sandbox connect there, with no restart:", [rule])
    return offer._replace(rules=(rule,), is_allowed=connections.is_allowed(rule, config))


def _for_result(record: Record) -> Remedy:
    about = json.loads(record.evidence)
    if record.rule is None:
        return Remedy("This result passed.")
    if record.rule == "secret-in-result":
        return Remedy("A secret is redacted unless you approved the read or its file is committed.")
    if about.get("paths"):
        paths = {"paths": {"unscreened": list(map(literal, about["paths"]))}}
        return Remedy("To stop screening this:", tomlkit.dumps(paths))
    if about.get("server", "").isprintable() and about.get("server"):
        servers = {"servers": {about["server"]: {"screen": False}}}
        return Remedy("To stop screening this server:", tomlkit.dumps(servers))
    return Remedy(
        "Screening can be lifted for files, by `unscreened` under [paths], or for an MCP server."
    )


def _unless_managed(offer: Remedy, record: Record, cache: SettingsCache) -> Remedy:
    """No way to stop screening is offered where the managed policy has a say in it."""
    managed = cache.get(record.project, record.host).config.managed
    if not managed or record.rule != "planted-instruction":
        return offer
    about = json.loads(record.evidence)
    server = ("servers", about.get("server", ""), "screen")
    key = ("paths", "unscreened") if about.get("paths") else server
    is_shut = "screening" in managed.locked or key in managed.keys
    return Remedy(BY_POLICY + _ASK_ADMIN) if is_shut else offer


def _offer(advice: str, rules: Sequence[UserRule]) -> Remedy:
    return Remedy(advice, as_toml(rules))


def as_toml(rules: Sequence[UserRule]) -> str:
    return tomlkit.dumps({"rules": list(map(as_table, rules))})
