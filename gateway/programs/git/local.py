"""Local changes that git can undo, and subcommands that run other programs."""

import os
import re

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.programs.git.losses import weigh_edits
from guard_gateway.programs.git.staging import weigh_staging
from guard_gateway.shell.commands import UNKNOWN, Value

_PATCHED = r"(?m)^(?:\+\+\+ b/|--- a/|rename to |copy to )([^\t\n]+)"


def _add(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if args.has("-n", "--dry-run"):
        checkout.look()
        return UNKNOWN
    checkout.change(*([Trait.UNRESOLVED] if args.has("--pathspec-from-file") else []))
    for path in filter(None, map(checkout.path_of, args.operands)):
        if path.known:
            checkout.call.read(path, Trait.COPIED)
    takes_all = args.has("-A", "--all", "--no-ignore-removal", "-u", "--update")
    if args.operands or takes_all:
        new, ignored = not args.has("-u", "--update"), args.has("-f", "--force")
        weigh_staging(checkout, args.operands, new=new, ignored=ignored)
    return UNKNOWN


def _commit(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    for file in args.values("-F", "--file"):
        if file.text != "-":
            checkout.call.read(file, Trait.COPIED)
    if args.has("--dry-run"):
        checkout.look()
    else:
        if args.has("-a", "--all"):
            weigh_staging(checkout, (), new=False)
        checkout.commit(skips_hooks=args.has("-n", "--no-verify"))
    return UNKNOWN


def _combine(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`merge`, `rebase`, `cherry-pick`, `revert` and `am`."""
    if name == "rebase" and len(args.operands) == 2:
        checkout.switch_to(args.operands[1].text)
    gives_up = args.has("--abort", "--skip")
    if gives_up and name in ("merge", "rebase", "am"):
        weigh_edits(checkout, only_unstaged=True)
    elif gives_up or name == "am" or args.has("--root"):
        checkout.change(Trait.DESTRUCTIVE)
    checkout.commit(skips_hooks=args.has("--no-verify"))
    return UNKNOWN


def _move(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    checkout.change(*([Trait.FORCE] if args.has("-f", "--force") else []))
    if not args.has("-n", "--dry-run"):
        for source in args.operands[:-1]:
            checkout.call.copy(source, args.operands[-1], move=True)
    return UNKNOWN


def _apply(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    call = checkout.call
    if args.has("--check", "--stat", "--numstat", "--summary") and not args.has("--apply"):
        checkout.look()
        return UNKNOWN
    files = [file for file in args.operands if file.text != "-"]
    patches = [call.peek(file) for file in files] or [call.stdin.text if call.stdin else None]
    folder = args.value("--directory") or Value("")
    own_diff = any(words[:2] == ("git", "diff") for words in call.earlier) and not files
    if args.has("-R", "--reverse") and own_diff and not args.has("--cached"):
        weigh_edits(checkout)
    # The resulting text is not worked out, so a patch is never routine.
    checkout.change(Trait.DESTRUCTIVE)
    for name in dict.fromkeys(re.findall(_PATCHED, "\n".join(filter(None, patches)))):
        call.write(Value(os.path.join(folder.text, name), folder.known))
    return UNKNOWN


def _init(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    if args.has("--template", "--separate-git-dir"):
        checkout.change(Trait.SETTING)
    checkout.call.write(args.operands[0] if args.operands else Value("."), None, Trait.FOLDER)
    return UNKNOWN


def _bisect(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    verb, *rest = args.operands or [Value("log")]
    checkout.change()
    if verb.text == "run":
        return checkout.call.run(rest)
    checkout.call.parse(rest)
    if verb.text not in ("start", "good", "bad", "old", "new", "skip", "reset", "log", "terms"):
        checkout.call.emit(Kind.UNKNOWN, f"git bisect {verb.text}")
    return UNKNOWN


def _submodule(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    call = checkout.call
    verb, *rest = args.operands or [Value("status")]
    own = call.parse(rest, stop_at=0 if verb.text == "foreach" else None)
    if verb.text in ("status", "summary"):
        checkout.look()
    elif verb.text == "foreach":
        command = own.operands
        inside = call.within(UNKNOWN)
        checkout.look()
        return inside.run_code(command[0]) if len(command) == 1 else inside.run(command)
    elif verb.text in ("deinit", "update") and own.has("-f", "--force"):
        checkout.discard("changes inside submodules")
    else:
        checkout.change(*([] if verb.text in ("init", "update", "sync") else [Trait.SETTING]))
    return UNKNOWN


def _with_verbs(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`notes`, `lfs` and the like, whose first word says whether they only read."""
    verbs = [word.text for word in args.operands[:2]]
    verb = verbs[0] if verbs else "list"
    if verb in ("list", "show", "status", "ls-files", "env", "version", "diff", "remaining"):
        checkout.look()
    elif name == "lfs" and verb == "migrate" and verbs[1:] != ["info"]:
        checkout.move_ref(Value(checkout.branch or "HEAD"), Trait.REWRITE)
    elif name == "lfs" and verb == "prune" and args.has("-f", "--force"):
        checkout.discard("large files that may not have been pushed")
    elif name == "maintenance" and verb in ("start", "register"):
        checkout.call.emit(Kind.SYSTEM, "git maintenance", Trait.SCHEDULE)
    elif verb in ("dcommit", "submit"):
        checkout.call.emit(Kind.REMOTE, f"git {name} {verb}")
    else:
        checkout.change(Trait.SETTING)
    return UNKNOWN


def _plumbing(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    if name == "hash-object":
        for file in args.operands:
            checkout.call.read(file, Trait.COPIED)
    checkout.change(*([Trait.SETTING] if name in ("update-index", "replace") else []))
    return UNKNOWN


def _serve(checkout: Checkout, name: str, _args: Arguments) -> Value | None:
    checkout.call.emit(Kind.SYSTEM, f"git {name}", Trait.TUNNEL, detail="serves the repository")
    return UNKNOWN


SUBCOMMANDS = {
    "add stage": _add,
    "commit": _commit,
    "merge rebase cherry-pick revert am": _combine,
    "mv": _move,
    "apply": _apply,
    "init": _init,
    "bisect": _bisect,
    "submodule": _submodule,
    "notes lfs rerere sparse-checkout maintenance svn p4": _with_verbs,
    "hash-object write-tree commit-tree mktree update-index pack-refs commit-graph"
    " replace": _plumbing,
    "daemon instaweb": _serve,
}
