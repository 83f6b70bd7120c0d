"""Reaches folders without following a link, which a sandboxed agent may have planted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SUPPORTED = os.scandir in os.supports_fd and os.open in os.supports_dir_fd
NO_LINK = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
TO_LIST = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | NO_LINK
# Passing through a folder needs no right to list it.
_TO_PASS = TO_LIST | getattr(os, "O_PATH", 0)


def open_folder(path: str, *, make: bool = False) -> int:
    """A descriptor of the absolute `path`, for `dir_fd`. Raises OSError if a link is on the way."""
    descriptor = os.open("/", _TO_PASS)
    try:
        for name in filter(None, path.split("/")):
            try:
                inner = os.open(name, _TO_PASS, dir_fd=descriptor)
            except FileNotFoundError:
                if not make:
                    raise
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
                inner = os.open(name, _TO_PASS, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def parent_of(path: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
    """The folder that holds `path`, and its name there."""
    folder, _, name = path.rpartition("/")
    descriptor = open_folder(folder, make=make)
    try:
        yield descriptor, name
    finally:
        os.close(descriptor)


def status_in(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None
