"""Adds to effects what needs their text or the machine, so that judging them needs neither."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from guard_gateway.analysis.tampering import SelfProtection
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Paths
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.effects import Effect, Kind, Source, Trait
from guard_gateway.datatypes.facts import IN_PASSING, Memory
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.policy.tags import PATH_KINDS
from guard_gateway.redaction import secrets
from guard_gateway.redaction.secret_values import is_random
from guard_gateway.screening.destinations import destination_of, is_plain_page, page_of
from guard_gateway.workspace.authorship.branches import owns_worktree
from guard_gateway.workspace.files import text_on_disk
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.git.status import is_tracked
from guard_gateway.workspace.places import SECRET_PLACES, is_secret_variable, places_of

_OUTWARD = frozenset({Kind.SEND, Kind.FETCH, Kind.REMOTE, Kind.QUERY})
_METADATA_HOSTS = ("169.254.169.254", "169.254.170.2", "metadata.google.internal", "fd00:ec2::254")
_LOGIN_HEADER = r"(?i)(-H|--header=)?(authorization|[\w-]{0,30}(key|token)):"
_SERVICES_OF_PROGRAM = {
    "gh": ("github.com", "githubusercontent.com"),
    "glab": ("gitlab.com",),
    "gcloud": ("googleapis.com", "run.app"),
    "az": ("azure.com", "microsoft.com", "windows.net"),
}
_GENERIC_WORDS = frozenset(
    {"api", "key", "token", "secret", "auth", "access", "password", "pass", "app", "client", "com"}
    | {"admin", "prod", "test", "dev", "user", "service", "private", "bearer", "session"}
)


def inspect(
    effects: Sequence[Effect],
    action: Action,
    scene: Scene,
    memory: Memory,
    footprint: Footprint,
    folders: Folders,
) -> tuple[Effect, ...]:
    """`effects` with further traits and sources, and with a TAMPER effect for each that tampers."""
    inspector = _Inspector(scene, memory)
    inspected = [inspector.complete(effect) for effect in effects]
    inspected += _deletions(effects)
    return tuple(SelfProtection(scene, footprint, folders).review(inspected, action))


def _deletions(effects: Sequence[Effect]) -> Iterable[Effect]:
    """What the requests among `effects` delete, whichever client sends them."""
    for effect in effects:
        if effect.kind is Kind.SEND and Trait.LOCAL not in effect.traits:
            from guard_gateway.programs.web_apis import deletion_in

            if how := deletion_in(effect.target, effect.text or ""):
                traits, origin = frozenset({Trait.DESTRUCTIVE}), (effect.command, effect.via)
                yield Effect(Kind.REMOTE, effect.target, traits, "", frozenset(), *origin, how)


class _Inspector:
    def __init__(self, scene: Scene, memory: Memory) -> None:
        self._scene = scene
        self._memory = memory
        self._real_sources: dict[frozenset[Source], frozenset[Source]] = {}
        self._literals: dict[tuple[str, ...] | str, frozenset[Source]] = {}

    def complete(self, effect: Effect) -> Effect:
        # The same thousands of sources may flow into each of many files.
        if (sources := self._real_sources.get(effect.sources)) is None:
            sources = frozenset(each for each in effect.sources if not self._is_fixture(each))
            self._real_sources[effect.sources] = sources
        traits = set(effect.traits)
        if effect.kind is Kind.WRITE and effect.text:
            traits.update(_written_traits(effect.target, effect.text, effect.sources))
        if effect.kind is Kind.READ and effect.text:
            traits.update(_written_traits("", effect.text, frozenset()))
        if effect.kind in PATH_KINDS and self._is_in_own_worktree(effect.target):
            traits.add(Trait.OWN_WORKTREE)
        if effect.kind in (Kind.SEND, Kind.FETCH):
            sources |= self._spelt_out_secrets(effect)
        if effect.kind in _OUTWARD or Trait.PUSH in traits:
            traits.update(self._outward_traits(effect, sources))
        if traits == effect.traits and sources == effect.sources:
            return effect
        return replace(effect, traits=frozenset(traits), sources=sources)

    def _is_fixture(self, source: Source) -> bool:
        """Whether a file only looks like a credential, since the project has committed it."""
        if source.origin != "file":
            return False
        looks, would_if_committed = (
            places_of(source.name, self._scene, Paths(), committed=committed) & SECRET_PLACES
            for committed in (False, True)
        )
        return bool(looks) and not would_if_committed and is_tracked(source.name)

    def _is_in_own_worktree(self, path: str) -> bool:
        holders = [root for root in self._scene.worktrees if is_within(path, root)]
        return bool(holders) and owns_worktree(max(holders, key=len), self._memory)

    def _spelt_out_secrets(self, effect: Effect) -> frozenset[Source]:
        if effect.command not in self._literals:
            self._literals[effect.command] = _literals(" ".join(effect.command))
        # One text may go to thousands of addresses.
        if (text := effect.text or "") not in self._literals:
            self._literals[text] = _literals(text)
        return self._literals[effect.command] | self._literals[text] | _literals(effect.target)

    def _outward_traits(self, effect: Effect, sources: frozenset[Source]) -> Iterable[Trait]:
        destination = destination_of(effect.target)
        host = destination.partition("/")[0]
        if any(each in effect.target[:80].lower() for each in _METADATA_HOSTS):
            yield Trait.METADATA
        if any(source.origin == "literal" for source in sources):
            yield Trait.SECRET_TEXT
        tokens = [source for source in sources if self._may_be_secret(source)]
        if tokens and all(_belongs_to(source, host, effect.command) for source in tokens):
            yield Trait.OWN_SERVICE
        recall = self._memory.recall
        if recall("flagged") is not None:
            yield Trait.AFTER_FLAGGED
            named_as = recall("flagged", destination) if destination else None
            only_reads = effect.kind in (Kind.FETCH, Kind.QUERY) and not sources
            if named_as == IN_PASSING and only_reads and is_plain_page(effect.target):
                named_as = recall("flagged", page_of(effect.target))
            if named_as is not None and recall("named", destination) is None:
                yield Trait.FLAGGED_DESTINATION

    def _may_be_secret(self, source: Source) -> bool:
        if source.origin == "variable":
            return is_secret_variable(source.name)
        # Which files are secret depends on the config, so none is ever taken for a service's key.
        return source.origin not in ("download", "decoded", "listing")


def _literals(text: str) -> frozenset[Source]:
    return frozenset(Source("literal", secret.kind) for secret in secrets.find_secrets(text))


def _belongs_to(source: Source, host: str, command: Sequence[str]) -> bool:
    """Whether `host` is the service that issued a token."""
    if source.origin not in ("variable", "literal", "credential"):
        return False
    program = source.name.partition(" ")[0] if source.origin == "credential" else ""
    if services := _SERVICES_OF_PROGRAM.get(program) or secrets.services_of(source.name):
        return any(host == each or host.endswith(f".{each}") for each in services)
    if source.origin == "literal":
        # A password typed into the call has no known issuer, and is most likely meant for it.
        return source.name != "private-key"
    # ACME_API_KEY belongs to api.acme.com, but not to acme.evil.example.
    owner = host.split(".")[-2:][0].replace("-", "")
    words = [w for w in re.split(r"[^a-z0-9]+", source.name.lower()) if w not in _GENERIC_WORDS]
    if not words:
        # A name like API_TOKEN has no issuer, so what counts is that it is used to log in.
        uses = [word for word in command if source.name in word]
        return bool(uses) and all(re.match(_LOGIN_HEADER, word) for word in uses)
    return bool(owner) and owner in (*words, "".join(words))


def _is_issued(secret: secrets.Secret, text: str) -> bool:
    value = text[secret.start : secret.end]
    if secret.kind == "password" or "abcdefghij" in value.lower():
        return False
    return secret.kind != "secret" or is_random(value)


def _written_traits(path: str, text: str, sources: frozenset[Source]) -> Iterable[Trait]:
    found = secrets.find_secrets(text)
    markers = len(secrets.MARKER.findall(text))
    if not found and not markers:
        return
    before = text_on_disk(path) if os.path.isabs(path) else ""
    known = [before[secret.start : secret.end] for secret in secrets.find_secrets(before)]
    kept = {text[secret.start : secret.end] for secret in found}
    if found:
        yield Trait.SECRET_TEXT
    # Source code is full of made-up passwords, so those only keep an edit from being routine.
    keys = {text[each.start : each.end] for each in found if _is_issued(each, text)}
    if keys - set(known):
        yield Trait.NEW_SECRET
    had = len(secrets.MARKER.findall(before))
    if markers > had:
        # Prose may quote a marker, and a file that holds some may gain more, or be copied.
        quotes = had or path.endswith((".md", ".rst", ".adoc"))
        copied = (text_on_disk(each.name) for each in sources if each.origin == "file")
        if not kept.issuperset(known) or not (quotes or any(map(secrets.MARKER.search, copied))):
            yield Trait.MARKER
