"""`guard rules`: the rules, and what each gives under the config that applies here."""

import difflib
import os
from argparse import ArgumentParser, Namespace

from guard_gateway.action import Action
from guard_gateway.cli.explanation import COLOURS
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import UsageError
from guard_gateway.config.schema import UserRule
from guard_gateway.decision import Verdict
from guard_gateway.pipeline import Pipeline
from guard_gateway.policy.judgement import Policy
from guard_gateway.policy.rule import Rule, shipped_rules
from guard_gateway.policy.user_rules import describe

_HEADINGS = {
    "hard": "Hard rules. No approval, model or project file clears one.",
    "soft": "Soft rules. You can approve a call, or allow its command in your config.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="show this rule in full")


def run(args: Namespace) -> int:
    pipeline = Pipeline(args.folders, record=False, budget=False)
    settings = pipeline.settings(Action.shell(""))
    if settings.error:
        raise settings.error
    page = Page(os.path.expanduser("~"))
    rules = {rule.id: rule for rule in (*shipped_rules(), *pipeline.registry.rules)}
    if args.id is not None:
        if args.id not in rules:
            nearest = difflib.get_close_matches(args.id, rules, n=1, cutoff=0.4)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else "`guard rules` lists them."
            raise UsageError(f"there is no rule `{args.id}`. {hint}")
        _show(page, rules[args.id], settings.policy)
        return 0
    width = max(map(len, rules))
    for tier, heading in _HEADINGS.items():
        page.say(heading, "bold")
        for rule in rules.values():
            if rule.tier == tier:
                _list(page, rule, settings.policy, width)
        page.say()
    _list_own(page, "Your rules", settings.config.rules)
    _list_own(page, "This project's rules, which can only tighten", settings.config.project_rules)
    page.say("`guard rules ID` shows a rule's safer way and examples.")
    return 0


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
