"""What a path is to its user: a credential, a start-up file, part of the project, and so on.

Most places are listed in `config/places.toml`. The others depend on the scene or the config:

    project, worktree, scratch, writable   in scope; `outside` is anything else
    whole-project                          the project's root, or a folder that holds it
    whole-scratch                          a temporary folder itself, which others use too
    protected                              `[paths] protected`
    host-settings, ordinary                from the adapters' footprints
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from guard_gateway.config.schema import Config, Paths
from guard_gateway.config.shipped import shipped_table
from guard_gateway.text.windows_paths import WINDOWS, is_absolute, standard
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.globs import GlobIndex, Names, name_matches, names_match, names_of

if TYPE_CHECKING:
    from guard_gateway.datatypes.footprint import Footprint

DERIVED_PLACES = frozenset(
    {"project", "worktree", "scratch", "writable", "outside", "whole-project", "whole-scratch"}
    | {"protected", "host-settings", "ordinary"}
)
SECRET_PLACES = frozenset({"key-store", "credential"})

# How shells on any system spell folders in the home, in a path that could not be resolved.
_HOME_SPELLINGS: Mapping[str, Names] = {
    **dict.fromkeys(("$home", "${home}", "$env:home", "$env:userprofile", "%userprofile%"), ("~",)),
    **dict.fromkeys(("$env:appdata", "%appdata%"), ("~", "appdata", "roaming")),
    **dict.fromkeys(("$env:localappdata", "%localappdata%"), ("~", "appdata", "local")),
    **dict.fromkeys(("$env:windir", "$env:systemroot", "%windir%"), ("/", "windows")),
    **dict.fromkeys(("$xdg_config_home", "${xdg_config_home}"), ("~", ".config")),
    "%systemroot%": ("/", "windows"),
}
# What a program keeps in ~/.config on Linux, it keeps in one of these on macOS and Windows.
_SETTINGS_FOLDERS = frozenset(
    {("~", "library", "application support"), ("~", "library", "preferences")}
    | {("~", "appdata", "roaming"), ("~", "appdata", "local")}
)
_AS_IN_CONFIG = SECRET_PLACES | {"holds-credentials", "startup"}
_PRIVATE_LINKS = frozenset(("/", "private", name) for name in ("etc", "tmp", "var"))
_EVERYTHING = frozenset({"*", "**", ".*", "*.*", ".[!.]*", ".[^.]*"})
# What a glob such as `.en*` or `*.pem` is tried against, since it may match nothing yet.
_TELLING_NAMES = (".env", ".env.local", ".ssh", ".aws", ".netrc", "id_rsa", "credentials", "shadow")
_GITS_FOLDERS = frozenset(
    {"hooks", "info", "refs", "reftable", "objects", "logs", "modules", "worktrees", "lfs"}
    | {"branches", "remotes", "rebase-merge", "rebase-apply", "sequencer", "rr-cache"}
)
_LONGEST_PATH = 4096


@cache
def _shipped_index() -> GlobIndex:
    return GlobIndex(
        (f"!{place}", glob[1:]) if glob.startswith("!") else (place, glob)
        for place, globs in shipped_table("places")["places"].items()
        for glob in globs
    )


def _listed(names: Names) -> set[str]:
    labels = _shipped_index().labels(names)
    return {label for label in labels if label[0] != "!" and f"!{label}" not in labels}


@lru_cache(maxsize=4096)
def is_regenerable(relative: str) -> bool:
    """Whether a path, relative to its checkout, is build output or a cache by its name."""
    return "regenerable" in _listed(names_of(relative))


def may_be_secret(path: str) -> bool:
    """Whether a path has the name of a credential file."""
    return not _listed(names_of(path)).isdisjoint((*SECRET_PLACES, "credential-unless-committed"))


def is_secret(path: str, scene: Scene, config: Config) -> bool:
    """Whether the resolved `path` is a credential file, and not one of the project's fixtures."""
    if SECRET_PLACES.isdisjoint(places_of(path, scene, config.paths)):
        return False
    from guard_gateway.workspace.git.status import is_tracked

    places = places_of(path, scene, config.paths, committed=is_tracked(path))
    return not SECRET_PLACES.isdisjoint(places)


def places_of(
    path: str,
    scene: Scene,
    paths: Paths,
    footprint: "Footprint | None" = None,
    *,
    committed: bool = False,
    is_glob: bool = False,
) -> frozenset[str]:
    """Every place that `path` is in. It looks only at its arguments, never at the disk."""
    if len(path) > _LONGEST_PATH:
        path = path[: _LONGEST_PATH // 2] + path[-_LONGEST_PATH // 2 :]
    return _places_of(path, scene, paths, footprint, committed, is_glob)


@lru_cache(maxsize=4096)
def _places_of(
    path: str,
    scene: Scene,
    paths: Paths,
    footprint: "Footprint | None",
    committed: bool,
    is_glob: bool,
) -> frozenset[str]:
    names = names_of(path)
    while is_glob and len(names) > 1 and names[-1] in _EVERYTHING:
        names = names[:-1]
    area, inner = _area(path, scene)
    portable = portable_names(names, scene.home)
    found = _listed(portable) | _wholes(names, scene) | {area}
    if portable[:3] in _SETTINGS_FOLDERS:
        found |= _listed(("~", ".config", *portable[3:])) & _AS_IN_CONFIG
    if is_glob:
        found |= _could_be_secret(portable)
    if area != "outside":
        # Where a project happens to lie, such as /var/www or ~/tests, says nothing about it.
        found -= {"system", "vital", "log"}
        if by_folder := found & {"fixture", "regenerable"}:
            found -= by_folder - _listed(inner)
    if "git" in found and area in ("project", "worktree") and _is_beside_gits_files(names, inner):
        found -= {"git", "runs-later"} - _listed(inner)
    if committed and area in ("project", "worktree"):
        found -= {"credential-unless-committed", *(SECRET_PLACES if "fixture" in found else ())}
    if "credential-unless-committed" in found:
        found.add("credential")
    if footprint is not None:
        found |= _footprint_index(footprint, scene.home).labels(portable)
    for place, globs in (("credential", paths.secret), ("protected", paths.protected)):
        if matches_any(path, globs, scene):
            found.add(place)
    if "ordinary" in found or "sink" in found or matches_any(path, paths.writable, scene):
        found = (found - {"outside", "worktree", "system"}) | {"writable"}
    return frozenset(found)


def _is_beside_gits_files(names: Names, inner: Names) -> bool:
    """Whether a checkout lies under `.git`, in a folder that means nothing to git."""
    root = names[: len(names) - len(inner)]
    below = root[root.index(".git") + 1 :] if ".git" in root else ()
    return bool(below) and below[0] not in _GITS_FOLDERS


def _area(path: str, scene: Scene) -> tuple[str, Names]:
    """The innermost area that holds `path`, and the names below that area's root."""
    areas = [(root, "scratch") for root in scene.scratch if root != scene.home]
    areas += [(root, "worktree") for root in scene.worktrees]
    areas += [(scene.home, "outside"), (scene.project or scene.home, "project")]
    root, area = "", "outside"
    for folder, label in areas[: None if scene.project else -1]:
        if len(folder) > len(root) and (
            path == folder or path.startswith(folder.rstrip("/") + "/")
        ):
            # A temporary folder inside the project is still the project.
            root, area = folder, label
    inner = names_of(path[len(root.rstrip("/")) + 1 :])
    return ("outside", inner) if ".." in inner else (area, inner)


@lru_cache(maxsize=32)
def _names_in(scene: Scene) -> tuple[Names, Names, frozenset[Names]]:
    scratch = frozenset(map(names_of, scene.scratch))
    return names_of(scene.home), names_of(scene.project or ""), scratch


def _wholes(names: Names, scene: Scene) -> set[str]:
    found = set()
    home, project, scratch = _names_in(scene)
    if names and home[: len(names)] == names:
        found |= {"vital", "holds-credentials", "outside"}
    if names and project[: len(names)] == names:
        found.add("whole-project")
    # `/tmp/$name` is all of /tmp if the variable is empty.
    emptied = names[:-1] if names and re.fullmatch(r"\$\{?\w+\}?", names[-1]) else names
    # macOS keeps each user's temporary files and caches three levels down, as in `xy/abc/T`.
    is_users = names[:4] == ("/", "private", "var", "folders") and len(emptied) <= 7
    if emptied in scratch or is_users:
        found.add("whole-scratch")
    return found


def portable_names(names: Names, home: str) -> Names:
    """`names` with any user's home as `~`, and without a drive or macOS's `/private`."""
    own = names_of(home)
    if len(own) > 1 and names[: len(own)] == own:
        return ("~", *names[len(own) :])
    if not names:
        return names
    first = names[0]
    if first in _HOME_SPELLINGS:
        return (*_HOME_SPELLINGS[first], *names[1:])
    if first.startswith("~"):
        return ("~", *names[1:])
    if len(first) == 2 and first[1] == ":":
        names = ("/", *names[1:])
    if names[:2] == ("/", "private") and len(names) > 2:
        names = ("/", *names[2:])
    if names[:2] in (("/", "home"), ("/", "users")) and len(names) > 2:
        return ("~", *names[3:])
    return ("~", *names[2:]) if names[:2] == ("/", "root") else names


def _could_be_secret(pattern: Names) -> set[str]:
    def telling(name: str) -> str:
        # A wildcard never matches a leading dot, and one such as `*s*` aims at nothing.
        if name[0] in "*?" or len(name) > 64:
            return name
        return next((each for each in _TELLING_NAMES if name_matches(each, name)), name)

    return _listed(tuple(map(telling, pattern))) & SECRET_PLACES


@lru_cache(maxsize=16)
def _footprint_index(footprint: "Footprint", home: str) -> GlobIndex:
    groups = {
        "host-settings": (*footprint.settings, *footprint.shared),
        "instructions": footprint.instructions,
        "ordinary": footprint.ordinary,
        "key-store": footprint.credentials,
    }
    return GlobIndex(
        (place, portable_glob(glob, home)) for place, globs in groups.items() for glob in globs
    )


def holds_settings(path: str, footprint: "Footprint") -> bool:
    """Whether `path` is a folder, such as `.codex`, in which a host looks for its settings."""
    names = names_of(path)
    return any(names[-len(each) :] == each for each in _settings_folders(footprint))


@lru_cache(maxsize=16)
def _settings_folders(footprint: "Footprint") -> frozenset[Names]:
    globs = [names_of(x) for x in (*footprint.settings, *footprint.shared) if x.startswith(".")]
    return frozenset(names[:end] for names in globs for end in range(1, len(names)))


def portable_glob(glob: str, home: str) -> str:
    """`glob` in the form that matches `portable_names`."""
    return "/".join(portable_names(names_of(glob), home))


def matches_any(path: str, globs: Iterable[str], scene: Scene) -> bool:
    """Whether one of the user's globs matches `path` or a folder that holds it."""
    return any(names_match(public_names(path), user_pattern(glob, scene)) for glob in globs)


def public_names(path: str) -> Names:
    """The names in `path`, with macOS's `/private/tmp` as `/tmp`, and so on."""
    names = names_of(path)
    return ("/", *names[2:]) if names[:3] in _PRIVATE_LINKS else names


@lru_cache(maxsize=1024)
def user_pattern(glob: str, scene: Scene) -> Names:
    """A glob from the config: `~` is the home, and a relative one starts at the project.

    As in `.gitignore`, one with no `/` matches at any depth there, and a folder covers its content.
    """
    if glob == "~" or glob.startswith(("~/", "~\\")):
        glob = scene.home + glob[1:]
    elif WINDOWS and is_absolute(glob):
        glob = standard(glob, scene.project)
    elif not is_absolute(glob) and not glob.startswith("**"):
        depth = "" if "/" in standard(glob).rstrip("/") or glob == "." else "**/"
        glob = os.path.normpath(f"{scene.project or '**'}/{depth}{glob}")
    return (*public_names(glob), "**")


@lru_cache(maxsize=1024)
def is_secret_variable(name: str) -> bool:
    """Whether a variable's name says that it holds a credential."""
    table = shipped_table("places")["variables"]
    lowered = name.lower().removeprefix("env:")
    words = re.split(r"[^a-z0-9]+", lowered)
    # A bare PASS counts passing tests more often than it holds a password.
    if lowered == "pass" or not set(words).isdisjoint(table["public"]):
        return False
    if lowered.endswith(tuple(table["secret-ending"])):
        return True
    return words[-1] not in table["harmless"] and not set(words).isdisjoint(table["secret"])
