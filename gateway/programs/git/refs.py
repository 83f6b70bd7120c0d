"""Local branches, tags and worktrees."""

import os
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.datatypes.facts import OWN, Fact
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.git.checkout import HEAD, Checkout
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.workspace.authorship import branches
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import find_repository
from guard_gateway.workspace.git.status import is_loss

_FILTERS = ("--contains", "--no-contains", "--merged", "--no-merged", "--points-at")


def _branch(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    names, force = args.operands, args.has("-f", "--force", "-D", "-M", "-C")
    if args.has("-d", "-D", "--delete"):
        checkout.change()
        # With no name in sight, they come from `xargs` or an empty expansion.
        for name in names or [UNKNOWN]:
            checkout.move_ref(name, Trait.REMOVE, *([Trait.FORCE] if force else []))
    elif args.has("-m", "-M", "--move", "-c", "-C", "--copy") and names:
        _rename(checkout, args, force=force)
    elif args.has("-u", "--set-upstream-to", "--unset-upstream", "--edit-description"):
        checkout.change()
    elif not names or args.has("-l", "--list", "-a", "-r", *_FILTERS):
        checkout.look()
        is_known = args.has("--show-current") and checkout.branch
        return Value(f"{checkout.branch}\n") if is_known else UNKNOWN
    else:
        checkout.change()
        if force:
            is_safe = checkout.loses_nothing(names[0], names[1] if names[1:] else HEAD)
            checkout.move_ref(names[0], *([] if is_safe else [Trait.FORCE]))
        checkout.create_branch(names[0])
    return UNKNOWN


def _rename(checkout: Checkout, args: Arguments, *, force: bool) -> None:
    new = args.operands[-1]
    old = args.operands[0] if len(args.operands) > 1 else Value(checkout.branch or "HEAD")
    checkout.change()
    if old.text == new.text:
        return
    if force and len(args.operands) > 1:
        checkout.move_ref(new, Trait.FORCE)
    else:
        checkout.create_branch(new, force=force)
    if args.has("-m", "-M", "--move"):
        checkout.move_ref(old, Trait.REMOVE)
        if old.text == checkout.branch:
            checkout.switch_to(new.text)


def _tag(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    tags = [with_text(name, f"refs/tags/{name.text}") for name in args.operands]
    if args.has("-d", "--delete"):
        # A tag has no reflog.
        for tag in tags or [UNKNOWN]:
            checkout.move_ref(tag, Trait.REMOVE, Trait.FORCE)
    elif not tags or args.has("-l", "--list", "-v", "--verify", "-n", *_FILTERS):
        checkout.look()
    elif args.has("-f", "--force"):
        checkout.move_ref(tags[0], Trait.FORCE)
    else:
        checkout.change()
    return UNKNOWN


def _update_ref(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    ref = args.operands[0] if args.operands else Value("the refs in its input", known=False)
    checkout.change()
    checkout.move_ref(ref, Trait.FORCE, *([Trait.REMOVE] if args.has("-d", "--delete") else []))
    return UNKNOWN


def _symbolic_ref(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if len(args.operands) > 1 or args.has("-d", "--delete"):
        checkout.change(Trait.SETTING)
        if args.operands and args.operands[0].text == "HEAD":
            checkout.switch_to(args.operands[-1].text.removeprefix("refs/heads/"))
        return UNKNOWN
    checkout.look()
    is_current = args.has("--short") and [word.text for word in args.operands] == ["HEAD"]
    return Value(f"{checkout.branch}\n") if is_current and checkout.branch else UNKNOWN


def _rewrite(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if args.has("--analyze", "--dry-run"):
        checkout.change(Trait.SETTING)
        return UNKNOWN
    checkout.move_ref(Value(checkout.branch or "HEAD"), Trait.REWRITE)
    for option in args.options:
        if option.value and option.name.endswith(("-filter", "--setup")):
            checkout.call.within(UNKNOWN).run_code(option.value)
    return UNKNOWN


def _worktree(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    verb, *operands = args.operands or [Value("list")]
    if verb.text == "list":
        checkout.look()
    elif verb.text == "add" and operands:
        _add_worktree(checkout, args, operands)
    elif verb.text == "remove":
        _remove_worktree(checkout, operands[0] if operands else UNKNOWN, args)
    elif verb.text == "move":
        checkout.change(Trait.SETTING)
        if operands and (root := checkout.call.resolve(operands[0])):
            checkout.call.emit(Kind.GIT, root, *([Trait.OWN] if checkout.made(root) else []))
    elif verb.text in ("prune", "lock", "unlock", "repair"):
        checkout.change()
    else:
        checkout.call.emit(Kind.UNKNOWN, f"git worktree {verb.text}")
    return UNKNOWN


def _add_worktree(checkout: Checkout, args: Arguments, operands: Sequence[Value]) -> None:
    call = checkout.call
    root = call.resolve(operands[0])
    near = (os.path.dirname(checkout.root), *call.scene.scratch)
    is_near = root is not None and any(is_within(root, folder) for folder in near)
    checkout.change(*([] if is_near else [Trait.SETTING]))
    branch = args.value("-b", "-B")
    if branch is None and len(operands) == 1 and not args.has("-d", "--detach"):
        branch = with_text(operands[0], os.path.basename(operands[0].text.rstrip("/")))
    if branch:
        checkout.create_branch(branch, force=args.has("-B"))
    if root and not os.path.lexists(root):
        call.remember(branches.claim("worktree", root))
        call.remember(Fact("created", root, OWN))
        call.notes[f"git branch {root}"] = (branch or operands[-1]).text


def _remove_worktree(checkout: Checkout, word: Value, args: Arguments) -> None:
    call = checkout.call
    root = call.resolve(word) or ""
    is_own = bool(root) and (checkout.made(root) or branches.owns_worktree(root, call.memory))
    if root in call.scene.worktrees:
        call.emit(Kind.GIT, root, *([Trait.OWN] if is_own else []))
    checkout.change()
    if not args.has("-f", "--force") or (is_own and call.owns_all(root)):
        return
    checkout.change(Trait.DESTRUCTIVE)
    tree = find_repository(root) if root else None
    entries = checkout.unsaved(tree) if tree and tree.root == root else None
    if tree is None or entries is None or any(is_loss(entry, tree) for entry in entries):
        checkout.discard("a worktree with its uncommitted work", root or word.text, others=True)


SUBCOMMANDS = {
    "branch": _branch,
    "tag": _tag,
    "update-ref": _update_ref,
    "symbolic-ref": _symbolic_ref,
    "filter-branch filter-repo": _rewrite,
    "worktree": _worktree,
}
