"""Leaves out the rules that have expired, or are for another project."""

import math
import os
import time
from collections.abc import Iterable
from dataclasses import replace

from guard_gateway.config.schema import Config, UserRule


def in_force(config: Config, project: str | None) -> Config:
    """`config` with the rules that apply in `project` now."""
    return replace(
        config,
        rules=rules_in_force(config.rules, project),
        project_rules=rules_in_force(config.project_rules, project),
    )


def rules_in_force(rules: Iterable[UserRule], project: str | None) -> tuple[UserRule, ...]:
    now = time.time()
    return tuple(rule for rule in rules if now < rule.ends and _is_for(rule, project))


def next_expiry(config: Config) -> float:
    """When the first of its rules ends."""
    return min((rule.ends for rule in all_rules(config)), default=math.inf)


def all_rules(config: Config) -> tuple[UserRule, ...]:
    """The user's, the project's and the managed policy's."""
    tiers = config.managed.tiers if config.managed else ()
    return (*config.rules, *config.project_rules, *(rule for x in tiers for rule in x.rules))


def _is_for(rule: UserRule, project: str | None) -> bool:
    if rule.project is None or project is None:
        return rule.project is None
    from guard_gateway.config.worktrees import main_checkout

    return main_checkout(os.path.expanduser(rule.project)) == main_checkout(project)
