"""Changing a table's provider without handing it the settings of the one before."""

from collections.abc import Iterable, Mapping
from typing import Any

from guard_gateway.config.credentials import key_variable
from guard_gateway.config.errors import UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.models.backend import ModelBackend
from guard_gateway.models.choice import choose
from guard_gateway.models.endpoints import all_backends

_OF_ONE_PROVIDER = ("model", "url", "key_command")


def require_provider(role: str, name: object, plugged: Iterable[ModelBackend]) -> None:
    """Raises UsageError unless `name` may stand in `role`'s table."""
    names = [each.name for each in all_backends(plugged).values() if each.role == role]
    names += ["auto", "off"] if role == "classifier" else ["off"]
    if name not in names:
        # The name is not repeated, since it may be a key.
        raise UsageError(f"`{role}.provider` is one of {', '.join(names)}. Nothing was changed.")


def left_behind(
    role: str, name: str | None, config: Config, folders: Folders, env: Mapping[str, str]
) -> dict[str, Any]:
    """The dotted keys, with their values, that must go when the provider becomes `name`.

    Kept, they would send one provider's key to another. They go on the way to `off` too, after
    which nothing would tell whose they were; so what is set while off is for the next provider.
    """
    settings = getattr(config, role)
    before = getattr(choose(config, folders, env), role)
    unchanged = (name or type(settings)().provider) in (settings.provider, before)
    same_vendor = key_variable(before or "") == key_variable(name or "") != ""
    if before is None or unchanged or same_vendor:
        return {}
    values = {f"{role}.{key}": getattr(settings, key) for key in _OF_ONE_PROVIDER}
    return {key: value for key, value in values.items() if value}
