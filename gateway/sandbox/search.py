"""Finds the files that globs and places stand for. A mount needs a path, not a pattern."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from guard_gateway.config.schema import Config
from guard_gateway.config.shipped import shipped_table
from guard_gateway.workspace.folders import Scene, is_within
from guard_gateway.workspace.globs import has_wildcard, names_of
from guard_gateway.workspace.places import is_secret

_SECRET_LISTS = ("key-store", "credential", "credential-unless-committed")
# These hold most of a large tree's files, and none of the user's own.
_NOT_SEARCHED = frozenset({".git", "node_modules", "site-packages", "__pycache__", ".cache"})
# Deep enough for ~/code/project/.env.
_HOME_DEPTH = 3


def expand(globs: Iterable[str], folder: str | None, home: str) -> Iterator[str]:
    """The paths that exist and match. A relative glob starts at `folder`, if there is one."""
    for each in map(without_content, globs):
        if each == "~" or each.startswith("~/"):
            each = glob.escape(home) + each[1:]
        elif not os.path.isabs(each):
            if folder is None:
                continue
            each = os.path.join(glob.escape(folder), each)
        # Most lead into a folder that is not there, and compiling a glob takes far longer.
        if not os.path.lexists(os.path.dirname(re.split(r"[*?\[]", each, maxsplit=1)[0])):
            continue
        # A folder's real name may look like a glob.
        found = glob.glob(each, recursive=True, include_hidden=True)
        yield from map(os.path.normpath, found or filter(os.path.lexists, [each]))


def without_content(pattern: str) -> str:
    """`x` for `x/**`, since a mount covers all that is in a folder."""
    return pattern.removesuffix("/**") or "/"


def is_anchored(pattern: str) -> bool:
    return pattern.startswith(("/", "~"))


def place_globs(*places: str) -> list[str]:
    """The shipped globs of these places, without their exceptions."""
    listed = (each for place in places for each in shipped_table("places")["places"][place])
    return [each for each in listed if not each.startswith(("!", "/proc/"))]


def candidates(roots: Iterable[str], globs: Sequence[str], depth: int = -1) -> Iterator[str]:
    """The paths under `roots` whose last name may match. That is far quicker than a whole match."""
    endings = {names_of(without_content(each))[-1:] for each in globs} - {()}
    plain = {name for (name,) in endings if not has_wildcard(name)}
    # In a fixed order, so that a second search finds it compiled.
    wild = sorted(name for (name,) in endings if name not in plain)
    pattern = re.compile("|".join(map(fnmatch.translate, wild)) or "$^")
    waiting = [(root, depth) for root in roots]
    while waiting:
        folder, left = waiting.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if (name := entry.name.lower()) in plain or pattern.match(name):
                        yield entry.path
                    enters = left != 1 and entry.name not in _NOT_SEARCHED
                    if enters and entry.is_dir(follow_symlinks=False):
                        waiting.append((entry.path, left - 1))
        except OSError:
            continue


def credential_files(scene: Scene, config: Config, checkouts: Sequence[str]) -> Iterator[str]:
    """Those in the usual places, anywhere in `checkouts`, and near the top of the home."""
    shipped = place_globs(*_SECRET_LISTS)
    globs = [*shipped, *config.paths.secret]
    homes = [scene.home] if scene.home != os.sep else []
    found = {
        *expand((each.replace("/**/", "/*/") for each in shipped), scene.home, scene.home),
        *candidates(checkouts, globs),
        *candidates(homes, globs, _HOME_DEPTH),
    }
    for path in found:
        # A folder goes whole only if all in it is secret: `.env` may be a virtual environment.
        probes = (path, os.path.join(path, "any")) if os.path.isdir(path) else (path,)
        # A link named like a credential store may lead anywhere.
        is_too_wide = is_within(scene.home, os.path.realpath(path))
        if not is_too_wide and all(is_secret(each, scene, config) for each in probes):
            yield path
