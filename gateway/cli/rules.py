"""`guard rules`: the rules, and what each gives under the config that applies here."""

import difflib
import json
import os
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from guard_gateway.cli.explanation import COLOURS
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import UsageError
from guard_gateway.config.schema import UserRule
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Verdict
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.policy.evaluate import Policy
from guard_gateway.policy.rule import Rule, shipped_rules
from guard_gateway.policy.user_rules import describe
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.queries import only_start
from guard_gateway.text.terminal import plugins_aside

_HEADINGS = {
    "hard": "Hard rules. No approval, model or project file clears one.",
    "soft": "Soft rules. You can approve a call, or allow its command in your config.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="show this rule in full")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    with plugins_aside():
        pipeline = Pipeline(args.folders, record=False, budget=False)
        settings = pipeline.settings(Action.shell(""))
    if settings.error:
        raise settings.error
    managed = settings.config.managed
    demanded = tuple(rule for tier in managed.tiers for rule in tier.rules) if managed else ()
    own = tuple(rule for rule in settings.config.rules if rule not in demanded)
    page = Page(os.path.expanduser("~"))
    rules = {rule.id: rule for rule in (*shipped_rules(), *pipeline.registry.rules)}
    if args.id is not None:
        if (name := only_start(args.id, rules)) is None:
            nearest = difflib.get_close_matches(args.id, rules, n=1, cutoff=0.4)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else "`guard rules` lists them."
            raise UsageError(f"there is no rule `{args.id}`. {hint}")
        if args.json:
            print(json.dumps(_as_json(rules[name], settings.policy)))
        else:
            _show(page, rules[name], settings.policy)
        return 0
    if args.json:
        listed = {
            "rules": [_as_json(rule, settings.policy) for rule in rules.values()],
            "user_rules": list(map(_own_json, own)),
            "project_rules": list(map(_own_json, settings.config.project_rules)),
        }
        if managed:
            listed["policy_rules"] = list(map(_own_json, demanded))
        print(json.dumps(listed))
        return 0
    width = max(map(len, rules))
    for tier, heading in _HEADINGS.items():
        page.say(heading, "bold")
        for rule in rules.values():
            if rule.tier == tier:
                _list(page, rule, settings.policy, width)
        page.say()
    _list_own(page, "The managed policy's rules", demanded)
    _list_own(page, "Your rules", own)
    _list_own(page, "This project's rules, which can only tighten", settings.config.project_rules)
    page.say("`guard rules ID` shows a rule's safer way and examples.")
    return 0


def _as_json(rule: Rule, policy: Policy) -> dict[str, Any]:
    """`verdict` is None for a rule that is off."""
    about = {"id": rule.id, "tier": rule.tier, "verdict": policy.verdict_of(rule)}
    texts = {"about": rule.about, "harm": _harm(rule), "safer": rule.safer}
    return about | texts | {"stops": rule.stops, "passes": rule.passes}


def _own_json(rule: UserRule) -> dict[str, Any]:
    given = {name: value for name, value in asdict(rule).items() if value not in (None, "", False)}
    return {name: redact(v) if isinstance(v, str) else v for name, v in given.items()}


def _list(page: Page, rule: Rule, policy: Policy, width: int) -> None:
    verdict = policy.verdict_of(rule)
    label = f"{verdict or 'off':<5}{rule.id:<{width}}  "
    page.say(
        rule.about or _harm(rule), COLOURS[verdict] if verdict else "dim", label=label, indent=2
    )


def _list_own(page: Page, heading: str, rules: tuple[UserRule, ...]) -> None:
    if rules:
        page.say(heading, "bold")
        for rule in rules:
            reason = f": {rule.reason}" if rule.reason else ""
            page.say(describe(rule) + reason, COLOURS[Verdict(rule.verdict)], indent=2)
        page.say()


def _show(page: Page, rule: Rule, policy: Policy) -> None:
    page.say(f"{rule.id}: a {rule.tier} rule, {policy.verdict_of(rule) or 'off'} here", "bold")
    fields = [("about", rule.about), ("harm", _harm(rule)), ("safer", rule.safer)]
    fields += [("matches", example) for example in rule.stops]
    fields += [("not", example) for example in rule.passes]
    for label, text in fields:
        if text:
            page.say(text, "dim", label=f"{label:<9}", indent=2)


def _harm(rule: Rule) -> str:
    return rule.harm.replace("{target}", "TARGET").replace("{data}", "DATA")
