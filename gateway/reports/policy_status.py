"""The managed policy, as `guard config` and `guard status` show it."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from guard_gateway.config.schema import ManagedPolicy


def describe_policy(managed: ManagedPolicy) -> str:
    locked = f"; locks {', '.join(managed.locked)}" if managed.locked else ""
    return f"{', '.join(managed.files)} ({managed.digest}){locked}"


def policy_lines(managed: ManagedPolicy) -> Iterator[str]:
    yield f"Managed policy: {describe_policy(managed)}."
    for rule in _rules(managed):
        yield f"The policy's rule: {json.dumps(rule, ensure_ascii=False)}"
    for note in managed.refused:
        yield f"Overruled by the policy: {note}."


def policy_as_json(managed: ManagedPolicy) -> dict[str, Any]:
    return {
        "files": managed.files,
        "hash": managed.digest,
        "locked": managed.locked,
        "rules": _rules(managed),
        "overruled": managed.refused,
    }


def _rules(managed: ManagedPolicy) -> list[dict[str, Any]]:
    rules = (asdict(rule) for tier in managed.tiers for rule in tier.rules)
    return [{key: value for key, value in rule.items() if value} for rule in rules]
