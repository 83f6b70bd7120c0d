"""The rule that `guard allow` writes for a connection that the sandbox refused."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from guard_gateway.config.endpoints import Endpoint, listed_by, parse_endpoint
from guard_gateway.config.schema import Config, UserRule
from guard_gateway.store.records import Record

# Only a rule with this very name opens the network: `tool = "*"` does not.
_TOOL = "guard-sandbox"


def rule_for(record: Record) -> UserRule | None:
    """None unless the name was kept, and refused only for want of being listed."""
    if record.rule == "sandbox-network":
        with suppress(ValueError):
            return UserRule("allow", tool=_TOOL, target=str(parse_endpoint(record.subject)))
    return None


def is_allowed(rule: UserRule, config: Config) -> bool:
    return parse_endpoint(rule.target or "").is_in(allowed_endpoints(config))


def allowed_endpoints(config: Config, session_rules: Iterable[UserRule] = ()) -> list[Endpoint]:
    """`[sandbox] allow`, and what `guard allow` has added."""
    return [*listed_by(config.sandbox.allow), *granted_endpoints(config, session_rules)]


def granted_endpoints(config: Config, session_rules: Iterable[UserRule] = ()) -> list[Endpoint]:
    return [x for x in _granted((*config.rules, *session_rules)) if may_be_granted(x, config)]


def may_be_granted(endpoint: Endpoint, config: Config) -> bool:
    """No rule goes beyond a managed policy's list."""
    managed = config.managed
    if managed is None or ("sandbox", "allow") not in managed.keys:
        return True
    return endpoint.is_in(listed_by(managed.config.sandbox.allow))


def _granted(rules: Iterable[UserRule]) -> Iterator[Endpoint]:
    for rule in rules:
        if (rule.verdict, rule.tool) == ("allow", _TOOL) and rule.ends > time.time():
            with suppress(ValueError):
                yield parse_endpoint(rule.target or "")
