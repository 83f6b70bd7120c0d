"""Declares config keys together with the text that documents them."""

from collections.abc import Callable
from dataclasses import MISSING, field
from typing import Any


def key(
    default: Any = MISSING,
    about: str = "",
    *,
    minimum: float | None = None,
    maximum: float | None = None,
) -> Any:
    """A dataclass field. pydantic reads the description and the bounds from its metadata."""
    metadata = {"description": about, "ge": minimum, "le": maximum}
    return field(default=default, metadata={k: v for k, v in metadata.items() if v is not None})


def table(factory: Callable[[], Any]) -> Any:
    """A field that holds a TOML table."""
    return field(default_factory=factory)
