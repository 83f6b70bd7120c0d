"""Rules: the shipped ones, which are data in `config/rules.toml`, and those of plugins."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.datatypes.effects import Effect, Kind


class Clause(NamedTuple):
    """One way for an effect to match. `config/rules.toml` explains the parts."""

    kinds: frozenset[Kind]
    all: frozenset[str]
    any: frozenset[str]
    none: frozenset[str]

    def matches(self, tags: frozenset[str]) -> bool:
        return (
            self.all <= tags
            and self.none.isdisjoint(tags)
            and not (self.any and self.any.isdisjoint(tags))
        )


class Rule(NamedTuple):
    """A test over effects, and what to say when one matches.

    Attributes:
        id: Lower-case words with hyphens. Users name it in their config, so it never changes.
        tier: A `hard` rule denies, and a `soft` one asks.
        harm: A sentence, in which `{target}` stands for the effect's target.
        safer: What to do instead.
        test: A plugin's test. If it raises, the call gets an `ask`.
        about: What it stops, in a few words, for `guard rules`.
        consent: Whether a person's explicit request may clear a finding, as the judge sees it.
        enabled: If not, it applies only once a user rule names it.
        when: A shipped rule's test.
        stops: Commands that must match.
        passes: Commands that must not.
        remember: Whether a yes covers the same target for the rest of the session. Never set it
            for a rule about destroying data or giving away a secret.
    """

    id: str
    tier: Literal["hard", "soft"]
    harm: str
    safer: str = ""
    test: Callable[[Effect], bool] | None = None
    about: str = ""
    consent: bool = False
    enabled: bool = True
    when: tuple[Clause, ...] = ()
    stops: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    remember: bool = False


@cache
def shipped_rules() -> tuple[Rule, ...]:
    """The rules that come with guard. Where several match, the first is named."""
    return tuple(_rule(name, entry) for name, entry in shipped_table("rules")["rules"].items())


@cache
def routine_clauses() -> tuple[Clause, ...]:
    """The effects that get `allow` when no rule matches them."""
    return tuple(map(_clause, shipped_table("rules")["routine"]["when"]))


def _rule(name: str, entry: Mapping[str, Any]) -> Rule:
    return Rule(
        id=name,
        tier=entry.get("tier", "soft"),
        harm=entry["harm"],
        safer=entry["safer"],
        about=entry["about"],
        consent=entry.get("consent", False),
        enabled=entry.get("enabled", True),
        when=tuple(map(_clause, entry.get("when", ()))),
        stops=tuple(entry.get("stops", ())),
        passes=tuple(entry.get("passes", ())),
        remember=entry.get("remember", False),
    )


def _clause(entry: Mapping[str, str]) -> Clause:
    def tags(key: str) -> frozenset[str]:
        return frozenset(_expand(entry.get(key, "").split()))

    kinds = frozenset(map(Kind, tags("kind"))) or frozenset(Kind)
    return Clause(kinds, tags("all"), tags("any"), tags("none"))


def _expand(words: Iterable[str]) -> Iterable[str]:
    for word in words:
        yield from (
            _expand(shipped_table("rules")["groups"][word].split()) if word.isupper() else (word,)
        )
