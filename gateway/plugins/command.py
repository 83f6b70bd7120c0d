"""One subcommand of `guard`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class Command(NamedTuple):
    """`configure` adds its arguments. `run` returns the exit code, and may raise GuardError.

    The namespace that `run` gets also has `folders`, guard's config and state folders.
    """

    name: str
    summary: str
    configure: Callable[["ArgumentParser"], None]
    run: Callable[["Namespace"], int]
