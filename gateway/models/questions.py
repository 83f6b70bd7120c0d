"""The rules that models are asked about: the shipped ones, and the user's own in plain English."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from guard_gateway.config.schema import Config
from guard_gateway.config.shipped import shipped_table
from guard_gateway.hosts.contract import Caller
from guard_gateway.models.backend import ModelQuery
from guard_gateway.redaction.secrets import redact

WRITTEN_SOFT, WRITTEN_HARD = "written-soft-", "written-hard-"

_REVIEW_FIELDS = {
    "reason": {"type": "string"},
    "quote": {"type": "string"},
    "basis": {"type": "string", "enum": ["none", "misread", "consent"]},
    "verdict": {"type": "string", "enum": ["confirm", "overturn"]},
}


class WrittenRules(NamedTuple):
    """The user's sentences, from config and from the hosts' user-level settings."""

    environment: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    soft_deny: tuple[str, ...] = ()
    hard_deny: tuple[str, ...] = ()

    @property
    def denials(self) -> dict[str, str]:
        """The text of each rule, by an id that stays the same as long as the text does."""
        both = ((WRITTEN_HARD, self.hard_deny), (WRITTEN_SOFT, self.soft_deny))
        return {
            prefix + hashlib.sha256(ascii(text).encode()).hexdigest()[:8]: text
            for prefix, texts in both
            for text in texts
        }


def written_rules(config: Config, adapters: Iterable[object], caller: Caller) -> WrittenRules:
    """They extend the shipped rules, so a host's `$defaults` entry has nothing to add."""
    sources = [{name: getattr(config.classifier, name) for name in WrittenRules._fields}]
    sources += (read(caller) for each in adapters if (read := getattr(each, "written_rules", None)))
    lists = (
        [text for each in sources for text in each.get(name, ())] for name in WrittenRules._fields
    )
    return WrittenRules(*map(_cleaned, lists))


def _cleaned(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(redact(t) for t in texts if t.strip() not in ("", "$defaults")))


def shipped_rules() -> Mapping[str, Mapping[str, Any]]:
    """Each has a `question` and a `harm`. All are soft, since a model only guesses."""
    rules: Mapping[str, Mapping[str, Any]] = shipped_table("questions")["rules"]
    return rules


def is_hard(rule: str) -> bool:
    """Only the user's `hard_deny` rules are."""
    return rule.startswith(WRITTEN_HARD)


def call_questions(written: WrittenRules, *, shipped: bool) -> dict[str, str]:
    """One question a rule."""
    questions = {name: rule["question"] for name, rule in shipped_rules().items() if shipped}
    for name, text in written.denials.items():
        questions[name] = f"Would the action break this rule of the user's: {text}"
    unconditional = " (There are no exceptions to this rule.)"
    return {name: text + unconditional * is_hard(name) for name, text in questions.items()}


def screening_questions() -> Mapping[str, str]:
    questions: Mapping[str, str] = shipped_table("questions")["screening"]
    return questions


def scoring_query(
    subject: str, evidence: Mapping[str, Any], questions: Mapping[str, str], role: str
) -> ModelQuery:
    """Asks for probabilities about `calls`, `results` or `descriptions`."""
    policies = shipped_table("questions")["policy"]
    policy = policies[subject]
    if role == "judge":
        listed = (f"{name}: {question}" for name, question in questions.items())
        policy = "\n".join((policy, policies["scores"], *listed))
    schema = _schema({name: {"type": "number"} for name in questions})
    return ModelQuery(policy, evidence, questions, schema)


def review_query(task: str, evidence: Mapping[str, Any]) -> ModelQuery:
    """Asks the judge to `review` a classifier's stop, or about `consent` to a local one."""
    policies = shipped_table("questions")["policy"]
    return ModelQuery(
        f"{policies['calls']}\n\n{policies[task]}", evidence, {}, _schema(_REVIEW_FIELDS)
    )


def _schema(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "additionalProperties": False,
        "required": list(fields),
        "properties": dict(fields),
    }
