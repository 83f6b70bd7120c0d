"""The files that a command would stage without naming them, and the keys that they hold."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.programs.git.ignoring import IgnoreRules, matches
from guard_gateway.shell.commands import Value
from guard_gateway.workspace.files import has_wildcard, text_on_disk
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.status import Unsaved, committed_text, unsaved_work
from guard_gateway.workspace.places import is_regenerable, may_be_secret

# Past these, only names are looked at, and the command is no longer routine.
_MAX_FILES = 500
_MAX_TEXT = 4 << 20
_MAX_WALKED = 20_000
# These hold settings as often as tokens, so their content decides.
_OFTEN_PLAIN = ("/.npmrc", "/.envrc", "/.flaskenv")
_STAGED = "git would stage it"


def weigh_staging(
    checkout: Checkout, pathspecs: Sequence[Value], *, new: bool, ignored: bool = False
) -> None:
    """Report what is staged under `pathspecs`, or anywhere: edits, `new` files, `ignored` ones."""
    call = checkout.call
    if not checkout.root:
        return
    wanted, unwanted = _patterns(checkout, pathspecs)
    entries = [
        each
        for each in _candidates(checkout, ignored=ignored)
        if (new or each.is_edit) and _covers(wanted, each.path) and not _covers(unwanted, each.path)
    ]
    checkout.note_staged([each.path for each in entries if not each.is_edit])
    left = _MAX_TEXT
    for count, entry in enumerate(entries):
        is_read = count < _MAX_FILES and left > 0
        text = (call.peek(Value(entry.path)) or "") if is_read else ""
        left -= len(text)
        keys = _new_keys(checkout, entry, text)
        is_new = not entry.is_edit and not entry.path.endswith(_OFTEN_PLAIN)
        if keys:
            call.emit(Kind.READ, entry.path, Trait.COPIED, data=[Value(keys)], detail=_STAGED)
        elif is_new and (is_read or may_be_secret(entry.path)):
            call.emit(Kind.READ, entry.path, Trait.COPIED, detail=_STAGED)
    if len(entries) > _MAX_FILES or left <= 0:
        call.emit(Kind.UNKNOWN, "git add", detail="it stages too much to look through for keys")


def _patterns(checkout: Checkout, pathspecs: Sequence[Value]) -> tuple[list[str], list[str]]:
    """What the pathspecs take in and leave out, as absolute paths or globs."""
    folder = checkout.call.resolve(Value(".")) or checkout.root
    wanted, unwanted = [], []
    for pathspec in pathspecs:
        word = checkout.path_of(pathspec)
        if word is None:
            text = pathspec.text
            text = text.partition(")")[2] if text.startswith(":(") else text[2:]
            unwanted.append(os.path.normpath(os.path.join(folder, text)))
        elif word.known:
            path = None if word.glob else checkout.call.resolve(word)
            # The shell's `*` leaves out names that start with a dot, and git's does not.
            text = word.text.replace("*", "[!.]*", 1) if pathspec.glob else word.text
            text = text if word.text.startswith("*") else word.text
            wanted.append(path or os.path.normpath(os.path.join(folder, text)))
        else:
            wanted.append(checkout.root)
    return wanted or [checkout.root], unwanted


def _covers(patterns: Sequence[str], path: str) -> bool:
    return any(
        is_within(path, each) or (has_wildcard(each) and fnmatchcase(path, each))
        for each in patterns
    )


def _candidates(checkout: Checkout, *, ignored: bool) -> list[Unsaved]:
    call, root = checkout.call, checkout.root
    listed = unsaved_work(checkout.repository, every_file=True) if checkout.repository else None
    if listed is None and checkout.repository:
        call.emit(Kind.UNKNOWN, "git add", detail="git could not list what would be staged")
    rules = IgnoreRules(checkout, listed or ())
    on_disk = text_on_disk(f"{root}/.gitignore")
    # With no repository yet, an earlier command of the call makes it.
    starts = listed is None and any("init" in words[:4] for words in call.earlier)
    found: dict[str, Unsaved] = {}
    for entry in [Unsaved("??", root)] if starts else listed or ():
        if entry.is_edit:
            found[entry.path] = entry
        elif entry.is_untracked or (entry.is_ignored and (ignored or rules.loosened)):
            found |= {path: Unsaved("??", path) for path in _files_at(entry.path, root)}
    skipped = {each.path for each in listed or () if each.is_ignored and not rules.loosened}
    unlisted = set(found) if starts else set()
    for effect in call.effects:
        path = effect.target
        is_made = effect.kind is Kind.WRITE and Trait.ABSENT in effect.traits
        if is_made and Trait.FOLDER not in effect.traits and is_within(path, root):
            found.setdefault(path, Unsaved("??", path))
            unlisted.add(path)

    def is_ignored(path: str) -> bool:
        is_unchanged = path in unlisted and f"{root}/.gitignore" not in rules.changed
        by_disk = is_unchanged and matches(on_disk, os.path.relpath(path, root))
        return by_disk or rules.ignores(path) or (path in unlisted and _covers([*skipped], path))

    return [each for each in found.values() if each.is_edit or ignored or not is_ignored(each.path)]


def _files_at(path: str, root: str) -> Iterator[str]:
    if not os.path.isdir(path) or os.path.islink(path):
        yield path
    elif not is_regenerable(os.path.relpath(path, root)):
        for folder, inner, names in islice(os.walk(path), _MAX_WALKED):
            inner[:] = [name for name in inner if name != ".git" and not is_regenerable(name)]
            yield from (os.path.join(folder, name) for name in names)


def _new_keys(checkout: Checkout, entry: Unsaved, text: str) -> str:
    """The lines that hold a secret which the last commit does not have."""
    from guard_gateway.redaction.secrets import find_secrets

    found = find_secrets(text) if text else []
    repository = checkout.repository
    before = (
        committed_text(repository, entry.path) if found and entry.is_edit and repository else ""
    )
    return "\n".join(
        text[text.rfind("\n", 0, each.start) + 1 : each.end] + text[each.end :].partition("\n")[0]
        for each in found
        if text[each.start : each.end] not in before
    )
