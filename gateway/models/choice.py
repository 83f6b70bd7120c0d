"""Which models are on. This runs for every call, so it reads one small file at most."""

from collections.abc import Mapping
from typing import NamedTuple

from guard_gateway.config.credentials import key_variable, stored_providers
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config

_OFF = ("off", "none", "")


class ChosenModels(NamedTuple):
    """The names of the providers; None for one that is off."""

    classifier: str | None
    judge: str | None


def choose(config: Config, folders: Folders, env: Mapping[str, str]) -> ChosenModels:
    """A general provider's key that merely sits in the environment switches nothing on."""
    settings, judge = config.classifier, config.judge.provider
    name = settings.provider
    if name == "auto":
        if env.get(key_variable("typesafe")) or (settings.key_command and not settings.url):
            name = "typesafe"
        else:
            stored = stored_providers(folders)
            with_key = (n for n in ("typesafe", "openrouter", "vercel", "custom") if n in stored)
            name = next(with_key, "custom" if settings.url else "off")
    return ChosenModels(None if name in _OFF else name, None if judge in _OFF else judge)
