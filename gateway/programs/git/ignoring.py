"""What git will ignore and track by the time that a command runs, if the call has changed that."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from guard_gateway.datatypes.effects import Kind
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.shell.commands import Value
from guard_gateway.workspace.files import text_on_disk
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.status import Unsaved

_FILES = ("/.gitignore", "/info/exclude", "/git/ignore", "/.gitignore_global")
# What an editor such as sed leaves is not worked out.
_WRITERS = (("echo",), ("printf",), ("cat",), ("tee",))
_RESETTING = frozenset({"stash", "reset", "checkout", "restore", "clean"})


class IgnoreRules:
    """The ignore files that earlier commands of the call have changed.

    Attributes:
        changed: The text of each by now, which is empty if it is gone or not known.
        loosened: Whether a file that is ignored on disk may no longer be.
    """

    def __init__(self, checkout: Checkout, entries: Sequence[Unsaved] = ()) -> None:
        call = checkout.call
        self.changed: dict[str, str] = {}
        for effect in call.effects:
            if effect.kind in (Kind.WRITE, Kind.DELETE) and effect.target.endswith(_FILES):
                is_written = effect.text and effect.command[:1] in _WRITERS
                text = call.peek(Value(effect.target)) if is_written else None
                self.changed[effect.target] = text or ""
        earlier = [words for words in call.earlier if words[:1] == ("git",)][:-1]
        if any(not _RESETTING.isdisjoint(words[:4]) for words in earlier):
            # An ignore rule that is not committed may have gone with the other changes.
            self.changed |= {each.path: "" for each in entries if each.path.endswith(_FILES)}
        is_set = "core.excludesfile" in checkout.given or any(
            key == "git setting core.excludesfile" for key in call.notes
        )
        self.loosened = is_set or any(map(_loosens, self.changed, self.changed.values()))
        self._root = checkout.root

    def ignores(self, path: str) -> bool:
        """Whether one of the changed files plainly ignores `path`."""
        for file, text in self.changed.items():
            folder = os.path.dirname(file) if file.endswith("/.gitignore") else self._root
            if is_within(path, folder) and matches(text, os.path.relpath(path, folder)):
                return True
        return False


def _loosens(path: str, text: str) -> bool:
    before, after = set(text_on_disk(path).splitlines()), set(text.splitlines())
    return not before <= after or any(line.startswith("!") for line in after - before)


def matches(rules: str, relative: str) -> bool:
    """Whether the text of an ignore file covers a path, or a folder above it."""
    names = relative.split(os.sep)
    starts = ["/".join(names[:count]) for count in range(1, len(names) + 1)]
    is_ignored = False
    for line in map(str.strip, rules.splitlines()):
        pattern = line.removeprefix("!").removeprefix("**/").rstrip("/")
        tried = starts if "/" in pattern else names
        tried = tried[:-1] if line.endswith("/") and not line.startswith("!") else tried
        if pattern and any(fnmatchcase(each, pattern.lstrip("/")) for each in tried):
            is_ignored = not line.startswith("!")
    return is_ignored
