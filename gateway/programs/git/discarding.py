"""The subcommands that can throw work away."""

import os
import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.git import losses
from guard_gateway.programs.git.checkout import HEAD, Checkout
from guard_gateway.shell.commands import UNKNOWN, Value

_FROM_FILE = "--pathspec-from-file"
_STASH_VERBS = ("push", "save", "pop", "apply", "branch", "create", "store")
_STASHES_ALL = frozenset(["-u", "--include-untracked", "-q", "--quiet", "-m", "--message"])


def _reset(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    commit = args.operands[0].text if args.operands and args.dashes != 0 else "HEAD"
    stays = commit in ("HEAD", "@")
    if args.has("--hard") and not stays:
        checkout.discard(f"uncommitted changes, and the commits that {commit} lacks")
        if checkout.made(checkout.root):
            losses.weigh_edits(checkout)
    elif args.has("--hard", "--merge"):
        losses.weigh_edits(checkout)
    elif args.has("--keep") or (
        not args.options and args.dashes != 0 and not all(word.known for word in args.words)
    ):
        # `--keep` takes the commits' changes out of the files. An unknown word could be `--hard`.
        checkout.change(Trait.DESTRUCTIVE)
    elif stays or args.dashes is not None or _looks_like_path(checkout, args.operands[0]):
        checkout.change()
        checkout.note_reindexed()
    else:
        checkout.commit()
        checkout.note_unsaved()
    return UNKNOWN


def _checkout(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    operands, created = args.operands, args.value("-b", "-B", "--orphan")
    if args.dashes is not None:
        paths = operands[args.dashes :]
    elif operands and not created and _looks_like_path(checkout, operands[0]):
        paths = operands
    else:
        paths = operands[1:]
    if paths or args.has(_FROM_FILE, "-p", "--patch"):
        _overwrite(checkout, args, paths)
        return UNKNOWN
    return _change_branch(checkout, args, created, force=args.has("-B"))


def _switch(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    created = args.value("-c", "-C", "--create", "--force-create", "--orphan")
    return _change_branch(checkout, args, created, force=args.has("-C", "--force-create"))


def _change_branch(
    checkout: Checkout, args: Arguments, created: Value | None, *, force: bool
) -> Value:
    if args.has("-f", "--force", "--discard-changes"):
        losses.weigh_edits(checkout)
    target = created or (args.operands[0] if args.operands else None)
    # An unknown word after `checkout` could as well be a path.
    checkout.change(*([] if created or not target or target.known else [Trait.UNRESOLVED]))
    if created:
        checkout.create_branch(created, force=force, start=(*args.operands, HEAD)[0])
    if target and target.text not in ("HEAD", "@"):
        is_branch = target.known and target.text != "-" and not args.has("--detach", "-d")
        tracked = target.text.partition("/")[2] if args.has("-t", "--track") and not created else ""
        checkout.switch_to(tracked or target.text if is_branch else None)
    return UNKNOWN


def _looks_like_path(checkout: Checkout, word: Value) -> bool:
    if checkout.has_ref(word.text):
        return False
    if word.glob or word.sources or word.text.endswith("/") or re.match(r"[.:/]|.*\*", word.text):
        return not word.sources or any(source.origin == "listing" for source in word.sources)
    path = checkout.call.resolve(word)
    has_extension = re.search(r"[^\d.]\.[A-Za-z]{1,5}$", word.text[-16:]) is not None
    return has_extension or (path is not None and os.path.lexists(path))


def _restore(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if args.has("-S", "--staged") and not args.has("-W", "--worktree", "--no-staged"):
        checkout.change()
        checkout.note_reindexed()
    else:
        _overwrite(checkout, args, args.operands)
    return UNKNOWN


def _overwrite(checkout: Checkout, args: Arguments, paths: Sequence[Value]) -> None:
    conflicts = args.has("--ours", "--theirs", "-2", "-3")
    losses.weigh_overwrite(checkout, paths, conflicts=conflicts)
    _touch(checkout, paths)


def _touch(checkout: Checkout, pathspecs: Sequence[Value]) -> None:
    """Report the named files as changed, for the rules that protect a path."""
    for word in filter(None, map(checkout.path_of, pathspecs)):
        if path := checkout.call.resolve(word):
            checkout.call.emit(Kind.WRITE, path, Trait.NAMES, Trait.TRACKED)


def _clean(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if args.has("-n", "--dry-run"):
        checkout.look()
    else:
        untracked, ignored = not args.has("-X"), args.has("-x", "-X")
        ignored |= any(each.text.startswith("!") for each in args.values("-e", "--exclude"))
        untracked |= args.has("-e", "--exclude")
        losses.weigh_cleaning(checkout, args.operands, untracked=untracked, ignored=ignored)
    return UNKNOWN


def _rm(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    deletes = not args.has("--cached", "-n", "--dry-run")
    checkout.change(*([Trait.DESTRUCTIVE] if deletes and args.has("-r") else []))
    if args.has("--cached"):
        checkout.note_unsaved()
    if deletes:
        _touch(checkout, args.operands)
        if args.has("-f", "--force"):
            losses.weigh_edits(checkout, args.operands)
    return UNKNOWN


def _stash(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    operands = args.operands
    verb = operands[0] if operands else Value("push")
    if verb.text in ("list", "show"):
        checkout.look()
    elif verb.text in ("drop", "clear"):
        checkout.discard_shared("every stash" if verb.text == "clear" else "a stash")
    else:
        is_known = verb.text in _STASH_VERBS or args.dashes == 0 or args.has("-m", "--message")
        checkout.change(*([] if verb.known and is_known else [Trait.UNRESOLVED]))
    if verb.text in ("pop", "apply", "branch"):
        checkout.note_unsaved()
    elif verb.text in ("push", "save") and len(operands) < 2 + (verb.text == "save"):
        given = {option.name for option in args.options}
        if given <= _STASHES_ALL and all(word.known for word in args.words):
            checkout.note_stashed(untracked=not given.isdisjoint(("-u", "--include-untracked")))
    if verb.text == "branch" and len(operands) > 1:
        checkout.create_branch(operands[1])
        checkout.switch_to(operands[1].text)
    return UNKNOWN


def _reflog(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    verb = args.operands[0].text if args.operands else "show"
    if verb in ("expire", "delete", "drop") and not args.has("-n", "--dry-run"):
        checkout.discard_shared("the reflog, through which lost commits are found")
    else:
        checkout.look()
    return UNKNOWN


def _collect(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`gc`, `prune` and `repack`."""
    age = args.value("--prune", "--cruft-expiration", "--unpack-unreachable")
    hastened = any(key.startswith("gc.") and "expire" in key for key in checkout.given)
    drops = name == "prune" or (name == "repack" and args.has("-a") and args.has("-d"))
    if name == "prune" and args.has("-n", "--dry-run"):
        checkout.look()
    elif drops or hastened or (age and age.text != "never"):
        checkout.discard_shared("unreachable commits, such as dropped stashes")
    else:
        checkout.change(*([Trait.DESTRUCTIVE] if args.has("--prune") else []))
    return UNKNOWN


def _from_index(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`read-tree` and `checkout-index`."""
    if args.has("-f", "--force") or (args.has("--reset") and args.has("-u")):
        losses.weigh_edits(checkout, args.operands if name == "checkout-index" else ())
    else:
        checkout.change(Trait.DESTRUCTIVE)
    return UNKNOWN


SUBCOMMANDS = {
    "reset": _reset,
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "clean": _clean,
    "rm": _rm,
    "stash": _stash,
    "reflog": _reflog,
    "gc prune repack": _collect,
    "read-tree checkout-index": _from_index,
}
