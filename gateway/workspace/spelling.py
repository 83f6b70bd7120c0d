"""Paths as the disk spells them, so that two names of one file compare as equal.

Whether case counts is a matter of each folder, not of the system: macOS has volumes that respect
it, and Linux has some that do not. So each folder is asked.
"""

import os
import string
from collections.abc import Collection
from contextlib import suppress

from guard_gateway.text.windows_paths import WINDOWS, split_root, standard
from guard_gateway.workspace.globs import folded

# The letters on which all file systems agree.
_OTHER_CASE = bytes.maketrans(
    string.ascii_letters.encode(), string.ascii_letters.swapcase().encode()
)
# macOS joins this volume's folders to the root with firmlinks, which do not show as links.
_DATA_VOLUME = "/System/Volumes/Data"


def _is_there(path: str) -> bool:
    try:
        return os.path.lexists(path) if WINDOWS else os.access(path, os.F_OK, follow_symlinks=False)
    except ValueError:
        return False


def _in_other_case(name: str) -> str:
    return name.encode(errors="surrogatepass").translate(_OTHER_CASE).decode(errors="surrogatepass")


class Speller:
    """Looks at each folder once, so it serves one call. The root folder is `""`."""

    def __init__(self) -> None:
        self._exact: set[str] = set()
        self._stored: dict[str, dict[str, str]] = {}
        self._lenient: dict[str, bool] = {}

    def stored(self, folder: str, name: str) -> str:
        """What the file that `name` opens in `folder` is called there."""
        if folder in self._exact:
            return name
        if folder not in self._stored:
            if not _is_there(f"{folder}/{_in_other_case(name)}"):
                self._exact.add(folder)
                return name
            if name.isascii() and name.lower() == name.upper() and "~" not in name:
                return name
            self._stored[folder] = _names_in(folder)
        stored = self._stored[folder]
        if found := stored.get(name) or stored.get(folded(name)):
            return found
        # A short name, such as PROGRA~1, is in no listing.
        is_short = WINDOWS and "~" in name
        return os.path.basename(os.path.realpath(f"{folder}/{name}")) if is_short else name

    def among(self, made: Collection[str], folder: str, name: str) -> str:
        """Which of the files that are about to be `made` in `folder` the name would open."""
        if folder not in self._lenient:
            self._lenient[folder] = folder not in self._exact and _ignores_case(folder)
        if not self._lenient[folder]:
            return name
        wanted = folded(name)
        return next((each for each in made if folded(each) == wanted), name)


def _names_in(folder: str) -> dict[str, str]:
    """The names in a folder, by themselves and by their folded form."""
    try:
        names = os.listdir(folder + "/")
    except OSError:
        return {}
    return {folded(name): name for name in names} | {name: name for name in names}


def _ignores_case(path: str) -> bool:
    """Whether the nearest name at or above `path` that exists is found in another case too."""
    while "/" in path:
        folder, _, name = path.rpartition("/")
        if (other := _in_other_case(name)) != name and _is_there(path):
            return _is_there(f"{folder}/{other}") and other not in _names_in(folder).values()
        path = folder
    return WINDOWS


def joined(folder: str, name: str) -> str:
    """The path of `name` in `folder`, by its usual way in."""
    path = f"{folder}/{name}"
    if folder == _DATA_VOLUME:
        with suppress(OSError, ValueError):
            return f"/{name}" if os.path.samefile(path, f"/{name}") else path
    return path


def real_path(path: str) -> str:
    """`os.path.realpath`, in guard's spelling and the disk's case."""
    path = standard(os.path.realpath(standard(path)))
    spelt, rest = split_root(path) if WINDOWS else ("", path)
    speller = Speller()
    for name in filter(None, rest.split("/")):
        spelt = joined(spelt, speller.stored(spelt, name))
    return spelt if "/" in spelt else spelt + "/"
