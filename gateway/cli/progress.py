"""A progress bar on stderr, where that is a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from guard_gateway.terminal import console

T = TypeVar("T")


def with_progress(items: Iterable[T], description: str) -> Iterable[T]:
    from rich.progress import track

    out = console(stderr=True)
    return track(items, description, console=out, transient=True) if out.is_terminal else items
