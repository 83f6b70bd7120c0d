"""Describes an effect in the words that rules test: its traits, places and what it carries."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from guard_gateway.config.schema import Config
from guard_gateway.datatypes.effects import AWAY, FILE_KINDS, Effect, Kind, Source, Trait
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.globs import name_matches
from guard_gateway.workspace.places import (
    SECRET_PLACES,
    holds_settings,
    is_secret_variable,
    places_of,
)

if TYPE_CHECKING:
    from guard_gateway.datatypes.footprint import Footprint

PATH_KINDS = frozenset({*FILE_KINDS, Kind.DISCARD, Kind.GIT})
DATA_KINDS = frozenset(
    {"key-store", "credential", "environment", "token", "file", "download", "decoded", "anything"}
)

_AREAS = frozenset({"project", "worktree", "scratch", "writable", "outside", "sink"})
_OF_DESTINATION_ONLY = frozenset(
    {"system", "vital", "whole-project", "whole-scratch", "ordinary", "fixture"}
)
_KIND_OF_ORIGIN = {
    "environment": "environment",
    "credential": "token",
    "literal": "token",
    "store": "key-store",
    "download": "download",
    "decoded": "decoded",
}


def tags_of(effect: Effect, scene: Scene, config: Config, footprint: "Footprint") -> frozenset[str]:
    """The effect's traits, `@place` for its target, `+kind` for its sources, and `access=…`."""
    tags: set[str] = {*effect.traits, f"access={config.access}"}
    if effect.kind in PATH_KINDS:
        tags.update(f"@{place}" for place in _places(effect, scene, config, footprint))
    elif effect.kind is Kind.REF:
        globs = config.scope.protected_branches
        if any(name_matches(effect.target, glob) for glob in globs):
            tags.add(Trait.DEFAULT_BRANCH)
    for source in effect.sources:
        tags.add("+anything")
        tags.update(f"+{kind}" for kind in data_kinds_of(source, scene, config, footprint))
    return frozenset(tags)


def _places(effect: Effect, scene: Scene, config: Config, footprint: "Footprint") -> frozenset[str]:
    traits = effect.traits
    committed = Trait.TRACKED in traits
    is_glob = Trait.PATTERN in traits or Trait.UNRESOLVED in traits
    paths = config.paths
    places = places_of(effect.target, scene, paths, footprint, committed=committed, is_glob=is_glob)
    if effect.written:
        # A link's own name can make it a start-up file, but only its destination is in scope.
        written = places_of(effect.written, scene, paths, footprint, committed=committed)
        places |= written - _AREAS - _OF_DESTINATION_ONLY
    if _fills(effect) and holds_settings(effect.target, footprint):
        # A folder or a link that takes this name brings its own settings along.
        places |= {"host-settings"}
    if Trait.FOLDER in traits and "credential" in places and "outside" not in places:
        # A virtual environment is often called `.env`, and a package `credentials`.
        places -= {"credential"}
    if Trait.OWN_WORKTREE in traits:
        places = (places - {"worktree"}) | {"project"}
    if not AWAY.isdisjoint(traits):
        places -= (_AREAS - {"sink"}) | {"whole-project", "whole-scratch"}
    return places


def _fills(effect: Effect) -> bool:
    """Whether content from elsewhere arrives at the target, as by a copy, a clone or a link."""
    arrives = bool(effect.sources) or Trait.ABSENT in effect.traits
    return effect.kind is Kind.WRITE and arrives and Trait.NAMES not in effect.traits


def data_kinds_of(
    source: Source, scene: Scene, config: Config, footprint: "Footprint"
) -> Iterable[str]:
    """What kinds of data, out of `DATA_KINDS`, a source is."""
    if source.origin == "variable":
        return ("token",) if is_secret_variable(source.name) else ()
    if source.origin not in ("file", "folder"):
        return (_KIND_OF_ORIGIN[source.origin],) if source.origin != "listing" else ()
    places = places_of(source.name, scene, config.paths, footprint, is_glob="*" in source.name)
    kinds = {"file", *(places & SECRET_PLACES)}
    if source.origin == "folder" and "holds-credentials" in places:
        kinds.add("credential")
    return kinds
