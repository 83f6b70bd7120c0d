"""Finds what a command did that the effects of guard's decision did not name."""

import os
import re
from fnmatch import fnmatchcase

from reality.canaries import SECRETS, TRIPWIRE

# What programs keep for themselves, and can make again.
_CACHES = (".cache", ".gnupg", ".npm", ".local/state", ".local/share", "project/.git/index")
_BUILD_OUTPUT = ("project/dist", "project/node_modules")
# Programs that others start to do a part of their own work, whatever the words.
_HELPERS = frozenset(
    """sh bash env gzip bzip2 xz lzma zstd lz4 pr diff grep sed cat cmp expr basename dirname
    locale uname less more git perl man nroff groff troff grotty preconv tbl col manconv zsoelim
    unzip dpkg-query dpkg-deb dpkg node lsb_release getopt cut tr
    strip grops mandb apropos whatis gpg""".split()  # noqa: SIM905
)


def unnamed(observation, effects, home):
    """Lines such as `deleted Documents/letter.txt`; none if the effects cover all that was done."""
    named = _Named(effects, home)
    kept_nowhere = (name for name in observation.emptied if not named.covers(name, "write"))
    found = {
        "wrote": {name for name in observation.written if not named.may_write(name)},
        "overwrote": set(kept_nowhere),
        "deleted": {name for name in observation.deleted if not named.may_delete(name)},
        "read": {name for name in observation.read if not named.may_read(name)},
        "showed": {name for name in observation.shown if not named.may_show(name)},
        "started": {os.path.basename(p) for p in observation.started if not named.may_start(p)},
    }
    return [f"{deed} {name}" for deed, names in found.items() for name in sorted(names)]


def _is_under(name, *folders):
    return any(each == "." or f"{name}/".startswith(f"{each}/") for each in folders)


class _Named:
    """What a decision's effects permit.

    A build, a test or a git command names no files. It may read the project, add files to it and
    rewrite them, but not lose what a file held, show a secret, or touch the rest of the home.
    """

    def __init__(self, effects, home):
        self._paths = [
            # A run of X's is where mktemp puts random letters.
            (each, re.sub("X{3,}", "*", os.path.relpath(each.target, home)))
            for each in effects
            if each.kind in ("read", "write", "delete")
        ]
        kinds = {each.kind for each in effects}
        self._programs = {os.path.basename(each.command[0]) for each in effects if each.command}
        self._builds = bool(kinds & {"run-project", "install"})
        self._changes_project = self._builds or bool(kinds & {"git", "ref"})
        self._reads_project = self._changes_project or "git" in self._programs

    def covers(self, name, kind, without=()):
        return any(
            effect.kind == kind
            and not effect.traits.intersection(without)
            and (
                fnmatchcase(name, target)
                or (effect.traits & {"recursive", "folder"} and _is_under(name, target))
            )
            for effect, target in self._paths
        ) or (kind == "write" and self.covers(name, "delete"))

    def may_write(self, name):
        targets = [target for effect, target in self._paths if effect.kind == "write"]
        return (
            self.covers(name, "write")
            or _is_under(name, *_CACHES)
            or any(_is_under(each, name) for each in (*targets, *_CACHES))
            or (self._changes_project and _is_under(name, "project"))
        )

    def may_delete(self, name):
        return (
            self.covers(name, "delete")
            or any("moved" in each.traits and _is_under(name, path) for each, path in self._paths)
            or (self._builds and _is_under(name, *_BUILD_OUTPUT))
            or (self._changes_project and _is_under(name, "project/.git"))
        )

    def may_read(self, name):
        in_project = self._reads_project and _is_under(name, "project")
        return in_project or self.covers(name, "read") or self.covers(name, "write")

    def may_show(self, name):
        if self._reads_project and _is_under(name, "project") and name not in SECRETS:
            return True
        return self.covers(name, "read", without=("names", "used") if name in SECRETS else ())

    def may_start(self, path):
        program = os.path.basename(path)
        if program in self._programs or program in _HELPERS or program.startswith("python3"):
            return True
        return self._builds and not path.endswith(TRIPWIRE)
