"""The subcommands that report, with the options by which they write or run something."""

import os

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.programs.git.losses import weigh_overwrite
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import unknown, with_text

_MAX_REVISIONS = 8
_SUMMARIES = ("--name-only", "--name-status", "--stat", "--numstat", "--shortstat", "--quiet", "-s")


def _report(checkout: Checkout, _name: str, _args: Arguments) -> Value | None:
    checkout.look()
    return UNKNOWN


def _list_files(checkout: Checkout, _name: str, _args: Arguments) -> Value | None:
    checkout.look()
    return checkout.listing()


def _rev_parse(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    checkout.look()
    asked, repository = [word.text for word in args.words], checkout.repository
    answers = {
        ("--show-toplevel",): repository and repository.root,
        ("--git-dir",): repository and repository.git_dir,
        ("--absolute-git-dir",): repository and repository.git_dir,
        ("--git-common-dir",): repository and repository.common_dir,
        ("--abbrev-ref", "HEAD"): checkout.branch,
    }
    answer = answers.get(tuple(asked))
    return Value(f"{answer}\n") if isinstance(answer, str) else UNKNOWN


def _show(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`log`, `diff`, `show` and their kin, which may print the content of files."""
    call = checkout.call
    checkout.look()
    if args.has("--ext-diff") or name == "difftool":
        call.emit(Kind.UNKNOWN, f"git {name}", detail="runs a program to show differences")
    is_history = name in ("log", "whatchanged", "rev-list", "shortlog")
    shows = args.has("-p", "-u", "--patch", "-U", "-L") or not (is_history or args.has(*_SUMMARIES))
    read = [*args.values("--contents"), *_paths(checkout, args)]
    read += [
        with_text(each, each.text.rpartition(":")[2]) for each in args.values("-L") if is_history
    ]
    contents = [checkout.content(), *map(call.read, read)] if shows else []
    printed = unknown(made_from=contents)
    for redirect in call.command.redirects if name in ("show", "cat-file") else ():
        target = call.resolve(redirect.path) if redirect.mode not in ("read", "append") else None
        if target and target in map(call.resolve, read):
            # `git show HEAD:FILE > FILE` is `git checkout FILE` by another name.
            weigh_overwrite(checkout, [redirect.path], conflicts=True)
    for output in args.values("--output"):
        call.write(output, printed, Trait.REPLACE)
    return checkout.listing() if args.has("--name-only") and not shows else printed


def _paths(checkout: Checkout, args: Arguments) -> list[Value]:
    """The operands that may name files, such as `HEAD:.env`."""
    found = []
    for position, word in enumerate(args.operands):
        is_path = args.has("--no-index") or (args.dashes is not None and position >= args.dashes)
        if not is_path and ":" in word.text and not word.text.startswith((":!", ":^", ":(")):
            inside = word.text.rpartition(":")[2]
            folder = "" if inside.startswith(("./", "../")) else checkout.root
            if "$" not in inside:
                found.append(Value(os.path.join(folder, inside.lstrip("/"))))
        elif word.known and (
            is_path or position > _MAX_REVISIONS or not checkout.has_ref(word.text)
        ):
            found += filter(None, [checkout.path_of(word)])
    return list(dict.fromkeys(found))


def _grep(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    call = checkout.call
    checkout.look()
    for patterns in args.values("-f"):
        call.read(patterns)
    if not args.has("-e", "-f"):
        args = args._replace(operands=args.operands[1:], dashes=args.dashes and args.dashes - 1)
    if args.has("-l", "-L", "-c", "-q", "--name-only", "--files-with-matches", "--count"):
        return checkout.listing()
    for path in _paths(checkout, args):
        call.read(path, Trait.RECURSIVE, Trait.FILTERED)
    return None


def _pack(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`archive`, `format-patch` and `fast-export`."""
    call = checkout.call
    checkout.look()
    for code in args.values("--exec"):
        call.run_code(code)
    for remote in args.values("--remote"):
        call.emit(Kind.FETCH, remote.text, data=[remote])
    output = args.value("-o", "--output", "--output-directory")
    if name == "format-patch" and not args.has("--stdout", "--output"):
        call.write(output or Value("."), None, Trait.FOLDER)
    elif output:
        call.write(output, checkout.content(), Trait.REPLACE)
    return UNKNOWN if output or name == "format-patch" else checkout.content()


def _bundle(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    operands = args.operands
    checkout.look()
    if operands and operands[0].text not in ("create", "verify", "list-heads"):
        checkout.call.emit(Kind.UNKNOWN, f"git bundle {operands[0].text}")
    if len(operands) < 2 or operands[0].text != "create":
        return UNKNOWN
    if operands[1].text == "-":
        return checkout.content()
    checkout.call.write(operands[1], checkout.content(), Trait.REPLACE)
    return UNKNOWN


SUBCOMMANDS = {
    "help status describe name-rev merge-base for-each-ref show-ref show-branch count-objects"
    " cherry var check-ignore check-attr check-mailmap check-ref-format verify-commit verify-tag"
    " verify-pack fsck version patch-id stripspace merge-tree show-index get-tar-commit-id"
    " column": _report,
    "ls-files ls-tree": _list_files,
    "rev-parse": _rev_parse,
    "log show diff whatchanged rev-list shortlog blame annotate cat-file diff-tree diff-index"
    " diff-files range-diff difftool": _show,
    "grep": _grep,
    "archive format-patch fast-export": _pack,
    "bundle": _bundle,
}
