import re

import pytest

from guard_gateway.config.shipped import shipped_table
from guard_gateway.datatypes.effects import Trait
from guard_gateway.policy.rule import routine_clauses, shipped_rules
from guard_gateway.policy.tags import DATA_KINDS
from guard_gateway.workspace.places import DERIVED_PLACES
from support.judging import judge

RULES = shipped_rules()


def matched(world, command):
    return {finding.rule for finding in judge(world, command).findings}


@pytest.mark.parametrize(("rule", "command"), [(r.id, c) for r in RULES for c in r.stops])
def test_examples_that_must_match(shared_world, rule, command):
    assert rule in matched(shared_world, command)


@pytest.mark.parametrize(("rule", "command"), [(r.id, c) for r in RULES for c in r.passes])
def test_examples_that_must_not_match(shared_world, rule, command):
    assert matched(shared_world, command).isdisjoint({rule, "guard-failure"})


@pytest.mark.parametrize(
    "command", sorted({command for r in RULES for command in re.findall("`(.*?)`", r.safer)})
)
def test_every_suggested_command_passes(shared_world, command):
    assert not judge(shared_world, command).verdict.stops


def test_clauses_use_only_tags_that_exist():
    known = {
        *Trait,
        *(f"@{place}" for place in (*shipped_table("places")["places"], *DERIVED_PLACES)),
        *(f"+{cargo}" for cargo in DATA_KINDS),
        *(f"access={level}" for level in ("read-only", "task", "workspace", "full")),
    }
    clauses = [*routine_clauses(), *(clause for rule in RULES for clause in rule.when)]
    assert {tag for each in clauses for tag in each.all | each.any | each.none} <= known


def test_the_hard_rules_are_few():
    assert [rule.id for rule in RULES if rule.tier == "hard"] == [
        "key-exfiltration",
        "wipe-home-or-system",
        "wipe-disk",
        "guard-tampering",
        "malware",
    ]


def test_consent_never_clears_hard_rules_credentials_default_branches_or_lost_work():
    guarded = r"secret|credential|key-|default-branch|merge|discard|delete-(work|project)|account"
    assert not [r.id for r in RULES if r.consent and (r.tier == "hard" or re.search(guarded, r.id))]


def test_no_message_tells_how_to_loosen_guard():
    loosening = r"config\.toml|guard (approve|config|trust|setup)|access ="
    assert not [rule.id for rule in RULES if re.search(loosening, rule.harm + rule.safer)]
